#include "daemon/egress/credential_route.hpp"

#include "common/text/text.hpp"
#include "daemon/egress/refusal.hpp"
#include "daemon/http/url.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::net {
namespace {

constexpr int maxDecodings = 3;

/// Servers differ on "\", on ";parameters" and on blanks, so ".." counts under any of those readings.
bool hasParentSegment(std::string_view path) {
    while (!path.empty()) {
        const std::string_view segment = path.substr(0, path.find_first_of("/\\"));
        const std::string_view name = segment.substr(0, segment.find_first_of(";?#"));
        if (std::ranges::count(name, '.') >= 2 && name.find_first_not_of(". \t") == std::string_view::npos) {
            return true;
        }
        path.remove_prefix(std::min(segment.size() + 1, path.size()));
    }
    return false;
}

bool isPlainPath(const std::string& path) {
    const bool namesHost = path.starts_with("//") || path.starts_with("/\\");
    const bool oddlyEncoded = toUtf8(path) != path || path.find("%u00") != std::string::npos;
    return !namesHost && !oddlyEncoded && isFieldValue(path) && !hasParentSegment(path);
}

} // namespace

bool staysWithin(std::string_view target, std::string_view path) {
    std::string asked(target.substr(0, target.find('?')));
    if (!asked.starts_with('/') || !(asked + '/').starts_with(std::string(path) + '/')) {
        return false;
    }
    // Each server on the way may decode it once more.
    for (int decodings = 0; decodings <= maxDecodings && isPlainPath(asked); ++decodings) {
        std::string decoded = percentDecoded(asked);
        if (decoded == asked) {
            return true;
        }
        asked = std::move(decoded);
    }
    return false;
}

CredentialRoute::CredentialRoute(Credential credential, const Secret& key) : credential_(std::move(credential)) {
    if (!isFieldValue(key.reveal())) {
        throw Error(fmt::format("the key in {} holds a line break or another control character", credential_.secret),
                    "set the variable to the key alone");
    }
    std::string value = credential_.headerTemplate;
    headerValue_ = Secret(value.replace(value.find("{}"), 2, key.reveal()));
}

void CredentialRoute::authorize(HttpHead& request) const {
    for (const char* method : {"TRACE", "TRACK", "CONNECT"}) {
        if (equalIgnoringCase(request.method, method)) {
            throw Refusal(HttpStatus::Forbidden, fmt::format("a credential is never added to {}", method));
        }
    }
    if (!staysWithin(request.target, url().path)) {
        throw Refusal(HttpStatus::Forbidden,
                      fmt::format("the credential is only for plain paths under {}/", url().path));
    }
    // After any other upgrade, such as h2c, requests would pass unseen.
    request.removeHopByHop(equalIgnoringCase(request.find("Upgrade").value_or(""), "websocket"));
    // With these, a front server or framework would take another host, path or method than the one checked.
    for (const char* name : {"Forwarded", "X-Forwarded-Host", "X-Forwarded-Server", "X-Forwarded-Prefix",
                             "X-Forwarded-Uri", "X-Host", "X-Original-Host", "X-Original-URL", "X-Original-URI",
                             "X-Rewrite-URL", "X-HTTP-Method", "X-HTTP-Method-Override", "X-Method-Override"}) {
        request.remove(name);
    }
    HostRule host = url().origin;
    if (host.port == (url().tls ? 443 : 80)) {
        host.port.reset();
    }
    request.set(credential_.headerName, headerValue_.reveal());
    request.set("Host", toString(host));
}

} // namespace sandboxd::net
