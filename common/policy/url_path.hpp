#pragma once

#include <optional>
#include <string>
#include <string_view>

// The paths of URLs, as `network.rules` and `network.credentials` compare them. None has a query.
namespace sandboxd {

/// A "%" that starts no escape stays.
std::string percentDecoded(std::string_view text);

/// Whether a server could take `path` for one that starts otherwise, however often it decodes it.
bool mayLeadElsewhere(std::string_view path);

/// The one form in which paths are compared and sent on: letters, digits and "-._~" are never escaped, bytes that a
/// URL cannot hold always are, and escapes are in upper case. None for a path that servers read in different ways.
std::optional<std::string> normalUrlPath(std::string_view path);

/// Whether `path` starts with the whole segments of `prefix`. A final "/" of the prefix means nothing.
bool startsWithSegments(std::string_view path, std::string_view prefix);

} // namespace sandboxd
