#include "daemon/egress/egress_session.hpp"

#include "daemon/egress/hello_screen.hpp"
#include "daemon/egress/http_exchange.hpp"
#include "daemon/egress/refusal_response.hpp"
#include "daemon/egress/request_rules.hpp"
#include "daemon/http/url.hpp"
#include "daemon/loop/task_group.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

namespace sandboxd::net {
namespace {

using evidence::EgressKind;

constexpr std::chrono::seconds drainTime(2);
constexpr const char* onlyHttp = "a host with rules or a credential gets no raw tunnel, only HTTP/1";

/// For a request to a proxy: leaves only the path of its URL.
Origin takeOrigin(HttpHead& request, Attempt& attempt) {
    const std::optional<HttpUrl> url = splitHttpUrl(request.target);
    if (!url || url->userInfo) {
        throw Refusal(HttpStatus::BadRequest, "this proxy takes CONNECT, or an HTTP URL with no user name");
    }
    attempt.aimAt(url->authority);
    request.target = url->path;
    return {parseTarget(url->authority, url->tls ? 443 : 80), url->tls};
}

/// For plain HTTP, the company proxy gets the request itself.
void addressToProxy(const CompanyProxy& proxy, HttpHead& request) {
    request.target = "http://" + request.find("Host").value_or("") + request.target;
    if (proxy.authorization) {
        if (equalIgnoringCase(request.method, "TRACE")) {
            throw Refusal(HttpStatus::Forbidden, "TRACE could echo the company proxy's password");
        }
        request.set("Proxy-Authorization", proxy.authorization->reveal());
    }
}

const char* keyThatOpens(EgressKind kind) {
    if (kind == EgressKind::HostPort) {
        return "in network.hostPorts";
    }
    return kind == EgressKind::Credential ? "in network.credentials" : "in network.hosts";
}

} // namespace

Refusal tooManyConnections(const EgressRules& rules) {
    return {HttpStatus::Unavailable,
            fmt::format("the sandbox already has {} connections open", rules.dialer.limits().connectionsPerSandbox)};
}

EgressSession::EgressSession(const EgressRules& rules, const ListenerConfig& config, Fd client)
    : rules_(rules), config_(config), client_(rules.loop, std::move(client)) {}

void EgressSession::expectNoReader() const {
    client_.shutDown(SHUT_WR); // with the workload's own close, this makes a hang-up
}

std::string EgressSession::fixedTarget() const {
    if (config_.kind == EgressKind::HostPort) {
        return fmt::format("localhost:{}", config_.hostPort);
    }
    if (readOrigin_) {
        return toString(readOrigin_->host);
    }
    return config_.credential ? toString(config_.credential->url().origin) : "(unknown)";
}

Task<> EgressSession::serve() {
    if (config_.kind == EgressKind::HostPort) {
        co_await serveHostPort();
        co_return;
    }
    if (config_.target) {
        co_await serveTarget(*config_.target);
        co_return;
    }
    bool arrived = false;
    co_await finishesWithin(rules_.dialer.limits().headTime, awaitRequest(arrived));
    co_await serveRequests(arrived);
}

Task<> EgressSession::serveTarget(HostRule target) {
    bool arrived = false;
    {
        Attempt attempt(rules_.observer, EgressKind::Connect);
        try {
            arrived = co_await carry(target, "", attempt);
        } catch (const Refusal& refusal) {
            attempt.fail(refusal);
            client_.resetOnClose(); // a plain close would read as the server's own empty answer
        }
    }
    if (arrived) {
        co_await awaitRequest(arrived);
        co_await serveRequests(arrived);
    }
}

Task<> EgressSession::serveRequests(bool arrived) {
    while (arrived) {
        if (const bool staysOpen = co_await serveRequest(); !staysOpen) {
            server_.connection.reset();
            co_await finishesWithin(drainTime, client_.drain());
            break;
        }
        co_await awaitRequest(arrived);
    }
}

Task<> EgressSession::turnAway() {
    const Refusal refusal = tooManyConnections(rules_);
    const std::string target = fixedTarget();
    {
        Attempt attempt(rules_.observer, config_.kind);
        attempt.aimAt(target);
        attempt.fail(refusal);
    }
    if (config_.kind != EgressKind::HostPort) {
        const std::string response = refusalResponse(refusal, {.target = target});
        co_await client_.write(response);
        co_await finishesWithin(drainTime, client_.drain());
    }
}

Task<> EgressSession::serveHostPort() {
    Attempt attempt(rules_.observer, config_.kind);
    attempt.aimAt(fixedTarget());
    const Destination destination{.host = "localhost", .port = config_.hostPort, .mayBePrivate = true};
    try {
        admission_.enter(destination);
        co_await reach(destination, Carrying::Tunnel, attempt);
        co_await client_.tunnelTo(*server_.connection, attempt.traffic(), nullptr);
    } catch (const Refusal& refusal) {
        attempt.fail(refusal);
    } catch (const Error& error) {
        attempt.fail(Refusal(HttpStatus::BadGateway, error.what()));
    }
}

Task<> EgressSession::awaitRequest(bool& arrived) {
    arrived = co_await client_.awaitInput();
}

Task<bool> EgressSession::serveRequest() {
    HttpHead request;
    std::string response;
    bool staysOpen = false;
    {
        Attempt attempt(rules_.observer, readOrigin_ ? EgressKind::Http : config_.kind);
        attempt.aimAt(fixedTarget());
        try {
            const bool inTime = co_await finishesWithin(rules_.dialer.limits().headTime, readRequest(request));
            if (!inTime) {
                throw Refusal(HttpStatus::RequestTimeout, "the request's header took too long");
            }
            co_return co_await route(request, attempt);
        } catch (const Refusal& refusal) {
            attempt.fail(refusal);
            staysOpen = refusal.status() == HttpStatus::Forbidden && request.method != "CONNECT" && request.keepAlive &&
                        client_.messageIsRead();
            response = refusalResponse(refusal, {.target = attempt.event().target,
                                                 .policyId = rules_.policyId,
                                                 .keepAlive = staysOpen,
                                                 .headOnly = request.method == "HEAD"});
        }
    }
    co_await client_.write(response);
    co_return staysOpen;
}

Task<> EgressSession::readRequest(HttpHead& request) {
    try {
        request = co_await client_.readHead(HttpMessage::Request);
    } catch (const Error& error) {
        throw Refusal(HttpStatus::BadRequest,
                      readOrigin_ ? fmt::format("{}; {}", error.what(), onlyHttp) : error.what());
    }
}

Task<bool> EgressSession::route(HttpHead& request, Attempt& attempt) {
    Origin origin;
    if (config_.credential) {
        origin = {config_.credential->url().origin, config_.credential->url().tls};
    } else if (readOrigin_) {
        if (request.method == "CONNECT" || !request.target.starts_with('/')) {
            throw Refusal(HttpStatus::Forbidden, fmt::format("the request's target is not a path; {}", onlyHttp));
        }
        origin = *readOrigin_;
    } else if (request.method == "CONNECT") {
        attempt.setKind(EgressKind::Connect);
        attempt.aimAt(request.target);
        const HostRule target = parseTarget(request.target);
        co_return co_await carry(target, "HTTP/1.1 200 Connection established\r\n\r\n", attempt);
    } else if (config_.kind == EgressKind::Connect) {
        throw Refusal(HttpStatus::BadRequest, "this socket takes only CONNECT host:port HTTP/1.1");
    } else {
        origin = takeOrigin(request, attempt);
    }
    co_return co_await forward(origin, request, attempt);
}

Task<Destination> EgressSession::verdict(const HostRule& target, Attempt& attempt) {
    attempt.aimAt(toString(target));
    return admission_.admit(target);
}

Destination EgressSession::verdictOnOrigin(const HostRule& target) {
    Destination destination = admitConfigured(rules_.network, target);
    admission_.enter(destination);
    return destination;
}

Task<bool> EgressSession::carry(const HostRule& target, std::string_view greeting, Attempt& attempt) {
    attempt.aimAt(toString(target));
    refuseOtherSpelling(rules_.readHosts.rules(), target);
    Destination destination;
    if (rules_.readHosts.hasCredentialFor(target)) {
        destination = verdictOnOrigin(target);
    } else {
        destination = co_await verdict(target, attempt);
    }
    if (rules_.readHosts.includes(target)) {
        co_await client_.write(greeting);
        co_return co_await beginReading(target, attempt);
    }
    co_await reach(destination, Carrying::Tunnel, attempt);
    // Even if nobody reads this any more, what came with the request is delivered.
    co_await client_.write(greeting);
    Screen screen = helloScreen(admission_, rules_.readHosts.rules(), destination);
    try {
        co_await client_.tunnelTo(*server_.connection, attempt.traffic(), std::move(screen));
    } catch (const Refusal& refusal) {
        attempt.fail(refusal);
    }
    co_return false;
}

Task<bool> EgressSession::beginReading(const HostRule& target, Attempt& attempt) {
    attempt.allow("the client sent no request");
    bool arrived = false;
    try {
        if (const bool inTime = co_await finishesWithin(rules_.dialer.limits().headTime, acceptClient(target, arrived));
            !inTime) {
            attempt.fail(Refusal(HttpStatus::RequestTimeout, fmt::format("no request came in time; {}", onlyHttp)));
        }
    } catch (const Error& error) {
        attempt.fail(Refusal(HttpStatus::BadRequest,
                             fmt::format("{}; the daemon ends TLS for this host, so the client must trust the file in "
                                         "SSL_CERT_FILE, and speak HTTP/1",
                                         error.what())));
    }
    if (arrived) {
        attempt.discard();
        readOrigin_ = {target, client_.hasTls()};
    }
    co_return arrived;
}

Task<> EgressSession::acceptClient(const HostRule& target, bool& arrived) {
    if (const bool spoke = co_await client_.awaitInput(); spoke) {
        co_await client_.acceptTlsIfOffered(*rules_.authority, target.host);
        arrived = true;
    }
}

Task<bool> EgressSession::forward(const Origin& origin, HttpHead& request, Attempt& attempt) {
    attempt.aimAt(toString(origin.host));
    if (hasRules(rules_.readHosts.rules(), origin.host)) {
        attempt.noteRequest(request.method, pathOf(request.target));
    }
    const Clearance clearance =
        rules_.readHosts.clear(origin, request, config_.credential ? &*config_.credential : nullptr);
    if (clearance.rule) {
        attempt.noteRule(*clearance.rule);
    }
    const Destination destination = co_await verdictOnRequest(origin, clearance, attempt);
    const bool reused = co_await reach(destination, origin.tls ? Carrying::HttpOverTls : Carrying::PlainHttp, attempt);
    rules_.readHosts.rewrite(origin, clearance, request);
    if (server_.proxy && !origin.tls) {
        addressToProxy(*server_.proxy, request);
    }
    co_return co_await exchange(origin.host, request, reused, attempt);
}

Task<Destination> EgressSession::verdictOnRequest(const Origin& origin, const Clearance& clearance, Attempt& attempt) {
    if (!clearance.credentials.empty()) {
        attempt.setKind(EgressKind::Credential);
        co_return verdictOnOrigin(origin.host);
    }
    try {
        co_return co_await verdict(origin.host, attempt);
    } catch (const Refusal& refusal) {
        if (!rules_.readHosts.hasCredentialFor(origin.host)) {
            throw;
        }
        throw Refusal(refusal.status(), fmt::format("{}, and no plain path under a credential's url", refusal.what()),
                      refusal.allowWith());
    }
}

Task<bool> EgressSession::reach(const Destination& destination, Carrying carrying, Attempt& attempt) {
    const bool reusable = carrying != Carrying::Tunnel && server_.connection && server_.destination == destination &&
                          server_.connection->hasTls() == (carrying == Carrying::HttpOverTls) &&
                          server_.connection->isQuiet();
    if (!reusable) {
        server_.connection.reset();
        attempt.allow("the sandbox ended before there was a connection");
        server_ = co_await rules_.dialer.dial(destination, carrying);
    }
    attempt.allow(fmt::format("{}{}", admission_.answered().value_or(keyThatOpens(attempt.event().kind)),
                              server_.proxy ? ", through the company proxy" : ""));
    co_return reusable;
}

Task<bool> EgressSession::exchange(const HostRule& target, const HttpHead& request, bool reused, Attempt& attempt) {
    HttpExchange passing(rules_.loop, client_, server_, request, rules_.readHosts.blankerFor(target),
                         attempt.traffic());
    try {
        co_await passing.run();
    } catch (const Error& error) {
        const auto* own = dynamic_cast<const Refusal*>(&error);
        const Refusal refusal = own != nullptr ? *own : Refusal(HttpStatus::BadGateway, error.what());
        // A server may close a kept connection just as it is used. Clients know to retry when theirs does the same.
        if (!passing.responseBegun() && !reused) {
            throw Refusal(refusal);
        }
        attempt.fail(refusal);
    }
    if (!passing.serverStaysOpen()) {
        server_.connection.reset();
    }
    co_return passing.clientStaysOpen();
}

} // namespace sandboxd::net
