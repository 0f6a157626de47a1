#include "common/policy/names.hpp"
#include "common/policy/policy_reader.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>

// Messages here quote neither the URL nor the header, where someone may have pasted the key itself.
namespace sandboxd::document {
namespace {

bool isLoopbackHost(const HostRule& rule) {
    return rule.isAddress ? rule.host == "::1" || rule.host.starts_with("127.") : rule.host == "localhost";
}

void readCredentialHeader(const Value& value, Credential& to) {
    constexpr std::array<std::string_view, 5> framing{"host", "content-length", "transfer-encoding", "connection",
                                                      "upgrade"};
    const std::string example = "write it like \"Authorization: Bearer {}\"";
    const std::string text = value.text();
    const std::size_t colon = text.find(':');
    to.headerName = text.substr(0, colon);
    if (colon == std::string::npos || colon == 0 ||
        !std::ranges::all_of(to.headerName, [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_'; }) ||
        std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c > '~'; })) {
        throw Error("this is not one HTTP header", example);
    }
    if (std::ranges::find(framing, boost::to_lower_copy(to.headerName)) != framing.end()) {
        throw Error(to.headerName + " frames the request, so it cannot carry a key", example);
    }
    const std::size_t slot = text.find("{}");
    if (slot == std::string::npos || slot != text.rfind("{}")) {
        throw Error("the header must hold {} once, where the key goes", example);
    }
    const std::size_t start = text.find_first_not_of(' ', colon + 1);
    to.headerTemplate = text.substr(start, text.find_last_not_of(' ') + 1 - start);
}

std::string readPlaceholder(const Value& value) {
    std::string text = value.text();
    if (text.empty() || std::ranges::any_of(text, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
        throw Error("a placeholder is one word of ASCII", "write one with the shape of a key, like sk-placeholder");
    }
    return text;
}

} // namespace

CredentialUrl parseCredentialUrl(const std::string& text) {
    const std::size_t separator = text.find("://");
    const std::string scheme = boost::to_lower_copy(text.substr(0, separator));
    if (separator == std::string::npos || (scheme != "https" && scheme != "http")) {
        throw Error("this is not an HTTP URL", "start it with https://");
    }
    const std::string rest = text.substr(separator + 3);
    if (std::ranges::any_of(rest, [](unsigned char c) { return c <= ' ' || c > '~'; }) ||
        rest.find_first_of("?#@\\") != std::string::npos) {
        throw Error("the URL can hold no user, query, fragment, space or character outside ASCII",
                    "write it like https://HOST/PATH");
    }
    const std::size_t slash = std::min(rest.find('/'), rest.size());
    CredentialUrl url{scheme == "https", parseHostRule(rest.substr(0, slash)), rest.substr(slash)};
    url.origin.port = url.origin.port.value_or(url.tls ? 443 : 80);
    url.path.erase(url.path.find_last_not_of('/') + 1);
    if ((url.path + '/').find("/../") != std::string::npos || (url.path + '/').find("/./") != std::string::npos) {
        throw Error("the URL's path holds \".\" or \"..\"", "write it without them");
    }
    if (!url.tls && !isLoopbackHost(url.origin)) {
        throw Error("http:// would send the key in the clear", "use https://, or a server on the host's loopback");
    }
    return url;
}

void readCredentialKeys(Section& keys, Credential& to) {
    keys.required("secret", [&](const Value& v) { to.secret = readVariable(v); });
    keys.required("url", [&](const Value& v) { to.url = parseCredentialUrl(v.text()); });
    keys.required("header", [&](const Value& v) { readCredentialHeader(v, to); });
    keys.optional("urlVariable", [&](const Value& v) { to.urlVariable = readVariable(v); });
    keys.optional("placeholder", [&](const Value& v) { to.placeholder = readPlaceholder(v); });
}

Credential readCredential(const Value& value) {
    Credential credential;
    value.section([&](Section& keys) { readCredentialKeys(keys, credential); });
    return credential;
}

} // namespace sandboxd::document
