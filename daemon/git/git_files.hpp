#pragma once

#include "common/sys/path.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Git's own small files, read as git reads them. They may be hostile.
namespace sandboxd::files {

struct GitSetting {
    /// "section.name" in lower case. A subsection is left out: every condition may come true.
    std::string key;
    std::string value;
};

std::vector<GitSetting> parseGitConfig(std::string_view text);

/// Empty for what is missing, unreadable or no regular file. Throws for one that is too large.
std::string readGitFile(const HostPath& path);

/// The canonical path that a file such as `commondir` names after `prefix`, if that exists.
std::optional<HostPath> followGitPointer(const HostPath& file, std::string_view prefix = {});

std::optional<HostPath> canonicalIfExists(const HostPath& path);

/// Whether a repository names its objects by SHA-256.
bool usesSha256(const HostPath& gitDirectory);

/// Whether git would take `directory` for a repository's own, whatever its name.
bool isGitDirectory(const HostPath& directory);

/// The names in a directory, or none if it cannot be read. Links are followed.
std::vector<std::string> namesIn(const HostPath& directory);

/// Part of the name of everything that an audit has moved out of git's way.
inline constexpr std::string_view disarmedMark = ".disarmed-";

} // namespace sandboxd::files
