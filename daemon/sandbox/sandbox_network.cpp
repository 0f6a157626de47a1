#include "daemon/sandbox/sandbox_network.hpp"

#include "common/sys/error.hpp"
#include "daemon/egress/transparent_network.hpp"
#include "daemon/http/tls_authority.hpp"
#include "daemon/http/trust_store.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/plan/resolver_inside.hpp"
#include "daemon/relay/loopback_addresses.hpp"
#include "daemon/relay/sockets.hpp"

#include <algorithm>
#include <cerrno>
#include <sys/socket.h>

namespace sandboxd {
namespace {

Task<Fd> listenInside(Jail& jail, std::uint16_t port) {
    Fd socket = co_await jail.init().socket(AF_INET);
    co_return net::listenOnLoopback(std::move(socket), port);
}

Task<net::TransparentSockets> prepareTransparent(Workers& workers, std::shared_ptr<Jail> jail) {
    net::TransparentSockets sockets;
    sockets.more = [jail](int family) { return jail->init().socket(family); };
    sockets.resolverDatagrams = co_await jail->init().socket(AF_INET, SOCK_DGRAM);
    sockets.resolverStream = co_await jail->init().socket(AF_INET);
    Fd socketV6;
    try {
        socketV6 = co_await jail->init().socket(AF_INET6, SOCK_DGRAM);
    } catch (const Error& error) {
        log::debug("a sandbox has no IPv6: {}", error.what());
    }
    auto add = [&] { net::addLoopbackAddresses(sockets.resolverDatagrams.get(), socketV6.get(), resolverInside); };
    co_await workers.run(add);
    co_return sockets;
}

Fd listenForPublishing(std::uint16_t port) {
    try {
        return net::listenOnHostLoopback(port);
    } catch (const SystemError& error) {
        if (error.code() == EACCES) {
            throw Error(error.what(), "publish a port from 1024 up; lower ports need root");
        }
        throw Error(error.what(), "publish another port, or stop what holds it; `sandboxctl status` lists ours");
    }
}

void fillTrustFiles(const NetworkPlan& plan, const std::string& authority, JailSpec& spec) {
    for (RootEntry& entry : spec.root) {
        if (const auto file = std::ranges::find(plan.trust, entry.inside, &TrustFile::inside);
            file != plan.trust.end()) {
            const std::string roots = authority + file->roots;
            (entry.standIn ? entry.standIn->contents : entry.source) =
                file->forJava ? net::javaTrustStore(roots) : net::pemTrustStore(roots);
        }
    }
}

} // namespace

Task<Fd> dialInside(Loop& loop, std::shared_ptr<Jail> jail, std::uint16_t port) {
    const net::SocketSource source = [&jail](int family) { return jail->init().socket(family); };
    co_return co_await net::dialLoopback(loop, source, port);
}

Task<> SandboxNetwork::makeAuthority(const DaemonContext& context, const NetworkPlan& plan, JailSpec& spec) {
    auto make = [&] {
        authority_ = std::make_shared<net::TlsAuthority>();
        fillTrustFiles(plan, authority_->certificate(), spec);
    };
    if (!plan.readHosts.empty()) {
        co_await context.workers.run(make);
    }
}

Task<> SandboxNetwork::connect(const DaemonContext& context, const NetworkPlan& plan, std::shared_ptr<Jail> jail,
                               net::Egress::Observer observer) {
    Loop& loop = context.loop;
    for (const PortMapping port : plan.published) {
        forwarders_.emplace_back(loop, listenForPublishing(port.host),
                                 [&loop, jail, port] { return dialInside(loop, jail, port.inside); });
    }
    Fd socket = jail->takeEgressListener();
    if (!socket && plan.hostPorts.empty() && plan.credentials.empty()) {
        co_return;
    }
    net::Egress& egress = egress_.emplace(loop, context.uplink, plan, std::move(observer), std::move(authority_));
    if (socket) {
        egress.serveConnect(std::move(socket));
    }
    if (plan.policy.transparent) {
        net::TransparentSockets sockets = co_await prepareTransparent(context.workers, jail);
        transparent_ = &egress.serveTransparent(std::move(sockets));
    }
    if (plan.proxyPort) {
        socket = co_await listenInside(*jail, *plan.proxyPort);
        egress.serveProxy(std::move(socket));
    }
    for (const std::uint16_t port : plan.hostPorts) {
        socket = co_await listenInside(*jail, port);
        egress.serveHostPort(std::move(socket), port);
    }
    for (const CredentialPlan& planned : plan.credentials) {
        if (planned.credential.urlVariable) {
            socket = co_await listenInside(*jail, planned.port);
            egress.serveCredential(std::move(socket), planned.credential, planned.key);
        } else if (planned.port != 0) {
            socket = co_await listenInside(*jail, planned.port);
            egress.serveTarget(std::move(socket), planned.credential.url.origin);
        }
    }
}

Task<> SandboxNetwork::stop() {
    for (net::Forwarder& forwarder : forwarders_) {
        co_await forwarder.stop();
    }
    forwarders_.clear();
    transparent_ = nullptr;
    if (egress_) {
        co_await egress_->stop();
        egress_.reset();
    }
}

} // namespace sandboxd
