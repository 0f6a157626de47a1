#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <sys/socket.h>
#include <vector>

namespace sandboxd {

/// A listening, non-blocking stream socket at `path`, which may be longer than `sun_path`.
Fd listenUnix(const HostPath& path);

/// A blocking stream socket connected to `path`, unless `flags` has SOCK_NONBLOCK.
Fd connectUnix(const HostPath& path, int flags = 0);

ucred peerOf(int socket);

inline constexpr std::size_t maxDescriptorsPerMessage = 16;

/// Sends bytes, and descriptors with the first of them. Returns how many went; none if the socket would block.
std::optional<std::size_t> sendWithDescriptors(int socket, std::string_view bytes, std::span<const int> descriptors);

/// Receives into `buffer` and appends to `descriptors`. Returns 0 at the end, and none if the socket would block.
std::optional<std::size_t> receiveWithDescriptors(int socket, std::span<char> buffer, std::vector<Fd>& descriptors);

} // namespace sandboxd
