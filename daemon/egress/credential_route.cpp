#include "daemon/egress/credential_route.hpp"

#include "common/policy/url_path.hpp"
#include "daemon/egress/refusal.hpp"
#include "daemon/egress/request_rules.hpp"

#include <fmt/format.h>

namespace sandboxd::net {

bool staysWithin(std::string_view target, std::string_view path) {
    const std::string_view asked = pathOf(target);
    return asked.starts_with('/') && startsWithSegments(asked, path) && !mayLeadElsewhere(asked);
}

CredentialRoute::CredentialRoute(Credential credential, Secret key)
    : credential_(std::move(credential)), key_(std::move(key)) {
    if (!isFieldValue(key_.reveal())) {
        throw Error(fmt::format("the key in {} holds a line break or another control character", credential_.secret),
                    "set the variable to the key alone");
    }
}

bool CredentialRoute::covers(bool tls, std::string_view path) const {
    return tls == url().tls && staysWithin(path, url().path);
}

void CredentialRoute::check(const HttpHead& request) const {
    for (const char* method : {"TRACE", "TRACK", "CONNECT"}) {
        if (equalIgnoringCase(request.method, method)) {
            throw Refusal(HttpStatus::Forbidden, fmt::format("a credential is never added to {}", method));
        }
    }
    if (!staysWithin(request.target, url().path)) {
        throw Refusal(HttpStatus::Forbidden,
                      fmt::format("the credential is only for plain paths under {}/", url().path));
    }
}

void CredentialRoute::addKey(HttpHead& request) const {
    dropOverridingFields(request);
    std::string value = credential_.headerTemplate;
    request.set(credential_.headerName, value.replace(value.find("{}"), 2, key_.reveal()));
}

} // namespace sandboxd::net
