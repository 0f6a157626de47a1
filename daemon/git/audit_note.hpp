#pragma once

#include "daemon/git/git_layout.hpp"
#include "daemon/tree/node.hpp"

#include <cstdint>
#include <map>

namespace sandboxd::files {

/// An entry of the host's, as far as an audit compares it.
struct Sighting {
    std::uint64_t inode = 0;
    /// Its ctime.
    std::int64_t touched = 0;
    bool isDirectory = false;
    std::optional<std::string> linkTarget;

    static Sighting of(const Node& node);
    bool operator==(const Sighting&) const = default;
};

/// All that an audit knows from before the run. On disk, it lets the next daemon finish the audit of one that died.
struct AuditNote {
    HostPath project;
    GitLayout layout;
    /// A ctime, in nanoseconds.
    std::int64_t since = 0;
    /// What was there already, of all that would be disarmed or reported if it were new.
    std::map<HostPath, Sighting> seen;

    void save(const HostPath& file) const;
    static AuditNote load(const HostPath& file);
};

} // namespace sandboxd::files
