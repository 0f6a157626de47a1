#pragma once

#include "daemon/helpers/channel.hpp"

#include <sys/types.h>

namespace sandboxd::jail {

struct StartOutcome {
    /// Started, NoDirectory, NoProgram or NotConfined.
    MessageType type = MessageType::Started;
    int error = 0;
    pid_t pid = -1;
    Fd listener;
    /// Its parent, if it is stoppable.
    pid_t sessionLeader = -1;
};

/// Starts the workload, and each `exec`, under the limits and the filter.
class Starter {
public:
    /// Needs /proc/self, so it is made while the init is still dumpable.
    explicit Starter(InitSpec spec);

    /// The process gets the init's descriptors 0, 1 and 2, and `pipes`. `number` is the daemon's for it.
    [[nodiscard]] StartOutcome start(const ProcessSpec& process, std::uint32_t number, std::vector<Fd> pipes) const;
    /// The same for one of the init's file operations, whose denied calls go uncounted.
    [[nodiscard]] StartOutcome startBuiltin(const ProcessSpec& process) const;

private:
    InitSpec spec_;
    Fd oomScore_;
    std::string ownOomScore_;
};

} // namespace sandboxd::jail
