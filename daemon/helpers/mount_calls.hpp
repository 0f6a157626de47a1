#pragma once

#include "common/sys/fd.hpp"

#include <cstdint>
#include <string>
#include <sys/mount.h>
#include <vector>

// glibc has these constants from 2.36 on, and from then on its header may clash with the kernel's.
#ifndef FSOPEN_CLOEXEC
#include <linux/mount.h>
#endif

// Mounts by descriptor: a path that is swapped meanwhile changes nothing, and a mount is restricted before it appears.
namespace sandboxd::jail {

inline constexpr std::uint64_t writableMount = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
inline constexpr std::uint64_t readOnlyMount = writableMount | MOUNT_ATTR_RDONLY;
/// Read-only keeps the host's node from being changed. The device can still be written.
inline constexpr std::uint64_t deviceMount = MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY;

/// A detached copy of `source` and of every mount below it.
Fd copyTree(int source, std::uint64_t attributes);

/// A detached new file system. Each option is "key" or "key=value".
Fd newFileSystem(const char* type, const std::vector<std::string>& options, std::uint64_t attributes);

void attach(int tree, int mountPoint);

/// Leaves the mounts below it as they are.
void makeReadOnly(int mount);

/// Configures the mounted file system again, with no option changed.
void reconfigure(int mount);

} // namespace sandboxd::jail
