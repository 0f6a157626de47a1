#pragma once

#include "common/sys/path.hpp"

#include <stop_token>
#include <string>
#include <vector>

namespace sandboxd::files {

/// Which of an overlay's changes the host's git ignores. `changed` holds every changed path, relative to `host`, and a
/// directory's ends in a slash. `tracked` adds to what the host's index has: the `paths` of the run's git units.
///
/// Returns, for each of `changed`, the length of the topmost ignored path at or above it, with no final slash, or 0.
/// A tracked file is never ignored, and a file of patterns that is among `changed` hides nothing. Where git is missing
/// or fails, nothing is ignored. It blocks, and runs git confined, once for each repository that has a change.
std::vector<std::size_t> ignoredByGit(const HostPath& stateDirectory, const HostPath& host,
                                      const std::vector<std::string>& changed,
                                      const std::vector<std::string>& tracked = {}, const std::stop_token& stop = {});

} // namespace sandboxd::files
