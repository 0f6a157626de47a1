#pragma once

#include "common/sys/path.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>

// What the daemon cannot know about whoever calls it.
namespace sandboxd::client {

/// None, if it has been removed.
std::optional<HostPath> callerDirectory();

std::uint32_t callerUmask();

/// But for names that are not UTF-8, which cannot be JSON keys.
std::map<std::string, std::string> callerEnvironment();

} // namespace sandboxd::client
