#include "daemon/egress/hello_screen.hpp"

#include "daemon/egress/refusal.hpp"
#include "daemon/egress/request_rules.hpp"
#include "daemon/http/tls_hello.hpp"

#include <fmt/format.h>

namespace sandboxd::net {
namespace {

void checkServerName(Admission& admission, std::span<const RequestRule> rules, const Destination& destination,
                     const std::string& name) {
    HostRule target;
    try {
        target = parseTarget(fmt::format("{}:{}", name, destination.port));
        if (!destination.isAddress) { // whoever lists an address means all its names
            admission.admitAlso(target);
        }
    } catch (const Refusal& refusal) {
        throw Refusal(HttpStatus::Forbidden, fmt::format("the TLS hello is for {}, which is not listed", name),
                      refusal.allowWith());
    }
    if (hasRules(rules, target)) {
        throw Refusal(HttpStatus::Forbidden,
                      fmt::format("the TLS hello is for {}, which is in network.rules, and gets no raw tunnel", name));
    }
}

} // namespace

Screen helloScreen(Admission& admission, std::span<const RequestRule> rules, const Destination& destination) {
    if (destination.isAddress && rules.empty()) {
        return nullptr;
    }
    return [&admission, rules, destination, reader = TlsHelloReader()](std::string_view opening) mutable {
        const TlsHelloReader::Finding finding = reader.read(opening);
        if (finding == TlsHelloReader::Finding::Unreadable) {
            throw Refusal(HttpStatus::Forbidden, "the TLS hello is malformed or too large");
        }
        for (const std::string& name : reader.serverNames()) {
            checkServerName(admission, rules, destination, name);
        }
        return finding != TlsHelloReader::Finding::Incomplete;
    };
}

} // namespace sandboxd::net
