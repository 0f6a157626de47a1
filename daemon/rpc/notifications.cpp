#include "common/rpc/egress_methods.hpp"
#include "common/rpc/methods.hpp"
#include "daemon/rpc/dispatcher.hpp"

namespace sandboxd {

template std::string notificationText(std::string_view, const rpc::RunStarted&);
template std::string notificationText(std::string_view, const rpc::RunOutput&);
template std::string notificationText(std::string_view, const rpc::RunStopped&);
template std::string notificationText(std::string_view, const rpc::Event&);
template std::string notificationText(std::string_view, const rpc::ServiceLog&);
template std::string notificationText(std::string_view, const rpc::QuestionList&);

} // namespace sandboxd
