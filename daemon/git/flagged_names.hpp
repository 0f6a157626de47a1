#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The files that the host runs or obeys without being asked. Letter case never counts, since the host's file system
// may not tell cases apart.
namespace sandboxd::files {

inline constexpr std::string_view obeyedByGit = "git would run it, or read settings from it";
inline constexpr std::string_view protectedByPolicy = "the policy protects it";

/// Why a file or link at the relative `path` is flagged, by its name alone. All that lies in a `.git` is. `sensitive`
/// holds further relative paths.
std::optional<std::string> reasonToFlag(std::string_view path, const std::vector<std::string>& sensitive = {},
                                        bool isLink = false);

/// Whether `path` is at, below or above one of `guarded`: a link in place of a directory above would redirect it.
bool reachesAny(std::string_view path, const std::vector<std::string>& guarded);

/// Whether a component of `path` is ".git".
bool isInGitDirectory(std::string_view path);

} // namespace sandboxd::files
