#include "daemon/egress/egress_session.hpp"

#include "daemon/egress/http_exchange.hpp"
#include "daemon/egress/refusal_response.hpp"
#include "daemon/http/tls_hello.hpp"
#include "daemon/http/url.hpp"
#include "daemon/loop/task_group.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

namespace sandboxd::net {
namespace {

using evidence::EgressKind;

constexpr std::chrono::seconds drainTime(2);

void checkServerName(Admission& admission, const std::string& name, std::uint16_t port) {
    try {
        admission.admitAlso(parseTarget(fmt::format("{}:{}", name, port)));
    } catch (const Refusal& refusal) {
        throw Refusal(HttpStatus::Forbidden, fmt::format("the TLS hello is for {}, which is not listed", name),
                      refusal.allowWith());
    }
}

/// One address often serves many names, and picks among them by the hello.
Screen helloScreen(Admission& admission, std::uint16_t port) {
    return [&admission, port, reader = TlsHelloReader()](std::string_view opening) mutable {
        const TlsHelloReader::Finding finding = reader.read(opening);
        if (finding == TlsHelloReader::Finding::Unreadable) {
            throw Refusal(HttpStatus::Forbidden, "the TLS hello is malformed or too large");
        }
        for (const std::string& name : reader.serverNames()) {
            checkServerName(admission, name, port);
        }
        return finding != TlsHelloReader::Finding::Incomplete;
    };
}

const char* keyThatOpens(EgressKind kind) {
    if (kind == EgressKind::HostPort) {
        return "in network.hostPorts";
    }
    return kind == EgressKind::Credential ? "in network.credentials" : "in network.hosts";
}

} // namespace

EgressSession::EgressSession(const EgressRules& rules, const ListenerConfig& config, Fd client)
    : rules_(rules), config_(config), client_(rules.loop, std::move(client)) {}

void EgressSession::expectNoReader() const {
    client_.shutDown(SHUT_WR); // with the workload's own close, this makes a hang-up
}

std::string EgressSession::fixedTarget() const {
    if (config_.kind == EgressKind::HostPort) {
        return fmt::format("localhost:{}", config_.hostPort);
    }
    return config_.credential ? toString(config_.credential->url().origin) : "(unknown)";
}

Task<> EgressSession::serve() {
    if (config_.kind == EgressKind::HostPort) {
        co_await serveHostPort();
        co_return;
    }
    bool arrived = false;
    co_await finishesWithin(rules_.dialer.limits().headTime, awaitRequest(arrived));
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
    const Refusal refusal(HttpStatus::Unavailable, fmt::format("the sandbox already has {} connections open",
                                                               rules_.dialer.limits().connectionsPerSandbox));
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
        Attempt attempt(rules_.observer, config_.kind);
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
        throw Refusal(HttpStatus::BadRequest, error.what());
    }
}

Task<bool> EgressSession::route(HttpHead& request, Attempt& attempt) {
    if (config_.credential) {
        co_return co_await addCredential(*config_.credential, request, attempt);
    }
    if (request.method == "CONNECT") {
        co_await tunnel(request, attempt);
        co_return false;
    }
    if (config_.kind == EgressKind::Connect) {
        throw Refusal(HttpStatus::BadRequest, "this socket takes only CONNECT host:port HTTP/1.1");
    }
    co_return co_await proxy(request, attempt);
}

Task<Destination> EgressSession::verdict(const HostRule& target, Attempt& attempt) {
    attempt.aimAt(toString(target));
    return admission_.admit(target);
}

Task<> EgressSession::tunnel(const HttpHead& request, Attempt& attempt) {
    attempt.setKind(EgressKind::Connect);
    attempt.aimAt(request.target);
    const HostRule target = parseTarget(request.target);
    const Destination destination = co_await verdict(target, attempt);
    co_await reach(destination, Carrying::Tunnel, attempt);
    // Even if nobody reads this any more, what came with the request is delivered.
    co_await client_.write("HTTP/1.1 200 Connection established\r\n\r\n");
    Screen screen = destination.isAddress ? Screen() : helloScreen(admission_, destination.port);
    try {
        co_await client_.tunnelTo(*server_.connection, attempt.traffic(), std::move(screen));
    } catch (const Refusal& refusal) {
        attempt.fail(refusal);
    }
}

Task<bool> EgressSession::proxy(HttpHead& request, Attempt& attempt) {
    const std::optional<HttpUrl> url = splitHttpUrl(request.target);
    if (!url || url->userInfo) {
        throw Refusal(HttpStatus::BadRequest, "this proxy takes CONNECT, or an http:// URL with no user name");
    }
    attempt.aimAt(url->authority);
    HostRule target = parseTarget(url->authority, 80);
    const Destination destination = co_await verdict(target, attempt);
    const bool reused = co_await reach(destination, Carrying::PlainHttp, attempt);

    if (target.port == 80) {
        target.port.reset();
    }
    request.removeHopByHop(!equalIgnoringCase(request.find("Upgrade").value_or(""), "h2c"));
    request.target = server_.proxy ? "http://" + toString(target) + url->path : url->path;
    if (server_.proxy && server_.proxy->authorization) {
        if (equalIgnoringCase(request.method, "TRACE")) {
            throw Refusal(HttpStatus::Forbidden, "TRACE could echo the company proxy's password");
        }
        request.set("Proxy-Authorization", server_.proxy->authorization->reveal());
    }
    request.set("Host", toString(target));
    co_return co_await exchange(request, reused, attempt);
}

Task<bool> EgressSession::addCredential(const CredentialRoute& credential, HttpHead& request, Attempt& attempt) {
    credential.authorize(request);
    const Destination destination = admitConfigured(rules_.network, credential.url().origin);
    admission_.enter(destination);
    const Carrying carrying = credential.url().tls ? Carrying::HttpOverTls : Carrying::PlainHttp;
    const bool reused = co_await reach(destination, carrying, attempt);
    co_return co_await exchange(request, reused, attempt);
}

Task<bool> EgressSession::reach(const Destination& destination, Carrying carrying, Attempt& attempt) {
    const bool reusable = carrying != Carrying::Tunnel && server_.connection && server_.destination == destination &&
                          server_.connection->isQuiet();
    if (!reusable) {
        server_.connection.reset();
        attempt.allow("the sandbox ended before there was a connection");
        server_ = co_await rules_.dialer.dial(destination, carrying);
    }
    attempt.allow(fmt::format("{}{}", admission_.answered().value_or(keyThatOpens(config_.kind)),
                              server_.proxy ? ", through the company proxy" : ""));
    co_return reusable;
}

Task<bool> EgressSession::exchange(const HttpHead& request, bool reused, Attempt& attempt) {
    HttpExchange passing(rules_.loop, client_, server_, request, attempt.traffic());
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
