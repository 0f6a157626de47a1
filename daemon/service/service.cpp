#include "daemon/service/service.hpp"

#include "common/sys/error.hpp"
#include "common/sys/user_paths.hpp"
#include "common/text/text.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/service/health.hpp"

#include <algorithm>
#include <csignal>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd {
namespace {

constexpr std::size_t lastWordsBytes = 2048;

/// A life that was refused has not had its turn, whatever the manifest says.
bool deservesAnotherLife(Restart restart, const evidence::Record& life) {
    return life.verdict == evidence::Verdict::NotExecuted || restart == Restart::Always ||
           (restart == Restart::OnFailure && life.status != evidence::Status::Completed);
}

} // namespace

Service::Service(const DaemonContext& context, CommandRegistry& commands, const ServiceStore& store,
                 ServiceDefinition definition)
    : context_(context),
      commands_(commands),
      store_(store),
      definition_(std::move(definition)),
      status_(context.loop, context.events, definition_.manifest.id),
      port_(context.loop),
      log_(context.loop, context.workers, store.logFile(definition_.manifest.id),
           [this](const std::string& problem) {
               if (run_) {
                   run_->recorder()->tell(problem);
               }
           }),
      operations_(context.loop),
      nudged_(context.loop),
      health_(context.loop),
      supervisor_(context.loop) {}

Task<> Service::bringUp(ServiceDefinition definition, Variables secrets) {
    definition_ = std::move(definition);
    co_await remember(true);
    secrets_ = std::move(secrets);
    supervise(true);
}

void Service::recover() {
    supervise(false);
}

void Service::supervise(bool onProbation) {
    log_.open(policyFromText(definition_.policy, definition_.policyId).resources.outputBytes);
    onProbation_ = onProbation;
    wish_ = Wish::Run;
    restarts_ = 0;
    backOff_.forgive();
    secretsInUse_ = secrets_;
    status_.unsettle();
    status_.enter(ServiceState::Starting);
    supervisor_.spawn(superviseLives());
}

Task<> Service::superviseLives() {
    for (bool first = true; wish_ == Wish::Run || wish_ == Wish::Restart;) {
        wish_ = Wish::Run;
        waiting_ = false;
        nudged_.reset();
        status_.unsettle();
        const bool equipped = co_await hasItsSecrets();
        if (!equipped || wish_ != Wish::Run) {
            co_await nudged_.wait();
            continue;
        }
        restarts_ += std::exchange(first, false) ? 0 : 1;
        const Clock::time_point born = Clock::now();
        co_await liveOnce();
        if (wish_ == Wish::Run) {
            co_await decideWhatFollows(Clock::now() - born);
        }
    }
    co_await port_.release();
    co_await log_.close();
    run_.reset();
    secrets_.clear();
    secretsInUse_.clear();
    if (wish_ == Wish::Stop) {
        status_.enter(ServiceState::Stopped);
        status_.settle("it was taken down");
    }
}

Task<bool> Service::hasItsSecrets() {
    if (definition_.secrets.empty()) {
        co_return true;
    }
    Variables found;
    std::string problem;
    auto look = [&, given = secrets_] { found = jobOf(definition_, given).request.callerEnvironment; };
    try {
        co_await context_.workers.run(look);
    } catch (const Error& error) {
        problem = error.what();
    }
    std::vector<std::string> missing = definition_.secrets;
    std::erase_if(missing, [&](const std::string& name) { return found.contains(name); });
    secretsInUse_ = std::move(found);
    if (!missing.empty() && wish_ == Wish::Run) {
        if (problem.empty()) {
            problem = fmt::format("it needs {}: export that, or store it in {}/NAME (mode 0600)",
                                  fmt::join(missing, ", "), user_paths::secrets().native());
        }
        waiting_ = true;
        status_.enter(ServiceState::WaitingForSecrets,
                      fmt::format("{}, then run: sandboxctl service up {}", problem, definition_.manifest.id));
        status_.settle(status_.detail());
    }
    const bool equipped = missing.empty();
    co_return equipped;
}

Task<> Service::liveOnce() {
    JobSource source = [definition = definition_, secrets = secretsInUse_] { return jobOf(definition, secrets); };
    try {
        port_.claim(definition_.manifest);
    } catch (const Error& error) {
        // It is this life's refusal, so that it has a record like any other.
        source = [why = std::string(error.what())]() -> Job { throw Error(why); };
    }
    LogSink sink = [this](std::string_view text) {
        log_.append(text);
        keepNewest(logTail_, text, lastWordsBytes);
    };
    logTail_.clear();
    lifeWasHealthy_ = false;
    run_ = beginRun(context_, commands_, std::move(source),
                    {definition_.policyId, definition_.manifest.id, std::move(sink)});
    const bool started = co_await run_->started();
    if (started) {
        health_.spawn(watchHealth(context_.loop, *run_, [this](const auto& problem) { noteHealth(problem); }));
    }
    co_await run_->ended();
    co_await health_.stop();
    port_.holdConnections();
}

void Service::noteHealth(const std::optional<std::string>& problem) {
    if (wish_ != Wish::Run) {
        return;
    }
    onProbation_ = false;
    lifeWasHealthy_ = true;
    port_.forwardTo(run_);
    status_.enter(problem ? ServiceState::Unhealthy : ServiceState::Healthy, problem);
    status_.settle(problem ? std::optional(withLastWords(*problem)) : std::nullopt);
}

Task<> Service::decideWhatFollows(Clock::duration lived) {
    const RunResult& result = run_->result();
    const std::string reason =
        result.errors.empty() ? result.evidence.result.reason : fmt::format("{}", fmt::join(result.errors, "; "));
    const std::string failure = withLastWords(reason);
    if (!onProbation_ && deservesAnotherLife(definition_.manifest.restart, result.evidence)) {
        backOff_.noteLife(lived, lifeWasHealthy_);
        waiting_ = true;
        status_.enter(
            backOff_.isCrashLoop() ? ServiceState::CrashLoop : ServiceState::Restarting,
            fmt::format("{}; next try in {:.1f} s", reason, std::chrono::duration<double>(backOff_.wait()).count()));
        status_.settle(failure);
        co_await nudged_.waitFor(backOff_.wait());
        co_return;
    }
    const bool failed = onProbation_ || result.evidence.status != evidence::Status::Completed;
    // At a shutdown systemd may kill the scope before the daemon is told to stop. That must not keep it down.
    const bool staysWanted =
        !onProbation_ && result.evidence.status == evidence::Status::Failed && result.evidence.result.signal == SIGKILL;
    wish_ = Wish::Leave;
    status_.unsettle();
    try {
        co_await remember(staysWanted);
    } catch (const Error& error) {
        log::warn("{}", error.what());
    }
    // Whoever hears of the end finds the port free.
    co_await port_.release();
    status_.enter(failed ? ServiceState::Failed : ServiceState::Exited, reason);
    status_.settle(failure);
}

std::string Service::withLastWords(const std::string& reason) const {
    return logTail_.empty() ? reason : fmt::format("{}; its log ends:\n{}", reason, printableLines(logTail_));
}

Task<> Service::finishLeaving() {
    if (wish_ == Wish::Leave) {
        co_await supervisor_.join();
    }
}

bool Service::hasOtherSecrets(const Variables& secrets) const {
    return !std::ranges::includes(secretsInUse_, secrets);
}

void Service::interrupt(Wish wish, std::string reason) {
    wish_ = wish;
    waiting_ = false;
    nudged_.set();
    status_.unsettle();
    port_.holdConnections();
    if (run_) {
        run_->cancel(std::move(reason), stopGrace);
    }
}

void Service::restart(const Variables& secrets) {
    for (const auto& [name, value] : secrets) {
        secrets_[name] = secretsInUse_[name] = value;
    }
    backOff_.forgive();
    status_.enter(ServiceState::Restarting);
    interrupt(Wish::Restart, "restarted on request");
}

Task<> Service::takeDown() {
    std::exception_ptr unsaved;
    try {
        co_await remember(false);
    } catch (const Error&) {
        unsaved = std::current_exception(); // a full disk must not keep it running
    }
    co_await finishLeaving();
    if (isUp()) {
        status_.enter(ServiceState::Stopping);
        interrupt(Wish::Stop, "taken down on request");
        co_await supervisor_.join();
    }
    status_.enter(ServiceState::Stopped);
    if (unsaved) {
        std::rethrow_exception(unsaved);
    }
}

Task<> Service::suspend() {
    if (isUp() && wish_ != Wish::Leave) {
        interrupt(Wish::Stop, "the daemon is stopping");
    }
    return supervisor_.join();
}

Task<> Service::remember(bool up) {
    const StoredService stored{.up = up, .definition = definition_};
    auto save = [&] { store_.save(stored); };
    // On the one thread, so that the last word is the last written.
    co_await context_.ledgerThread.run(save);
}

std::shared_ptr<Command> Service::running() const {
    if (!run_ || !run_->isRunning()) {
        throw Error(fmt::format("service \"{}\" is not running ({})", definition_.manifest.id, nameOf(state())),
                    "start it with: sandboxctl service up " + definition_.manifest.id);
    }
    return run_;
}

ServiceInfo Service::info() const {
    const ServiceManifest& manifest = definition_.manifest;
    ServiceInfo info;
    info.id = manifest.id;
    info.state = state();
    info.detail = status_.detail();
    info.path = definition_.path;
    info.policy = definition_.policyId;
    info.runtime = definition_.runtime;
    info.port = manifest.port;
    info.restarts = restarts_;
    if (manifest.publish != Publish::None) {
        info.address = fmt::format("http://127.0.0.1:{}/", manifest.port.value_or(0));
    }
    if (run_ && run_->isRunning()) {
        const RunInfo life = run_->info();
        static_cast<Usage&>(info) = life;
        info.runId = life.runId;
        info.uptimeSeconds = life.uptimeSeconds;
        info.missingControls = life.missingControls;
    }
    return info;
}

} // namespace sandboxd
