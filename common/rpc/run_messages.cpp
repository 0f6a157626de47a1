#include "common/rpc/run_messages.hpp"

#include "common/json/codec.hpp"

namespace sandboxd {

template Json toJson(const rpc::RunRequest&);
template Json toJson(const rpc::ExecRequest&);
template Json toJson(const rpc::RunResult&);
template rpc::RunRequest fromJson(const Json&, UnknownKeys, std::string_view);
template rpc::RunResult fromJson(const Json&, UnknownKeys, std::string_view);
template rpc::PlanResult fromJson(const Json&, UnknownKeys, std::string_view);

} // namespace sandboxd
