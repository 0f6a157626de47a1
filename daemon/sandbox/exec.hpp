#pragma once

#include "daemon/sandbox/run.hpp"

namespace sandboxd {

/// One more command in a live sandbox, started by the same init, and so under the same filter, limits and identity.
class Exec final : public Life {
public:
    Exec(const Facilities& facilities, std::shared_ptr<Run> sandbox, rpc::CommandRequest request);

private:
    Task<> prepare() override;
    Task<> endProcesses() override;
    Task<> collect() override;
    void serveDenials(Fd listener) override;

    std::shared_ptr<Run> sandbox_;
    rpc::CommandRequest request_;
    cgroup::Counters before_;
};

} // namespace sandboxd
