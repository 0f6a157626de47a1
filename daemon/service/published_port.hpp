#pragma once

#include "daemon/relay/forwarder.hpp"
#include "daemon/run/run.hpp"

namespace sandboxd {

/// A service's port on the host's loopback. It outlasts each life, and connections wait for the next healthy one.
class PublishedPort {
public:
    explicit PublishedPort(Loop& loop) : loop_(loop), served_(loop) {}

    /// Before each life. Throws Error if the port is taken.
    void claim(const ServiceManifest& manifest);
    void forwardTo(std::shared_ptr<Command> run);
    void holdConnections();
    /// Await it before destruction.
    Task<> release();

private:
    Task<Fd> dial();

    Loop& loop_;
    std::optional<net::Forwarder> forwarder_;
    std::shared_ptr<Command> run_;
    AsyncEvent served_;
};

} // namespace sandboxd
