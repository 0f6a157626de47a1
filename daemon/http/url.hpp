#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sandboxd::net {

struct HttpUrl {
    bool tls = false;
    std::optional<std::string> userInfo;
    /// `host` or `host:port`, unchecked.
    std::string authority;
    /// With the query. It starts with "/".
    std::string path;
};

/// None unless `text` starts with "http://" or "https://".
std::optional<HttpUrl> splitHttpUrl(std::string_view text);

} // namespace sandboxd::net
