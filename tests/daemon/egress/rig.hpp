#pragma once

#include "daemon/egress/egress.hpp"
#include "daemon/egress/uplink_settings.hpp"
#include "tests/daemon/egress/servers/server.hpp"
#include "tests/support/files.hpp"

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace sandboxd::test {

/// The daemon's loop on a thread of its own, so that a test can be a plain, blocking client.
class LoopThread {
public:
    LoopThread();
    ~LoopThread();

    /// Both wait for the end, and let an exception out.
    void await(const std::function<Task<>(Loop&)>& work);
    void call(const std::function<void(Loop&)>& work);

private:
    struct Running;
    std::unique_ptr<Running> running_;
};

Policy policyListing(const std::vector<std::string>& hosts, bool allowPrivate = false);

/// Every name is 127.0.0.1, and there is no company proxy.
net::UplinkSettings loopbackUplink();

struct Logged : evidence::NetworkEvent {
    std::string allowWith;
};

/// One sandbox's egress, with the socket and the proxy listener open.
class EgressRig {
public:
    explicit EgressRig(const Policy& policy, net::UplinkSettings settings = loopbackUplink());
    /// A second sandbox of the same daemon.
    EgressRig(const Policy& policy, const EgressRig& neighbour);
    ~EgressRig();

    [[nodiscard]] HostPath socketPath() const { return folder_ / "egress.sock"; }
    [[nodiscard]] std::uint16_t proxyPort() const { return proxyPort_; }
    std::uint16_t openHostPort(std::uint16_t port);
    std::uint16_t openCredential(const Credential& credential, const std::string& key);

    [[nodiscard]] Peer connect() const;
    /// Sends CONNECT, with `early` in the same write.
    [[nodiscard]] Peer ask(const std::string& target, const std::string& early = "") const;
    /// The same, and reads the 200.
    [[nodiscard]] Peer tunnel(const std::string& target, const std::string& early = "") const;

    /// Waits for that entry of the log.
    Logged event(std::size_t index);
    /// Gives the whole log.
    std::vector<Logged> stop();

private:
    void start(const Policy& policy);

    TempDir folder_;
    std::shared_ptr<LoopThread> loop_;
    std::shared_ptr<net::Uplink> uplink_;
    std::unique_ptr<net::Egress> egress_;
    std::uint16_t proxyPort_ = 0;
    std::mutex mutex_;
    std::condition_variable logged_;
    std::vector<Logged> log_;
};

/// The same bytes for the same size, with no short period.
std::string noise(std::size_t size);

} // namespace sandboxd::test
