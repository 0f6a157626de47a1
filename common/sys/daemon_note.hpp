#pragma once

#include "common/sys/path.hpp"

#include <optional>
#include <string>
#include <sys/types.h>

namespace sandboxd {

/// What a daemon writes in its lock files, so that others can find it. To try the lock itself could turn away a daemon
/// that is starting.
struct DaemonNote {
    pid_t pid = 0;
    /// Empty until it listens.
    HostPath socket;

    [[nodiscard]] std::string text() const;
    /// Nothing if there is no note, or its writer has gone.
    static std::optional<DaemonNote> read(const HostPath& lockFile);
};

} // namespace sandboxd
