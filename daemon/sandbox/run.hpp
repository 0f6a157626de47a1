#pragma once

#include "daemon/sandbox/life.hpp"
#include "daemon/sandbox/output_collector.hpp"
#include "daemon/sandbox/sandbox_network.hpp"

namespace sandboxd {

/// Gives the job, or throws why there is none. It is called on a worker, and may be called again.
using JobSource = std::function<Job()>;

struct PlannedJob {
    Job job;
    Plan plan;
    std::shared_ptr<const HostAbilities> abilities;
};

/// A refusal is tried once more against a fresh probe, so that a host that was just mended is believed.
Task<PlannedJob> planJob(const DaemonContext& context, JobSource source);

struct RunOptions {
    /// For the record of a run whose policy cannot be read.
    std::string askedPolicy;
    /// Given, with `log`, for one life of a service.
    std::optional<std::string> service;
    LogSink log;
    /// Whether the next run is likely to be the same.
    bool repeats = false;
    /// False for the probes of `check`, which are no runs of the user's.
    bool ledgered = true;
};

/// A command, a workload or one life of a service, in a sandbox of its own.
class Run final : public Life {
public:
    Run(const DaemonContext& context, JobSource source, RunOptions options);

    /// Connects to the service inside, by its manifest's transport. Throws Error.
    Task<Fd> dialService();

private:
    friend class Exec;

    Task<> prepare() override;
    Task<> acquireJail();
    Task<> hashWorkload();
    Task<> endProcesses() override;
    Task<> collect() override;
    void serveDenials(Fd listener) override;
    void afterwards() override;
    /// Serves a listener for as long as the sandbox lives, and counts its denials here and in `also`.
    void serveDenials(Fd listener, std::weak_ptr<Recorder> also);

    JobSource source_;
    bool repeats_;
    std::shared_ptr<const HostAbilities> abilities_;
    std::optional<OutputCollector> harvest_;
    SandboxNetwork wiring_;
    /// They answer denied calls, and keep masks in place.
    TaskGroup sentries_;
};

} // namespace sandboxd
