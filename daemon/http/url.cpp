#include "daemon/http/url.hpp"

#include "daemon/http/http_head.hpp"

#include <charconv>

namespace sandboxd::net {

std::optional<HttpUrl> splitHttpUrl(std::string_view text) {
    constexpr std::string_view scheme = "http://";
    if (!equalIgnoringCase(text.substr(0, scheme.size()), scheme)) {
        return std::nullopt;
    }
    text.remove_prefix(scheme.size());
    std::string_view authority = text.substr(0, text.find_first_of("/?#"));
    HttpUrl url{.path = std::string(text.substr(authority.size()))};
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

std::string percentDecoded(std::string_view text) {
    std::string decoded;
    while (!text.empty()) {
        unsigned char byte = 0;
        const bool escaped = text.size() >= 3 && text[0] == '%' &&
                             std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
        decoded += escaped ? static_cast<char>(byte) : text[0];
        text.remove_prefix(escaped ? 3 : 1);
    }
    return decoded;
}

} // namespace sandboxd::net
