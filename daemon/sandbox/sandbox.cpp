#include "daemon/sandbox/sandbox.hpp"

#include "common/sys/error.hpp"
#include "daemon/artifacts/artifacts.hpp"
#include "daemon/egress/transparent_network.hpp"
#include "daemon/launch/pool.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/overlay/directory_rename.hpp"
#include "daemon/sandbox/kept_homes.hpp"
#include "daemon/sandbox/socket_hints.hpp"
#include "daemon/sandbox/workspace_setup.hpp"
#include "daemon/seccomp/denials.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

namespace sandboxd {
namespace {

constexpr auto deathLimit = std::chrono::seconds(30);
constexpr auto loginCheck = std::chrono::seconds(1);
constexpr auto lastOutputLimit = std::chrono::seconds(1);
constexpr std::size_t maxBackgroundStreams = 256;

std::shared_ptr<const PlannedJob> withoutCallersEnvironment(PlannedJob planned) {
    planned.job.request.callerEnvironment.clear();
    return std::make_shared<const PlannedJob>(std::move(planned));
}

} // namespace

Sandbox::Sandbox(const DaemonContext& context, PlannedJob planned, std::shared_ptr<Recorder> recorder,
                 SandboxOptions options)
    : context_(context),
      planned_(withoutCallersEnvironment(std::move(planned))),
      recorder_(std::move(recorder)),
      options_(std::move(options)),
      collecting_(context.loop),
      ended_(context.loop),
      guards_(context.loop),
      backgroundOutput_(context.loop) {
    recorder_->adoptPlan(planned_->job, planned_->plan, *planned_->abilities);
}

Task<> Sandbox::start() {
    const Plan& plan = planned_->plan;
    if (planned_->job.request.workload) {
        co_await hashWorkload();
    }
    if (OutputCollector::needsPreparing(plan)) {
        co_await prepareCollector();
    }
    co_await acquireJail();
    guards_.spawn(jail_->keepCovered());
    if (login_) {
        co_await exchangeLogin();
        guards_.spawn(keepLoginShared());
    }
    for (const std::uint32_t overlay : jail_->mountedOverlays()) {
        HostEdits& edits = hostEdits_.emplace_back(context_, *jail_, overlay, workspace_);
        guards_.spawn(edits.follow(context_.hostWatcher, [this](std::string notice) {
            recorder_->record().notices.push_back(std::move(notice));
        }));
    }
    net::Egress::Observer observer = [this](const evidence::NetworkEvent& event, const std::string& allowWith) {
        forEachRecorder([&](Recorder& recorder) { recorder.noteEgress(event, allowWith); });
    };
    co_await network_.connect(context_, plan.network, jail_, std::move(observer));
    if (network_.gate() != nullptr) {
        beginAsking();
    }
    if (writesToDisk(jail_->blueprint().jail)) {
        co_await watchDisk();
    }
    started_ = true;
}

Task<> Sandbox::hashWorkload() {
    auto hash = [directory = planned_->job.request.workload.value_or("")] { return files::hashTree(directory); };
    try {
        std::string digest = co_await context_.workers.runAbandonable(hash);
        recorder_->record().integrity.workloadSha256 = std::move(digest);
    } catch (const Error& error) {
        recorder_->record().notices.push_back(
            fmt::format("workloadSha256 is of the command alone, and not of its files: {}", error.what()));
    }
}

Task<> Sandbox::prepareCollector() {
    auto prepare = [planned = planned_, state = context_.own.state] { return OutputCollector(planned->plan, state); };
    collector_ = co_await context_.workers.runAbandonable(prepare);
}

Task<WorkspaceMount> Sandbox::prepareStorage(JailSpec& spec) {
    const Plan& plan = planned_->plan;
    WorkspaceMount mount;
    const Workers::StoppableJob prepare = [&, runId = recorder_->record().runId](const std::stop_token& stop) {
        if (plan.keptHome) {
            keptHome_ = holdKeptHome(*plan.keptHome);
            if (plan.policy.filesystem.login) {
                login_.emplace(*plan.policy.filesystem.login, *plan.keptHome);
            }
        }
        if (needsWorkspace(plan)) {
            workspace_ = takeWorkspace(context_.changes, planned_->job.request, plan, runId,
                                       jail_ ? jail_->spareFolder() : nullptr, stop);
            mount = prepareMount(workspace_, plan, spec);
        }
    };
    if (plan.keptHome || needsWorkspace(plan)) {
        co_await context_.workers.runStoppable(prepare);
    }
    co_return mount;
}

/// A root that holds this sandbox's authority is of no use to the next.
bool Sandbox::canBePrepared() const {
    return options_.repeats && !planned_->job.request.continue_ && planned_->plan.network.readHosts.empty();
}

Task<> Sandbox::acquireJail() {
    const Job& job = planned_->job;
    const std::string what = job.service        ? "service " + job.service->id
                             : job.request.name ? "sandbox " + *job.request.name
                                                : "a command";
    const std::string description = fmt::format("sandboxd: {} under {}", what, job.policy().id);
    if (canBePrepared()) {
        jail_ = co_await context_.pool.take(planned_->plan.blueprint, description);
    }
    if (jail_ && needsWorkspace(planned_->plan)) {
        JailSpec unused = planned_->plan.blueprint.jail;
        WorkspaceMount mount = co_await prepareStorage(unused);
        co_await jail_->useWorkspace(std::move(mount));
    } else if (!jail_) {
        Blueprint blueprint = planned_->plan.blueprint;
        co_await network_.makeAuthority(context_, planned_->plan.network, blueprint.jail);
        WorkspaceMount mount = co_await prepareStorage(blueprint.jail);
        // A certificate authority is for one sandbox alone, so no other could use that /etc.
        jail_ = planned_->plan.network.readHosts.empty()
                    ? context_.pool.newJail(std::move(blueprint), description)
                    : std::make_shared<Jail>(context_, std::move(blueprint), description);
        co_await jail_->prepare(recorder_->record().runId, std::move(mount));
    }
    for (const std::string& notice : jail_->notices()) {
        recorder_->tell(notice);
    }
    if (jail_->uncapped()) {
        recorder_->record().notices.push_back(*jail_->uncapped());
    }
}

Task<> Sandbox::watchDisk() {
    diskWatch_.emplace(context_, *jail_, [this](std::string reason, const evidence::Violation& violation) {
        passedLimit_ = !endReason_;
        forEachRecorder([&](Recorder& recorder) { recorder.noteViolation(violation); });
        end(std::move(reason));
    });
    const RunRequest& request = planned_->job.request;
    return diskWatch_->start(request.name || request.continue_);
}

Task<> Sandbox::exchangeLogin() {
    auto exchange = [this] { return login_->exchange(); };
    const std::vector<std::string> notices = co_await context_.workers.run(exchange);
    for (const std::string& notice : notices) {
        recorder_->tell(notice);
    }
}

// A token that is refreshed in one home makes the old one useless in the others, so this cannot wait for the end.
Task<> Sandbox::keepLoginShared() {
    while (true) {
        co_await sleepFor(loginCheck);
        co_await exchangeLogin();
    }
}

Task<> Sandbox::releaseHome() {
    if (login_) {
        co_await exchangeLogin();
        auto withdraw = [this] {
            if (::flock(keptHome_.get(), LOCK_EX | LOCK_NB) == 0) {
                login_->withdraw();
            }
        };
        co_await context_.workers.run(withdraw);
    }
    login_.reset();
    if (keptHome_) {
        ::flock(keptHome_.get(), LOCK_UN); // a child that is being started may hold a copy of the descriptor
    }
    keptHome_.reset();
}

Task<> Sandbox::catchUpWithHost() {
    for (HostEdits& edits : hostEdits_) {
        if (isRunning()) {
            co_await edits.catchUp(planned_->job.request.name && observers_.empty());
        }
    }
}

Task<> Sandbox::beforeRename(seccomp::RenameCall call) {
    std::optional<std::string> problem;
    try {
        problem = co_await prepareRename(context_.workers, *jail_, call);
    } catch (const Error& error) {
        problem = fmt::format("a rename in the overlay may have failed with EXDEV: {}", error.what());
    }
    if (problem && !std::exchange(toldOfRename_, true)) {
        forEachRecorder([&](Recorder& recorder) { recorder.tell(recorder.redactor().redact(*problem)); });
    }
}

void Sandbox::end(std::string reason) {
    if (!endReason_) {
        endReason_ = std::move(reason);
    }
    if (jail_ && jail_->isAlive()) {
        jail_->init().kill();
    }
    ended_.set();
}

Task<> Sandbox::ends() {
    co_await finishesBefore(ended_.wait(), jail_->init().dies());
}

std::shared_ptr<JailedProcess> Sandbox::startProcess(const ProcessSpec& process, std::span<const Fd> streams) {
    if (!isRunning()) {
        throw Error("the sandbox has ended");
    }
    used_ = true;
    return jail_->init().start(process, streams);
}

void Sandbox::serveDenials(Fd listener, std::weak_ptr<Recorder> command) {
    if (!isRunning()) {
        return;
    }
    const auto count = [this, command = std::move(command)](std::string_view name) {
        recorder_->noteDeniedCall(name);
        if (const auto other = command.lock(); other && other != recorder_) {
            other->noteDeniedCall(name);
        }
    };
    seccomp::CallHooks hooks;
    if (!jail_->mountedOverlays().empty()) {
        hooks.beforeRename = [this](seccomp::RenameCall call) { return beforeRename(call); };
    }
    if (net::TransparentNetwork* const transparent = network_.transparent()) {
        transparent->expectHints();
        hooks.beforeSocketCall = [this, transparent](seccomp::SocketCall call) {
            return passOnSocketCall(context_.workers, *transparent, call);
        };
    }
    toldOfRename_ = false;
    guards_.spawn(seccomp::serveDenials(context_.loop, std::move(listener), *jail_->filter(),
                                        planned_->job.request.learn, count, hooks));
}

void Sandbox::observe(const std::shared_ptr<Recorder>& command) {
    observers_.push_back(command);
}

void Sandbox::stopObserving(const std::shared_ptr<Recorder>& command) {
    std::erase(observers_, command);
}

void Sandbox::forEachRecorder(const std::function<void(Recorder&)>& note) {
    note(*recorder_);
    for (const auto& observer : observers_) {
        note(*observer);
    }
}

void Sandbox::keepOutput(Fd stream) {
    if (!options_.backgroundLog || !isRunning()) {
        return;
    }
    if (backgroundOutput_.size() < maxBackgroundStreams) {
        backgroundOutput_.spawn(logOutput(AsyncFd(context_.loop, std::move(stream))));
    } else {
        options_.backgroundLog(
            fmt::format("[sandboxd: a stream was closed, since {} are kept already]\n", maxBackgroundStreams));
    }
}

Task<> Sandbox::logOutput(AsyncFd stream) {
    // All streams share it, since it is empty again before the loop turns.
    static std::array<char, 65536> buffer;
    evidence::RedactingStream redacting(recorder_->redactor());
    for (ssize_t count = 1; count > 0 || (count < 0 && errno == EAGAIN);) {
        co_await stream.readable();
        if (count = ::read(stream.get(), buffer.data(), buffer.size()); count > 0) {
            options_.backgroundLog(redacting.feed({buffer.data(), static_cast<std::size_t>(count)}));
        }
    }
    options_.backgroundLog(redacting.finish());
}

Task<> Sandbox::checkLimits() {
    if (diskWatch_ && isRunning()) {
        co_await diskWatch_->catchUp();
    }
}

Task<std::vector<std::string>> Sandbox::auditFor(Recorder& command) {
    const AsyncMutex::Lock lock = co_await collecting_.lock();
    OutputCollector::Findings findings;
    auto audit = [&] { collector_.audit(findings); };
    if (collector_.audits() && isRunning()) {
        co_await context_.workers.run(audit);
    }
    for (const std::string& notice : findings.notices) {
        command.tell(notice);
        recorder_->record().notices.push_back(notice);
    }
    co_return std::move(findings.failures);
}

Task<bool> Sandbox::killProcesses() {
    bool dead = true;
    const bool alive = jail_ && jail_->isAlive();
    end("the sandbox ended while this command ran");
    if (alive) {
        dead = co_await jail_->init().diesWithin(deathLimit);
    }
    if (diskWatch_) {
        co_await diskWatch_->stop();
    }
    co_await guards_.stop();
    co_await network_.stop();
    if (backgroundOutput_.size() != 0) {
        co_await finishesWithin(lastOutputLimit, backgroundOutput_.join());
        co_await backgroundOutput_.stop();
    }
    co_return dead;
}

void Sandbox::noteUsage() {
    const cgroup::Counters counters = jail_->counters();
    recorder_->record().limits.observed = {counters.memoryPeakBytes, counters.tasksPeak, counters.cpuUsageUsec,
                                           counters.oomKills};
    recorder_->noteLimitHits(planned_->plan.policy.resources, counters);
    if (jail_->mountsChanged()) {
        recorder_->tell(
            "a hidden or protected path was replaced on the host during the run. It was open to the workload until it "
            "was covered again, and stayed open in any mount namespace that the workload had made");
    }
}

Task<std::vector<std::string>> Sandbox::collect(bool dead) {
    const AsyncMutex::Lock lock = co_await collecting_.lock();
    const Plan& plan = planned_->plan;
    const bool hasArtifacts = used_ && dead && OutputCollector::hasArtifacts(plan, *jail_);
    OutputCollector::Findings findings;
    auto gather = [&] {
        collector_.audit(findings);
        if (hasArtifacts) {
            collector_.gatherArtifacts(plan, *jail_, findings);
        }
        if (workspace_) {
            OutputCollector::release(context_.changes, *std::exchange(workspace_, nullptr), findings);
        }
    };
    if (hasArtifacts || workspace_ || collector_.audits()) {
        co_await context_.workers.run(gather);
    }
    collector_ = {};
    evidence::Record& record = recorder_->record();
    record.artifacts = std::move(findings.artifacts);
    record.omitted.artifacts = findings.omittedArtifacts;
    record.changes = std::move(findings.changes);
    for (const std::string& notice : findings.notices) {
        recorder_->tell(notice);
    }
    if (!dead) {
        findings.failures.emplace_back("a killed process is stuck in the kernel, as on a file system that hangs, so "
                                       "no artifacts were collected, and it may still finish one write");
    }
    co_return std::move(findings.failures);
}

Task<std::vector<std::string>> Sandbox::stop() {
    std::vector<std::string> failures;
    bool dead = false;
    try {
        dead = co_await killProcesses();
        if (used_) {
            noteUsage();
        }
    } catch (const std::exception& error) {
        failures.emplace_back(error.what());
    }
    const std::vector<std::string> more = co_await collect(dead);
    failures.insert(failures.end(), more.begin(), more.end());
    co_await releaseHome();
    co_return failures;
}

void Sandbox::retire() {
    if (jail_) {
        if (canBePrepared() && used_) {
            context_.pool.replenish(planned_->plan.blueprint, *jail_,
                                    [planned = planned_, state = context_.own.state](JailSpec& spec) {
                                        return prepareSpareMount(state, planned->plan, spec);
                                    });
        }
        context_.pool.retire(jail_);
    }
}

Task<> Sandbox::dismantle() {
    if (jail_ && jail_->isAlive()) {
        retire();
    } else if (jail_) {
        co_await jail_->dismantle();
    }
}

} // namespace sandboxd
