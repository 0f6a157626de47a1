#pragma once

#include "common/sys/path.hpp"

#include <cstdint>
#include <map>
#include <string>

namespace sandboxd::files {

/// Versions of files that the host saved during a mount, and that the overlay was then seen to show. A change that
/// builds on one of them is no conflict.
class ShownVersions {
public:
    /// `beforeCommand`: it showed when no command ran, so none can have read an older one.
    void add(const std::string& path, std::int64_t touched, bool beforeCommand);
    void merge(const ShownVersions& later);
    [[nodiscard]] bool empty() const { return versions_.empty(); }

    /// Whether the workload's file is known to come from the host's of this ctime. One that was not `copiedUp` took the
    /// file's place whole.
    [[nodiscard]] bool underlies(const std::string& path, std::int64_t touched, bool copiedUp) const;

    /// The file is neither synced nor let grow without bound: what it lacks counts as a conflict.
    void appendTo(const HostPath& file) const;
    static ShownVersions read(const HostPath& file);

private:
    struct Version {
        std::int64_t touched = 0;
        bool beforeCommand = false;
    };

    std::map<std::string, Version> versions_;
};

} // namespace sandboxd::files
