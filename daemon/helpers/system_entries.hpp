#pragma once

#include "daemon/plan/jail_spec.hpp"

#include <array>

// The system root: /etc, /dev and /sys, which take most of a root's mounts and are the same in most sandboxes. It is
// built once, read-only, and each sandbox gets a clone.
namespace sandboxd::jail {

inline constexpr std::array systemDirectories{"/etc", "/dev", "/sys"};

bool isInSystemDirectory(std::string_view path);

/// Whether the clone brings it. What a sandbox writes to, such as /dev/shm, is mounted on the clone afterwards.
bool isSystemEntry(const RootEntry& entry);

/// What the system root for `root` is built from.
std::vector<RootEntry> systemEntries(const std::vector<RootEntry>& root);

} // namespace sandboxd::jail
