#pragma once

#include "common/sys/path.hpp"
#include "daemon/loop/task.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <sys/types.h>

// The kernel's cgroup v2 file system. A cgroup can vanish at any moment, and one that has is empty.
namespace sandboxd::cgroup {

inline constexpr const char* hierarchyRoot = "/sys/fs/cgroup";

/// Throws Unavailable on a cgroup v1 or hybrid host.
void requireUnifiedHierarchy();

bool hostRunsSystemd();

/// The directory of the process's cgroup.
HostPath cgroupOf(pid_t pid);

/// Without its last line feed. None if it cannot be read.
std::optional<std::string> readControlFile(int directory, const HostPath& name);

/// The number after `key` in a file of "key number" lines; with no key, the number that the file holds.
std::optional<std::uint64_t> readFigure(int directory, const char* name, std::string_view key = {});

/// Whether the cgroup's parent hands it this controller.
bool hasController(const HostPath& cgroup, std::string_view controller);

void makeCgroup(const HostPath& cgroup);

/// Waits until no process is in the cgroup or below it. Throws if some outlast half a minute.
Task<> waitUntilEmpty(Loop& loop, HostPath cgroup);

/// Removes the cgroup and those below it, as far as they are empty.
void removeCgroup(const HostPath& cgroup);

} // namespace sandboxd::cgroup
