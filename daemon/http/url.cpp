#include "daemon/http/url.hpp"

#include "daemon/http/http_head.hpp"

namespace sandboxd::net {

std::optional<HttpUrl> splitHttpUrl(std::string_view text) {
    const std::string_view scheme = text.substr(0, text.find(':') + 3);
    const bool tls = equalIgnoringCase(scheme, "https://");
    if (!tls && !equalIgnoringCase(scheme, "http://")) {
        return std::nullopt;
    }
    text.remove_prefix(scheme.size());
    std::string_view authority = text.substr(0, text.find_first_of("/?#"));
    HttpUrl url{.tls = tls, .path = std::string(text.substr(authority.size()))};
    if (!url.path.starts_with('/')) {
        url.path.insert(0, "/");
    }
    if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
        url.userInfo = authority.substr(0, at);
        authority.remove_prefix(at + 1);
    }
    url.authority = authority;
    return url;
}

} // namespace sandboxd::net
