#include "daemon/service/published_port.hpp"

#include "common/sys/error.hpp"
#include "daemon/relay/sockets.hpp"
#include "daemon/service/health.hpp"

#include <fmt/format.h>

namespace sandboxd {
namespace {

/// How long a connection waits for the next life.
constexpr std::chrono::seconds restartPatience(15);

Fd listenOnPort(std::uint16_t port) {
    try {
        return net::listenOnHostLoopback(port);
    } catch (const SystemError& error) {
        if (error.code() == EADDRINUSE) {
            throw Error(fmt::format("port {} is in use by another program", port),
                        "stop that, or change the port in the service's manifest");
        }
        if (error.code() == EACCES) {
            throw Error(fmt::format("port {} is reserved for root", port),
                        "change the port in the service's manifest to 1024 or more");
        }
        throw;
    }
}

} // namespace

void PublishedPort::claim(const ServiceManifest& manifest) {
    if (manifest.publish == Publish::None || forwarder_) {
        return;
    }
    // A service that binds its port itself gets it back at once. Were it taken, a stranger would pass its check.
    Fd listener = listenOnPort(manifest.port.value_or(0));
    if (manifest.publish == Publish::Proxy) {
        forwarder_.emplace(loop_, std::move(listener), [this] { return dial(); });
    } else {
        net::stopListening(listener.get());
    }
}

void PublishedPort::forwardTo(std::shared_ptr<Command> run) {
    run_ = std::move(run);
    served_.set();
}

void PublishedPort::holdConnections() {
    run_.reset();
    served_.reset();
}

Task<Fd> PublishedPort::dial() {
    if (run_ && !run_->isRunning()) {
        holdConnections();
    }
    co_await served_.waitFor(restartPatience);
    const std::shared_ptr<Command> run = run_;
    if (!run) {
        throw Error("the service is not running");
    }
    co_return co_await dialService(loop_, *run);
}

Task<> PublishedPort::release() {
    if (forwarder_) {
        co_await forwarder_->stop();
        forwarder_.reset();
    }
}

} // namespace sandboxd
