#pragma once

#include "daemon/sandbox/lives.hpp"
#include "daemon/sandbox/run.hpp"
#include "daemon/service/service_log.hpp"
#include "daemon/service/store.hpp"

namespace sandboxd {

/// Supervises one service: its lives one after another, its health, its published port and its log.
/// Those who change it take turns, by `operations`.
class Service {
public:
    Service(const Facilities& facilities, Lives& lives, const ServiceStore& store, ServiceDefinition definition);

    [[nodiscard]] const ServiceDefinition& definition() const { return definition_; }
    [[nodiscard]] bool isUp() const { return supervisor_.size() != 0; }
    [[nodiscard]] rpc::ServiceInfo info() const;
    /// Its current life. Throws if it has none.
    [[nodiscard]] std::shared_ptr<Run> running() const;
    [[nodiscard]] ServiceLog& log() { return log_; }
    [[nodiscard]] Turns& operations() { return operations_; }

    /// For one that is not up. If its first life does not become healthy, it goes down again.
    Task<> bringUp(ServiceDefinition definition, Variables secrets);
    /// For one that was up when the daemon last ran. Nobody waits for it, so it keeps trying.
    void recover();
    /// Ends this life, or the wait for the next one. `secrets` are added to those that it has.
    void restart(const Variables& secrets = {});
    Task<> takeDown();
    /// For the daemon's own end: it comes back with the next daemon.
    Task<> suspend();

    /// Ends when it is healthy. Throws why it did not become so, with the end of its log.
    Task<> becomesHealthy();

private:
    enum class Wish : std::uint8_t { Run, Restart, Stop };

    void supervise(bool onProbation);
    Task<> superviseLives();
    Task<bool> hasItsSecrets();
    Task<> liveOnce();
    Task<> watchHealth(std::shared_ptr<Run> run);
    Task<bool> awaitFirstHealth(Run& run);
    Task<bool> waitToRestart(bool failed, Clock::duration lived);
    Task<Fd> dial();
    Task<> remember(bool up);
    void interrupt(Wish wish, std::string reason);
    void enter(rpc::ServiceState state, std::optional<std::string> detail = std::nullopt);
    void settle(std::optional<std::string> failure);

    const Facilities& facilities_;
    Lives& lives_;
    const ServiceStore& store_;
    ServiceDefinition definition_;
    /// Those that came from the caller. They are never stored.
    Variables secrets_;

    rpc::ServiceState state_ = rpc::ServiceState::Stopped;
    std::optional<std::string> detail_;
    Wish wish_ = Wish::Run;
    bool onProbation_ = false;
    std::uint64_t restarts_ = 0;
    unsigned shortLives_ = 0;
    std::shared_ptr<Run> run_;
    std::string lastWords_;
    std::optional<std::string> failure_;

    std::optional<net::Forwarder> forwarder_;
    ServiceLog log_;
    Turns operations_;
    /// The wish has changed.
    Latch nudged_;
    /// This life has been healthy.
    Latch serving_;
    /// Whoever brought it up or restarted it can be answered.
    Latch settled_;
    TaskGroup health_;
    TaskGroup supervisor_;
};

} // namespace sandboxd
