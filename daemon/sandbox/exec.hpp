#pragma once

#include "daemon/sandbox/run.hpp"

namespace sandboxd {

/// One more command in a live sandbox, started by the same init, and so under the same filter, limits and identity.
class Exec final : public Life {
public:
    Exec(const DaemonContext& context, std::shared_ptr<Run> sandbox, CommandRequest request);

private:
    Task<> prepare() override;
    Task<> endProcesses() override;
    Task<> collect() override;
    void serveDenials(Fd listener) override;

    std::shared_ptr<Run> sandbox_;
    CommandRequest request_;
    cgroup::Counters before_;
};

} // namespace sandboxd
