#include "daemon/named/named_sandbox.hpp"

#include "common/sys/error.hpp"
#include "common/sys/scope_exit.hpp"
#include "daemon/sandbox/process_list.hpp"

#include <algorithm>
#include <csignal>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxProcessesNamed = 10;
constexpr auto leavingCheck = std::chrono::milliseconds(20);

std::string describeEnded(std::vector<std::string> processes) {
    const std::size_t count = processes.size();
    if (count > maxProcessesNamed) {
        processes.resize(maxProcessesNamed);
        processes.push_back(fmt::format("and {} more", count - maxProcessesNamed));
    }
    return fmt::format("ended {} {}: {}", count, count == 1 ? "process" : "processes", fmt::join(processes, "; "));
}

} // namespace

NamedSandbox::NamedSandbox(const DaemonContext& context, CommandRegistry& commands, const DefinitionStore& store,
                           SandboxDefinition definition)
    : context_(context),
      commands_(commands),
      definition_(std::move(definition)),
      log_(context.loop, context.workers, store.logFile(definition_.name),
           [this](const std::string& problem) {
               if (recorder_) {
                   recorder_->tell(problem);
               }
           }),
      turns_(context.loop),
      interrupted_(context.loop),
      supervisor_(context.loop) {}

std::vector<std::shared_ptr<Command>> NamedSandbox::commands() const {
    std::vector<std::shared_ptr<Command>> found;
    std::ranges::copy_if(commands_.all(), std::back_inserter(found), [this](const auto& command) {
        return command->record().sandbox == name() && !command->hasEnded();
    });
    return found;
}

SandboxInfo NamedSandbox::info() const {
    const RunRequest& request = definition_.request;
    SandboxInfo info;
    info.name = name();
    info.policy = definition_.policyId;
    info.directory = request.caller.project ? request.caller.project : request.cwd;
    info.created = definition_.created;
    info.commands = commands().size();
    if (starting_) {
        info.state = SandboxState::Starting;
    } else if (sandbox_ && (stopReason_ || !sandbox_->isRunning())) {
        info.state = SandboxState::Stopping;
    } else if (sandbox_) {
        const cgroup::Counters counters = sandbox_->jail()->counters();
        static_cast<Usage&>(info) = {counters.memoryBytes, counters.tasks, counters.cpuUsageUsec};
        info.state = SandboxState::Running;
        info.runId = recorder_->record().runId;
        info.ports = recorder_->record().network.publishedPorts;
        info.uptimeSeconds =
            static_cast<std::uint64_t>(std::chrono::floor<std::chrono::seconds>(Clock::now() - since_).count());
    }
    return info;
}

Task<AsyncMutex::Lock> NamedSandbox::lock() {
    AsyncMutex::Lock turn = co_await turns_.lock();
    if (removed_) {
        throw Error(fmt::format("sandbox \"{}\" has been removed", name()));
    }
    co_return turn;
}

void NamedSandbox::interrupt(const std::string& reason) {
    interrupted_.set();
    for (const auto& command : commands()) {
        if (!command->isRunning()) {
            command->cancel(reason);
        }
    }
}

Task<std::shared_ptr<Sandbox>> NamedSandbox::running() {
    if (sandbox_ && !sandbox_->isRunning()) {
        co_await supervisor_.join();
    }
    co_return sandbox_;
}

Task<std::shared_ptr<Sandbox>> NamedSandbox::start(Task<PlannedJob> planning) {
    recorder_ = std::make_shared<Recorder>(context_);
    recorder_->record().sandbox = name();
    recorder_->record().policy.id = definition_.policyId;
    starting_ = true;
    stopReason_.reset();
    interrupted_.reset();
    Ending ending{.refusal = "its start was interrupted", .cancellation = "its start was interrupted"};
    co_await withCleanup(startInterruptibly(std::move(planning), ending), undoFailedStart(ending));
    if (ending.refusal) {
        throw Error(*ending.refusal);
    }
    co_return sandbox_;
}

Task<> NamedSandbox::startInterruptibly(Task<PlannedJob> planning, Ending& ending) {
    try {
        const bool finished = co_await finishesBefore(interrupted_.wait(), startOrThrow(std::move(planning)));
        if (finished) {
            ending = {};
            supervisor_.spawn(supervise());
        }
    } catch (const Error& error) {
        ending = {.refusal = error.what()};
    }
}

Task<> NamedSandbox::startOrThrow(Task<PlannedJob> planning) {
    PlannedJob planned = co_await std::move(planning);
    log_.open(planned.plan.policy.resources.outputBytes);
    sandbox_ = std::make_shared<Sandbox>(
        context_, std::move(planned), recorder_,
        SandboxOptions{.backgroundLog = [this](std::string_view text) { log_.append(text); }});
    co_await sandbox_->start();
    co_await recorder_->begin();
    since_ = Clock::now();
    recorder_->publish(
        {.type = EventType::Start, .message = fmt::format("sandbox {} under {}", name(), definition_.policyId)});
}

Task<> NamedSandbox::undoFailedStart(Ending& ending) {
    if (ending.refusal) {
        co_await windUp(ending);
    }
    starting_ = false;
}

Task<> NamedSandbox::supervise() {
    co_await sandbox_->ends();
    Ending ending;
    if (sandbox_->passedLimit()) {
        ending.limit = sandbox_->endReason();
    } else if (stopReason_) {
        ending.stop = stopReason_;
    } else {
        ending.cancellation = sandbox_->endReason().value_or("its init was killed");
    }
    if (!ending.stop) {
        log_.append(fmt::format("[sandboxd: {}]\n", ending.limit.value_or(ending.cancellation.value_or(""))));
    }
    recorder_->record().result.durationMs =
        static_cast<std::uint64_t>(std::chrono::round<std::chrono::milliseconds>(Clock::now() - since_).count());
    const std::vector<std::shared_ptr<Command>> inside = commands();
    for (const auto& command : inside) {
        if (command->sandbox() == sandbox_) {
            co_await command->ended();
        }
    }
    co_await windUp(ending);
}

Task<> NamedSandbox::windUp(Ending& ending) {
    if (sandbox_) {
        ending.failures = co_await sandbox_->stop();
    }
    co_await log_.close();
    RunResult result = co_await recorder_->conclude(ending);
    stopNotices_ = std::move(result.notices);
    stopNotices_.insert(stopNotices_.end(), ending.failures.begin(), ending.failures.end());
    if (const std::shared_ptr<Sandbox> sandbox = sandbox_) {
        const ScopeExit forget([this] { sandbox_.reset(); }); // even if that fails
        co_await sandbox->dismantle();
    }
    recorder_.reset();
}

Task<> NamedSandbox::awaitLeaving(const Sandbox& sandbox, Clock::time_point deadline) {
    for (bool left = true; left && Clock::now() < deadline;) {
        co_await sleepFor(leavingCheck);
        const std::vector<std::string> still = co_await listProcesses(context_.workers, sandbox);
        left = !still.empty();
    }
}

Task<> NamedSandbox::endProcesses(std::string reason, Clock::duration grace, std::vector<std::string>& notices) {
    const std::shared_ptr<Sandbox> sandbox = sandbox_;
    if (!sandbox) {
        co_return;
    }
    stopReason_ = reason;
    std::vector<std::string> processes = co_await listProcesses(context_.workers, *sandbox);
    const bool waits = !processes.empty() && grace > Clock::duration::zero() && sandbox->isRunning();
    for (const auto& command : commands()) {
        if (command->sandbox() == sandbox) {
            command->cancelSignalled(reason, grace);
        }
    }
    if (!processes.empty() && recorder_) {
        recorder_->record().notices.push_back(notices.emplace_back(describeEnded(std::move(processes))));
    }
    if (waits) {
        sandbox->jail()->init().signalAll(SIGTERM);
        co_await awaitLeaving(*sandbox, Clock::now() + grace);
    }
    sandbox->end(std::move(reason));
    co_await supervisor_.join();
    notices.insert(notices.end(), stopNotices_.begin(), stopNotices_.end());
}

Task<std::vector<std::string>> NamedSandbox::stop(std::string reason, Clock::duration grace) {
    std::vector<std::string> notices;
    co_await uncancellable(endProcesses(std::move(reason), grace, notices));
    co_return notices;
}

} // namespace sandboxd
