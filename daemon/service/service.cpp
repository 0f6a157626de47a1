#include "daemon/service/service.hpp"

#include "common/sys/error.hpp"
#include "common/sys/user_paths.hpp"
#include "common/text/text.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/net/sockets.hpp"
#include "daemon/sandbox/event_hub.hpp"
#include "daemon/service/health.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd {
namespace {

using namespace std::chrono_literals;
using rpc::ServiceState;

constexpr auto stopGrace = 5s;
constexpr auto healthyWithin = 60s;
constexpr auto healthInterval = 5s;
constexpr unsigned failuresUntilUnhealthy = 2;
constexpr unsigned failuresUntilRestart = 4;
/// How long a connection to the published port waits for the next life.
constexpr auto restartPatience = 15s;

constexpr auto firstBackOff = 100ms;
constexpr Clock::duration longestBackOff = 60s;
constexpr auto shortLife = 10s;
constexpr unsigned shortLivesUntilCrashLoop = 5;
constexpr std::size_t lastWordsBytes = 2048;

Fd claimPort(std::uint16_t port) {
    try {
        return net::listenOnHostLoopback(port);
    } catch (const SystemError& error) {
        throw Error(error.code() == EADDRINUSE ? fmt::format("port {} is in use by another program", port)
                                               : error.what(),
                    "stop that, or change the port in the service's manifest");
    }
}

} // namespace

Service::Service(const Facilities& facilities, Lives& lives, const ServiceStore& store, ServiceDefinition definition)
    : facilities_(facilities),
      lives_(lives),
      store_(store),
      definition_(std::move(definition)),
      log_(facilities.loop, facilities.quick, store.logFile(definition_.manifest.id)),
      operations_(facilities.loop),
      nudged_(facilities.loop),
      serving_(facilities.loop),
      settled_(facilities.loop),
      health_(facilities.loop),
      supervisor_(facilities.loop) {}

Task<> Service::bringUp(ServiceDefinition definition, Variables secrets) {
    definition_ = std::move(definition);
    secrets_ = std::move(secrets);
    co_await remember(true);
    supervise(true);
}

void Service::recover() {
    supervise(false);
}

void Service::supervise(bool onProbation) {
    onProbation_ = onProbation;
    wish_ = Wish::Run;
    restarts_ = shortLives_ = 0;
    settled_.reset();
    log_.open(policyFromText(definition_.policy, definition_.policyId).resources.outputBytes);
    enter(ServiceState::Starting);
    supervisor_.spawn(superviseLives());
}

Task<> Service::superviseLives() {
    while (wish_ != Wish::Stop) {
        wish_ = Wish::Run;
        nudged_.reset();
        const bool equipped = co_await hasItsSecrets();
        if (!equipped || wish_ != Wish::Run) {
            co_await nudged_.wait();
            continue;
        }
        const Clock::time_point born = Clock::now();
        co_await liveOnce();
        if (wish_ == Wish::Run) {
            const bool again = co_await waitToRestart(run_->result().evidence.status != evidence::Status::Completed,
                                                      Clock::now() - born);
            if (!again) {
                break;
            }
        }
        restarts_ += wish_ == Wish::Stop ? 0 : 1;
    }
    if (forwarder_) {
        co_await forwarder_->stop();
        forwarder_.reset();
    }
    co_await log_.close();
    run_.reset();
    secrets_.clear();
    if (wish_ == Wish::Stop) {
        enter(ServiceState::Stopped);
        failure_ = "it was taken down";
    }
    settle(failure_);
}

Task<bool> Service::hasItsSecrets() {
    std::vector<std::string> missing = definition_.secrets;
    std::string problem;
    auto look = [&, given = secrets_] {
        const Variables found = jobOf(definition_, given).request.callerEnvironment;
        std::erase_if(missing, [&](const std::string& name) { return found.contains(name); });
    };
    try {
        if (!missing.empty()) {
            co_await facilities_.quick.run(look);
        }
    } catch (const Error& error) {
        problem = std::string(error.what()) + "; ";
    }
    if (!missing.empty()) {
        enter(ServiceState::WaitingForSecrets,
              fmt::format("{}it needs {}: export that, or store it in {}/NAME (mode 0600), then run: sandboxctl "
                          "service up {}",
                          problem, fmt::join(missing, ", "), user_paths::secrets().native(), definition_.manifest.id));
        settle(detail_);
    }
    co_return missing.empty();
}

Task<> Service::liveOnce() {
    const ServiceManifest& manifest = definition_.manifest;
    // A port that cannot be had is this life's refusal, so that it has a record like any other.
    std::exception_ptr portFailure;
    try {
        if (manifest.publish != Publish::None && !forwarder_) {
            // A service that binds its port itself gets it back at once. Were it taken, a stranger would pass its
            // check.
            Fd listener = claimPort(manifest.port.value_or(0));
            if (manifest.publish == Publish::Proxy) {
                forwarder_.emplace(facilities_.loop, std::move(listener), [this] { return dial(); });
            }
        }
    } catch (const Error&) {
        portFailure = std::current_exception();
    }
    JobSource source = [definition = definition_, given = secrets_, portFailure] {
        if (portFailure) {
            std::rethrow_exception(portFailure);
        }
        return jobOf(definition, given);
    };
    LogSink sink = [this](std::string_view text) {
        log_.append(text);
        keepNewest(lastWords_, text, lastWordsBytes);
    };
    lastWords_.clear();
    run_ = std::make_shared<Run>(facilities_, std::move(source),
                                 RunOptions{definition_.policyId, manifest.id, std::move(sink)});
    lives_.begin(run_);
    const bool started = co_await run_->started();
    if (started) {
        health_.spawn(watchHealth(run_));
    }
    co_await run_->ended();
    co_await health_.stop();
    serving_.reset();
}

Task<bool> Service::waitToRestart(bool failed, Clock::duration lived) {
    const rpc::RunResult& result = run_->result();
    const std::string reason =
        result.errors.empty() ? result.evidence.result.reason : fmt::format("{}", fmt::join(result.errors, "; "));
    failure_ = lastWords_.empty() ? reason : fmt::format("{}; its log ends:\n{}", reason, printableLines(lastWords_));

    const Restart restart = definition_.manifest.restart;
    const bool neverRan = result.evidence.verdict == evidence::Verdict::NotExecuted;
    if (onProbation_ || !(neverRan || restart == Restart::Always || (restart == Restart::OnFailure && failed))) {
        enter(failed || onProbation_ ? ServiceState::Failed : ServiceState::Exited, reason);
        try {
            co_await remember(false);
        } catch (const Error& error) {
            log::warn("{}", error.what());
        }
        co_return wish_ == Wish::Restart;
    }
    settle(failure_);
    shortLives_ = lived < shortLife ? shortLives_ + 1 : 0;
    const auto backOff = std::min<Clock::duration>(firstBackOff * (1U << std::min(shortLives_, 16U)), longestBackOff);
    enter(shortLives_ >= shortLivesUntilCrashLoop ? ServiceState::CrashLoop : ServiceState::Restarting,
          fmt::format("{}; next try in {:.1f} s", reason, std::chrono::duration<double>(backOff).count()));
    co_await nudged_.waitFor(backOff);
    co_return true;
}

// Nothing announces that a server has begun to listen, so this asks: often at first, then less so.
Task<bool> Service::awaitFirstHealth(Run& run) {
    const Clock::time_point began = Clock::now();
    while (true) {
        const std::optional<std::string> problem = co_await checkHealth(facilities_.loop, run);
        const Clock::duration waited = Clock::now() - began;
        if (problem && waited > healthyWithin) {
            run.cancel(fmt::format("not healthy within {} s: {}", healthyWithin.count(), *problem), stopGrace);
        }
        if (!problem || waited > healthyWithin) {
            co_return !problem;
        }
        co_await sleepFor(std::clamp<Clock::duration>(waited / 4, 5ms, 250ms));
    }
}

Task<> Service::watchHealth(std::shared_ptr<Run> run) {
    const bool healthy = co_await awaitFirstHealth(*run);
    if (!healthy || wish_ != Wish::Run) {
        co_return;
    }
    onProbation_ = false;
    serving_.set();
    enter(ServiceState::Healthy);
    settle(std::nullopt);
    for (unsigned failures = 0;;) {
        co_await sleepFor(healthInterval);
        const std::optional<std::string> problem = co_await checkHealth(facilities_.loop, *run);
        failures = problem ? failures + 1 : 0;
        if (wish_ == Wish::Run && (failures == 0 || failures >= failuresUntilUnhealthy)) {
            enter(problem ? ServiceState::Unhealthy : ServiceState::Healthy, problem);
        }
        if (failures >= failuresUntilRestart && definition_.manifest.restart != Restart::No) {
            run->cancel("unhealthy: " + problem.value_or(""), stopGrace);
        }
    }
}

Task<Fd> Service::dial() {
    if (!serving_.isSet()) {
        co_await serving_.waitFor(restartPatience);
    }
    const std::shared_ptr<Run> run = running();
    co_return co_await run->dialService();
}

void Service::interrupt(Wish wish, std::string reason) {
    wish_ = wish;
    nudged_.set();
    serving_.reset();
    if (run_) {
        run_->cancel(std::move(reason), stopGrace);
    }
}

void Service::restart(const Variables& secrets) {
    for (const auto& [name, value] : secrets) {
        secrets_[name] = value;
    }
    shortLives_ = 0;
    settled_.reset();
    enter(ServiceState::Restarting);
    interrupt(Wish::Restart, "restarted on request");
}

Task<> Service::takeDown() {
    std::exception_ptr unsaved;
    try {
        co_await remember(false);
    } catch (const Error&) {
        unsaved = std::current_exception(); // a full disk must not keep it running
    }
    if (isUp()) {
        enter(ServiceState::Stopping);
        interrupt(Wish::Stop, "taken down on request");
        co_await supervisor_.join();
    }
    enter(ServiceState::Stopped);
    if (unsaved) {
        std::rethrow_exception(unsaved);
    }
}

Task<> Service::suspend() {
    interrupt(Wish::Stop, "the daemon is stopping");
    return supervisor_.join();
}

Task<> Service::remember(bool up) {
    const StoredService stored{.up = up, .definition = definition_};
    auto save = [&] { store_.save(stored); };
    // On the one thread, so that the last word is the last written.
    co_await facilities_.ledgerThread.run(save);
}

Task<> Service::becomesHealthy() {
    co_await settled_.wait();
    if (failure_) {
        throw Error(fmt::format("service \"{}\" did not come up: {}", definition_.manifest.id, *failure_));
    }
}

void Service::settle(std::optional<std::string> failure) {
    failure_ = std::move(failure);
    settled_.set();
}

void Service::enter(ServiceState state, std::optional<std::string> detail) {
    detail_ = std::move(detail);
    if (std::exchange(state_, state) != state) {
        const std::string message = detail_ ? nameOf(state) + ": " + *detail_ : nameOf(state);
        log::info("service {}: {}", definition_.manifest.id, message);
        facilities_.events.publish(
            {.type = rpc::EventType::Health, .service = definition_.manifest.id, .message = message, .state = state});
    }
}

std::shared_ptr<Run> Service::running() const {
    if (!run_ || !run_->isRunning()) {
        throw Error(fmt::format("service \"{}\" is not running ({})", definition_.manifest.id, nameOf(state_)),
                    "start it with: sandboxctl service up " + definition_.manifest.id);
    }
    return run_;
}

rpc::ServiceInfo Service::info() const {
    const ServiceManifest& manifest = definition_.manifest;
    rpc::ServiceInfo info;
    info.id = manifest.id;
    info.state = state_;
    info.detail = detail_;
    info.path = definition_.path;
    info.policy = definition_.policyId;
    info.runtime = definition_.runtime;
    info.port = manifest.port;
    info.restarts = restarts_;
    if (manifest.publish != Publish::None) {
        info.address = fmt::format("http://127.0.0.1:{}/", manifest.port.value_or(0));
    }
    if (run_ && run_->isRunning()) {
        const rpc::RunInfo life = run_->info();
        static_cast<rpc::Usage&>(info) = life;
        info.runId = life.runId;
        info.uptimeSeconds = life.uptimeSeconds;
        info.missingControls = life.missingControls;
    }
    return info;
}

} // namespace sandboxd
