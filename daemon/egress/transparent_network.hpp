#pragma once

#include "daemon/egress/dns_server.hpp"
#include "daemon/egress/name_listeners.hpp"
#include "daemon/egress/name_table.hpp"
#include "daemon/relay/sockets.hpp"

// `network.transparent`. The resolver gives each name an address of the sandbox's loopback, and a listener there hands
// its connections to the egress as if each had sent a CONNECT. No socket can listen on every port, so the filter
// reports each connect(2) before it goes on, and the listener is opened then. That report is read from the workload's
// memory, and so is only a hint: it decides whether there is a listener, and never where a connection leads.
namespace sandboxd::net {

struct EgressRules;
class Refusal;

/// New sockets of the sandbox's network.
struct TransparentSockets {
    Fd resolverDatagrams;
    Fd resolverStream;
    SocketSource more;
};

class TransparentNetwork {
public:
    TransparentNetwork(const EgressRules& rules, TransparentSockets sockets, NameListeners::Handler handler);

    /// Until this is called, a name's listed ports are opened as it is resolved, and no others work.
    void expectHints() { hinted_ = true; }
    /// Until then, the two below have nothing to do.
    [[nodiscard]] bool hasNames() const { return !names_.empty(); }
    /// False if the connection must fail, since it could reach something else than its name.
    Task<bool> beforeConnect(IpAddress address, std::uint16_t port);
    void beforeBind(const IpAddress& address, std::uint16_t port);

    /// Await it before destruction.
    Task<> stop();

private:
    Task<std::optional<std::uint32_t>> addressOf(DnsQuestion question);
    void logRefusedName(const DnsQuestion& question, const std::string& target, const Refusal& refusal);
    Task<bool> listenFor(std::uint32_t address, HostRule target);

    const EgressRules& rules_;
    SocketSource sockets_;
    NameTable names_;
    NameListeners listeners_;
    DnsServer resolver_;
    bool hinted_ = false;
    std::optional<DnsQuestion> lastRefused_;
};

} // namespace sandboxd::net
