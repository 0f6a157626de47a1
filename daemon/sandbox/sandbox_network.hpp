#pragma once

#include "daemon/egress/egress.hpp"
#include "daemon/relay/forwarder.hpp"
#include "daemon/sandbox/daemon_context.hpp"

#include <list>

namespace sandboxd {

/// Connects to a port of the sandbox's own loopback.
Task<Fd> dialInside(Loop& loop, std::shared_ptr<Jail> jail, std::uint16_t port);

/// The listeners of one sandbox's plan, on its side and on the host's.
class SandboxNetwork {
public:
    /// If the plan reads any host: makes the sandbox's authority, and writes it into the trust files of `spec`.
    Task<> makeAuthority(const DaemonContext& context, const NetworkPlan& plan, JailSpec& spec);
    Task<> connect(const DaemonContext& context, const NetworkPlan& plan, std::shared_ptr<Jail> jail,
                   net::Egress::Observer observer);
    /// Null while it has no egress.
    [[nodiscard]] net::Gate* gate() { return egress_ ? &egress_->gate() : nullptr; }
    /// Null without `network.transparent`, and once it has stopped.
    [[nodiscard]] net::TransparentNetwork* transparent() const { return transparent_; }
    /// Await it before destruction.
    Task<> stop();

private:
    std::shared_ptr<net::TlsAuthority> authority_;
    std::optional<net::Egress> egress_;
    net::TransparentNetwork* transparent_ = nullptr;
    std::list<net::Forwarder> forwarders_;
};

} // namespace sandboxd
