#pragma once

#include <string>
#include <string_view>

// The pieces of git's patch format.
namespace sandboxd::files {

/// A name as it is or, if it holds anything but plain ASCII, as a C string.
std::string quotedForGit(std::string_view name);

std::string gitBlobId(std::string_view contents, bool sha256);

/// The whole new contents, deflated and in base 85.
std::string binaryHunk(std::string_view contents);

} // namespace sandboxd::files
