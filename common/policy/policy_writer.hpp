#pragma once

#include "common/policy/policy.hpp"

#include <map>
#include <string>

namespace sandboxd {

/// What to say above a key, by its path ("resources.memoryMb"); "" is the top of the file. Any text is safe here.
using PolicyComments = std::multimap<std::string, std::string>;

/// Only the keys that have a comment or differ from the format's defaults.
std::string policyToCommentedYaml(const Policy& policy, const PolicyComments& comments);

} // namespace sandboxd
