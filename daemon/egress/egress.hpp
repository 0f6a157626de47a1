#pragma once

#include "common/evidence/record.hpp"
#include "common/policy/policy.hpp"
#include "common/sys/fd.hpp"
#include "common/text/secret.hpp"
#include "daemon/loop/task.hpp"
#include "daemon/plan/network_plan.hpp"

#include <functional>
#include <memory>
#include <string>

namespace sandboxd::net {

class Dialer;
class Gate;
class TlsAuthority;
class TransparentNetwork;
struct TransparentSockets;
struct UplinkSettings;

/// The daemon's way out, which all sandboxes share: name resolution, TLS settings and the company proxy.
class Uplink {
public:
    /// Reads HTTPS_PROXY, HTTP_PROXY and NO_PROXY from the daemon's environment.
    explicit Uplink(Loop& loop);
    Uplink(Loop& loop, UplinkSettings settings);
    ~Uplink();

    Dialer& dialer() { return *dialer_; }

private:
    std::unique_ptr<Dialer> dialer_;
};

/// Every way out of one sandbox, under one list and one log. Each listener is on the sandbox's side.
class Egress {
public:
    /// Told of each attempt once, when it has ended. A refused one comes with the policy change that would allow
    /// it, in one line, or with nothing if none would. The line is a policy's own syntax: `network: {hosts: ["a:1"]}`.
    using Observer = std::function<void(const evidence::NetworkEvent& event, const std::string& allowWith)>;

    /// A plan with `readHosts` needs the `authority` that its sandbox trusts.
    Egress(Loop& loop, Uplink& uplink, const NetworkPlan& plan, Observer observer,
           std::shared_ptr<TlsAuthority> authority = nullptr);
    ~Egress();

    Gate& gate() { return *gate_; }

    /// The egress socket: CONNECT only.
    void serveConnect(Fd listener);
    /// The `proxyEnv` listener: CONNECT, and plain http:// requests.
    void serveProxy(Fd listener);
    /// `network.transparent`. The result lives as long as this does.
    TransparentNetwork& serveTransparent(TransparentSockets sockets);
    void serveHostPort(Fd listener, std::uint16_t port);
    /// Each connection is one to `target`.
    void serveTarget(Fd listener, const HostRule& target);
    /// The workload's URL is "http://127.0.0.1:PORT" and the credential's own path. Throws Error for a key that
    /// no header can hold.
    void serveCredential(Fd listener, const Credential& credential, const Secret& key);

    /// For when the workload is gone. Delivers what it had already sent, briefly, then closes all and reports the
    /// attempts that were still open. Await it before destruction.
    Task<> stop();

private:
    struct State;
    std::unique_ptr<Gate> gate_;
    std::unique_ptr<State> state_;
};

} // namespace sandboxd::net
