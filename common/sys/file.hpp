#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <sys/stat.h>

// Blocking file calls. All descriptors are close-on-exec, and failures throw Error.
namespace sandboxd {

Fd openFile(const HostPath& path, int flags, mode_t mode = 0);

/// Opens `relative` without leaving `directory` and without following any link.
Fd openBeneath(int directory, const HostPath& relative, int flags, mode_t mode = 0);

/// Opens an absolute path without following any link, so it is still what was once resolved.
Fd openWithoutLinks(const HostPath& path, int flags);

/// openat2 with these RESOLVE_ flags. On failure it is empty, and errno says why.
Fd tryOpenResolving(int directory, const char* path, int flags, std::uint64_t resolve, mode_t mode = 0);

struct stat statOf(int fd);
std::uint64_t mountIdOf(int fd);

/// An empty `name` means `directory` itself, which is then the link, opened with O_PATH.
std::string readLink(int directory, const std::string& name);

inline constexpr std::size_t defaultReadLimit = 1 << 20;

/// Reads to the end. Throws as soon as there is more than `limit`; `name` is for the message.
std::string readAll(int fd, std::string_view name, std::size_t limit = defaultReadLimit);
std::string readFile(const HostPath& path, std::size_t limit = defaultReadLimit);

void writeAll(int fd, std::string_view bytes, std::string_view name);

/// One write to a file that exists, as /proc and cgroup files need.
void writeControlFile(int directory, const HostPath& name, std::string_view value);

/// Replaces `path` whole or not at all, and syncs it.
void replaceFile(const HostPath& path, std::string_view bytes, mode_t mode = 0600);

/// An anonymous file in memory that holds `bytes`, positioned at its start.
Fd memoryFile(std::string_view bytes);

/// Creates `path` with mode 0700 if need be, and refuses one that another user owns.
void ensureOwnDirectory(const HostPath& path);

} // namespace sandboxd
