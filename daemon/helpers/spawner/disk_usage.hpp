#pragma once

#include "common/sys/fd.hpp"
#include "daemon/plan/jail_spec.hpp"

// The spawner measures, and not the daemon, since in its user namespace no mode of the workload's keeps it out.
namespace sandboxd::jail {

/// A sandbox's directories on disk.
class DiskUsage {
public:
    /// For before /tmp is covered.
    void open(const JailSpec& spec);
    /// Walks them, and sends Measured. It changes the working directory. `processes` is the sandbox's /proc.
    void report(int processes) const;

private:
    std::vector<Fd> workspace_;
    std::vector<Fd> keptHome_;
};

} // namespace sandboxd::jail
