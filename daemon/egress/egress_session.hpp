#pragma once

#include "daemon/egress/attempt.hpp"
#include "daemon/egress/dialer.hpp"
#include "daemon/egress/gate.hpp"
#include "daemon/egress/read_hosts.hpp"

#include <boost/intrusive/list_hook.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace sandboxd::net {

/// What all connections of one sandbox go by.
struct EgressRules {
    Loop& loop;
    Dialer& dialer;
    Gate& gate;
    std::string policyId;
    NetworkPolicy network;
    ReadHosts readHosts;
    /// Given if any host is read.
    std::shared_ptr<TlsAuthority> authority;
    std::shared_ptr<Egress::Observer> observer;
};

Refusal tooManyConnections(const EgressRules& rules);

/// What one listener is for. `Http` takes CONNECT as well.
struct ListenerConfig {
    evidence::EgressKind kind = evidence::EgressKind::Connect;
    std::uint16_t hostPort = 0;
    std::optional<CredentialRoute> credential;
    /// Each connection is one to this, with no CONNECT ahead of it.
    std::optional<HostRule> target;
};

/// One connection from a workload, from its first byte to its close.
class EgressSession
    : public boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
public:
    EgressSession(const EgressRules& rules, const ListenerConfig& config, Fd client);

    Task<> serve();
    /// For a client that takes the connection for one to `target` itself.
    Task<> serveTarget(HostRule target);
    /// Logs the attempt as one too many, and says so to the client.
    Task<> turnAway();
    /// The workload is gone: the session ends once all it had sent is delivered.
    void expectNoReader() const;
    /// Ends when the user denies what the connection leads to.
    Task<> revoked() { return admission_.revoked(); }

private:
    [[nodiscard]] std::string fixedTarget() const;
    Task<> serveHostPort();
    Task<> serveRequests(bool arrived);
    Task<> awaitRequest(bool& arrived);
    /// True if another request may follow.
    Task<bool> serveRequest();
    Task<> readRequest(HttpHead& request);
    Task<bool> route(HttpHead& request, Attempt& attempt);
    /// It may wait for the user's answer.
    Task<Destination> verdict(const HostRule& target, Attempt& attempt);
    /// For a credential's origin, which needs no entry in the list.
    Destination verdictOnOrigin(const HostRule& target);
    /// The one way for a connection to `target`: the verdict, then `greeting` to the client, and then a raw tunnel
    /// or, for a host that is read, the TLS handshake. True in that case: requests follow.
    Task<bool> carry(const HostRule& target, std::string_view greeting, Attempt& attempt);
    Task<bool> beginReading(const HostRule& target, Attempt& attempt);
    Task<> acceptClient(const HostRule& target, bool& arrived);
    /// The one way for a request, whose target is a path by now.
    Task<bool> forward(const Origin& origin, HttpHead& request, Attempt& attempt);
    Task<Destination> verdictOnRequest(const Origin& origin, const Clearance& clearance, Attempt& attempt);
    /// True if it kept the connection of the request before.
    Task<bool> reach(const Destination& destination, Carrying carrying, Attempt& attempt);
    Task<bool> exchange(const HostRule& target, const HttpHead& request, bool reused, Attempt& attempt);

    const EgressRules& rules_;
    const ListenerConfig& config_;
    Admission admission_{rules_.gate};
    Connection client_;
    Upstream server_;
    /// Where all further requests go, once the connection is one to a host that is read.
    std::optional<Origin> readOrigin_;
};

} // namespace sandboxd::net
