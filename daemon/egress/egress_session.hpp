#pragma once

#include "daemon/egress/attempt.hpp"
#include "daemon/egress/credential_route.hpp"
#include "daemon/egress/dialer.hpp"
#include "daemon/egress/gate.hpp"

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
    std::shared_ptr<Egress::Observer> observer;
};

/// What one listener is for. `Http` takes CONNECT as well.
struct ListenerConfig {
    evidence::EgressKind kind = evidence::EgressKind::Connect;
    std::uint16_t hostPort = 0;
    std::optional<CredentialRoute> credential;
};

/// One connection from a workload, from its first byte to its close.
class EgressSession
    : public boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
public:
    EgressSession(const EgressRules& rules, const ListenerConfig& config, Fd client);

    Task<> serve();
    /// Logs the attempt as one too many, and says so to the client.
    Task<> turnAway();
    /// The workload is gone: the session ends once all it had sent is delivered.
    void expectNoReader() const;
    /// Ends when the user denies what the connection leads to.
    Task<> revoked() { return admission_.revoked(); }

private:
    [[nodiscard]] std::string fixedTarget() const;
    Task<> serveHostPort();
    Task<> awaitRequest(bool& arrived);
    /// True if another request may follow.
    Task<bool> serveRequest();
    Task<> readRequest(HttpHead& request);
    Task<bool> route(HttpHead& request, Attempt& attempt);
    /// It may wait for the user's answer.
    Task<Destination> verdict(const HostRule& target, Attempt& attempt);
    Task<> tunnel(const HttpHead& request, Attempt& attempt);
    Task<bool> proxy(HttpHead& request, Attempt& attempt);
    Task<bool> addCredential(const CredentialRoute& credential, HttpHead& request, Attempt& attempt);
    /// True if it kept the connection of the request before.
    Task<bool> reach(const Destination& destination, Carrying carrying, Attempt& attempt);
    Task<bool> exchange(const HttpHead& request, bool reused, Attempt& attempt);

    const EgressRules& rules_;
    const ListenerConfig& config_;
    Admission admission_{rules_.gate};
    Connection client_;
    Upstream server_;
};

} // namespace sandboxd::net
