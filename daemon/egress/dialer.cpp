#include "daemon/egress/dialer.hpp"

#include "daemon/egress/refusal.hpp"
#include "daemon/loop/task_group.hpp"
#include "daemon/relay/sockets.hpp"

#include <fmt/format.h>

namespace sandboxd::net {
namespace {

Task<> askForTunnel(Connection& connection, const CompanyProxy& proxy, const Destination& destination) {
    HttpHead request{.method = "CONNECT", .target = destination.text()};
    if (proxy.authorization) {
        request.set("Proxy-Authorization", proxy.authorization->reveal());
    }
    request.set("Host", request.target);
    const std::string text = request.text();
    co_await connection.write(text);
    const HttpHead answer = co_await connection.readHead(HttpMessage::ResponseWithoutBody);
    if (answer.status / 100 != 2) {
        throw Error(fmt::format("the company proxy answered {}", answer.status),
                    answer.status == 407 ? "check the user and password in the daemon's HTTPS_PROXY" : "");
    }
}

} // namespace

Dialer::Dialer(Loop& loop, UplinkSettings settings)
    : loop_(loop), settings_(std::move(settings)), resolver_(loop, settings_.lookUp) {
    prepareRelays(loop);
}

Task<Upstream> Dialer::dial(const Destination& destination, Carrying carrying) {
    Upstream upstream{.destination = destination};
    try {
        if (const bool inTime = co_await finishesWithin(limits().dialTime, open(upstream, carrying)); inTime) {
            co_return upstream;
        }
    } catch (const Refusal&) {
        throw;
    } catch (const Error& error) {
        throw Refusal(HttpStatus::BadGateway, error.what());
    }
    throw Refusal(HttpStatus::GatewayTimeout,
                  fmt::format("no connection within {:g} s", std::chrono::duration<double>(limits().dialTime).count()));
}

Task<> Dialer::open(Upstream& upstream, Carrying carrying) {
    upstream.proxy = companyProxyFor(settings_.proxies, upstream.destination, carrying == Carrying::PlainHttp);
    const Destination& firstHop = upstream.proxy ? upstream.proxy->address : upstream.destination;
    Fd socket = co_await dialDirectly(firstHop);
    upstream.connection = std::make_unique<Connection>(loop_, std::move(socket));
    if (upstream.proxy && carrying != Carrying::PlainHttp) {
        co_await askForTunnel(*upstream.connection, *upstream.proxy, upstream.destination);
    }
    if (carrying == Carrying::HttpOverTls) {
        co_await upstream.connection->startTls(trust_, upstream.destination.host);
    }
}

Task<Fd> Dialer::dialDirectly(const Destination& destination) {
    if (destination.host == "localhost") { // exempt from the address check, so no resolver has a say
        co_return co_await dialLoopback(loop_, hostSocket, destination.port);
    }
    Resolution resolution;
    if (const auto literal = IpAddress::parse(destination.host)) {
        resolution.addresses.push_back(*literal);
    } else {
        resolution = co_await resolver_.resolve(destination.host);
    }
    const std::vector<IpAddress> addresses = passingAddresses(destination, resolution.addresses, resolution.own);
    Fd connected;
    for (std::size_t index = 0; !connected; ++index) {
        Task<> trying = tryAddress(addresses[index], destination.port, connected);
        if (index + 1 == addresses.size()) {
            co_await std::move(trying);
            break;
        }
        try {
            co_await finishesWithin(limits().addressTime, std::move(trying));
        } catch (const SystemError&) {
            continue; // the last address's failure speaks for all
        }
    }
    co_return connected;
}

Task<> Dialer::tryAddress(const IpAddress& address, std::uint16_t port, Fd& connected) {
    Task<Fd> dialling = dialAddress(loop_, hostSocket, address, port);
    connected = co_await std::move(dialling);
}

} // namespace sandboxd::net
