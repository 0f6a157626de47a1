#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sandboxd::net {

struct HttpUrl {
    std::optional<std::string> userInfo;
    /// `host` or `host:port`, unchecked.
    std::string authority;
    /// With the query. It starts with "/".
    std::string path;
};

/// None unless `text` starts with "http://".
std::optional<HttpUrl> splitHttpUrl(std::string_view text);

/// A "%" that starts no escape stays.
std::string percentDecoded(std::string_view text);

} // namespace sandboxd::net
