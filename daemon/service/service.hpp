#pragma once

#include "daemon/report/output_log.hpp"
#include "daemon/run/run.hpp"
#include "daemon/service/back_off.hpp"
#include "daemon/service/published_port.hpp"
#include "daemon/service/service_status.hpp"
#include "daemon/service/store.hpp"

namespace sandboxd {

/// One service's lives, one after another.
/// Those who change it take turns, by `operations`.
class Service {
public:
    Service(const DaemonContext& context, CommandRegistry& commands, const ServiceStore& store,
            ServiceDefinition definition);

    [[nodiscard]] const ServiceDefinition& definition() const { return definition_; }
    [[nodiscard]] bool isUp() const { return supervisor_.size() != 0; }
    /// Up, but between lives: for its secrets, or for its back-off to pass.
    [[nodiscard]] bool isWaiting() const { return waiting_; }
    /// Whether any of these differs from the value that its life was given.
    [[nodiscard]] bool hasOtherSecrets(const Variables& secrets) const;
    [[nodiscard]] ServiceState state() const { return status_.state(); }
    [[nodiscard]] ServiceInfo info() const;
    /// Its current life. Throws if it has none.
    [[nodiscard]] std::shared_ptr<Command> running() const;
    [[nodiscard]] OutputLog& log() { return log_; }
    [[nodiscard]] AsyncMutex& operations() { return operations_; }

    /// One that has ended by itself is up until it has let go of its port. This waits for that.
    Task<> finishLeaving();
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
    Task<> becomesHealthy() { return status_.verdict(); }

private:
    /// It is told to stop; it leaves by itself.
    enum class Wish : std::uint8_t { Run, Restart, Stop, Leave };

    void supervise(bool onProbation);
    Task<> superviseLives();
    Task<bool> hasItsSecrets();
    Task<> liveOnce();
    void noteHealth(const std::optional<std::string>& problem);
    Task<> decideWhatFollows(Clock::duration lived);
    Task<> remember(bool up);
    void interrupt(Wish wish, std::string reason);
    [[nodiscard]] std::string withLastWords(const std::string& reason) const;

    const DaemonContext& context_;
    CommandRegistry& commands_;
    const ServiceStore& store_;
    ServiceDefinition definition_;
    /// Those that came from the caller. They are never stored.
    Variables secrets_;
    /// Those and the stored ones, as its newest life got them.
    Variables secretsInUse_;

    Wish wish_ = Wish::Run;
    /// No life has been healthy since it was brought up, and someone waits to hear.
    bool onProbation_ = false;
    bool lifeWasHealthy_ = false;
    bool waiting_ = false;
    std::uint64_t restarts_ = 0;
    BackOff backOff_;
    std::shared_ptr<Command> run_;
    std::string logTail_;

    ServiceStatus status_;
    PublishedPort port_;
    OutputLog log_;
    AsyncMutex operations_;
    /// The wish has changed.
    AsyncEvent nudged_;
    TaskGroup health_;
    TaskGroup supervisor_;
};

} // namespace sandboxd
