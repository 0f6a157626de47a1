#pragma once

#include "daemon/sandbox/daemon_context.hpp"

namespace sandboxd {

/// Gives the job, or throws why there is none. It is called on a worker, and may be called again. It must own all
/// that it uses, since it is left behind if it hangs.
using JobSource = std::function<Job()>;

struct PlannedJob {
    Job job;
    Plan plan;
    std::shared_ptr<const HostAbilities> abilities;
};

/// A refusal is tried once more against a fresh probe, so that a host that was just mended is believed.
/// It can be cancelled even while a file system hangs.
Task<PlannedJob> planJob(const DaemonContext& context, JobSource source);

/// The same sandbox, with one more command.
PlannedJob planCommand(const PlannedJob& sandbox, CommandRequest request);

} // namespace sandboxd
