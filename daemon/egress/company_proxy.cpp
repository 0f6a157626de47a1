#include "daemon/egress/company_proxy.hpp"

#include "common/policy/url_path.hpp"
#include "common/sys/error.hpp"
#include "common/sys/process.hpp"
#include "daemon/http/http_head.hpp"
#include "daemon/http/url.hpp"

#include <algorithm>
#include <charconv>
#include <openssl/evp.h>

namespace sandboxd::net {
namespace {

std::string eitherVariable(const char* lower, const char* upper) {
    return environmentVariable(lower).value_or(environmentVariable(upper).value_or(""));
}

Secret basicAuthorization(const std::string& userInfo) {
    const std::string pair = percentDecoded(userInfo) + (userInfo.find(':') == std::string::npos ? ":" : "");
    std::string encoded((pair.size() + 2) / 3 * 4, '\0');
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                    reinterpret_cast<const unsigned char*>(pair.data()), static_cast<int>(pair.size()));
    return Secret("Basic " + encoded);
}

std::optional<HostRule> hostRuleIn(std::string_view text) {
    try {
        return parseHostRule(text);
    } catch (const Error&) {
        return std::nullopt;
    }
}

CompanyProxy parseCompanyProxy(const std::string& value, const std::string& variable) {
    const auto url = splitHttpUrl(value.find("://") == std::string::npos ? "http://" + value : value);
    const auto host = url && !url->tls && url->path == "/" ? hostRuleIn(url->authority) : std::nullopt;
    if (!url || !host) { // the value may hold a password, so it is not quoted
        throw Error("cannot read the daemon's " + variable, "write it as http://[USER:PASSWORD@]HOST:PORT");
    }
    CompanyProxy proxy{
        .address = {
            .host = host->host, .port = host->port.value_or(80), .isAddress = host->isAddress, .mayBePrivate = true}};
    if (url->userInfo) {
        proxy.authorization = basicAuthorization(*url->userInfo);
    }
    return proxy;
}

bool exemptsAddress(std::string_view entry, const IpAddress& address) {
    const std::size_t slash = entry.find('/');
    unsigned prefixBits = 128;
    if (slash != std::string_view::npos) {
        std::from_chars(entry.data() + slash + 1, entry.data() + entry.size(), prefixBits);
    }
    const auto network = IpAddress::parse(std::string(entry.substr(0, slash)));
    return network && address.isIn(*network, prefixBits);
}

bool exemptsHost(std::string_view entry, const Destination& destination) {
    entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
    const auto rule = hostRuleIn(entry);
    return rule && rule->port.value_or(destination.port) == destination.port &&
           (destination.host == rule->host || (!destination.isAddress && destination.host.ends_with('.' + rule->host)));
}

bool goesDirectly(const Destination& destination, const std::string& noProxy) {
    const auto address = IpAddress::parse(destination.host);
    // At the proxy, loopback would mean another machine.
    if (destination.host == "localhost" || (address && address->isLoopback())) {
        return true;
    }
    return std::ranges::any_of(listItems(noProxy), [&](const std::string& entry) {
        return entry == "*" || (address && exemptsAddress(entry, *address)) || exemptsHost(entry, destination);
    });
}

} // namespace

ProxyVariables ProxyVariables::fromEnvironment() {
    return {.httpsProxy = Secret(eitherVariable("https_proxy", "HTTPS_PROXY")),
            .httpProxy = Secret(eitherVariable("http_proxy", "HTTP_PROXY")),
            .noProxy = eitherVariable("no_proxy", "NO_PROXY")};
}

std::optional<CompanyProxy> companyProxyFor(const ProxyVariables& variables, const Destination& destination,
                                            bool plainHttp) {
    const std::string& value = (plainHttp ? variables.httpProxy : variables.httpsProxy).reveal();
    if (value.empty() || goesDirectly(destination, variables.noProxy)) {
        return std::nullopt;
    }
    return parseCompanyProxy(value, plainHttp ? "HTTP_PROXY" : "HTTPS_PROXY");
}

} // namespace sandboxd::net
