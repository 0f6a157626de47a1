#include "daemon/named/sandbox_registry.hpp"

#include "common/sys/error.hpp"
#include "common/text/text.hpp"
#include "daemon/changes/change_store.hpp"
#include "daemon/definitions/names.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/workers.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

/// From SIGTERM to SIGKILL.
constexpr auto leavingGrace = std::chrono::seconds(3);
constexpr std::size_t maxNamedSandboxes = 1000;
constexpr const char* daemonIsStopping = "the daemon is stopping";

void requireNoCommand(const NamedSandbox& named, const std::string& otherwise = {}) {
    if (const auto commands = named.commands(); !commands.empty()) {
        throw Error(fmt::format("a command is running in sandbox \"{}\" ({})", named.name(), commands.front()->id()),
                    fmt::format("wait for it, or end it with: sandboxctl stop {}{}", named.name(), otherwise));
    }
}

Task<std::vector<std::string>> stopForItsFiles(NamedSandbox& named) {
    requireNoCommand(named);
    const bool wasUp = named.isUp();
    std::vector<std::string> notices = co_await named.stop("stopped so that its files could be read", leavingGrace);
    if (wasUp) {
        notices.insert(notices.begin(), fmt::format("stopped {}; the next exec starts it again", named.name()));
    }
    co_return notices;
}

Task<> stopInTurn(std::shared_ptr<NamedSandbox> named) {
    named->interrupt(daemonIsStopping);
    const AsyncMutex::Lock turn = co_await named->lock();
    co_await named->stop(daemonIsStopping, leavingGrace);
}

Task<> startInto(std::shared_ptr<Sandbox>& sandbox, NamedSandbox& named, Task<PlannedJob> planning) {
    sandbox = co_await named.start(std::move(planning));
}

Task<PlannedJob> alreadyPlanned(PlannedJob planned) {
    co_return planned;
}

void tellOpeningNotices(const Sandbox& sandbox, Recorder& command) {
    for (const std::string& notice : sandbox.recorder().openingNotices()) {
        command.tell(notice);
    }
}

} // namespace

SandboxRegistry::SandboxRegistry(const DaemonContext& context, CommandRegistry& commands, const DefinitionStore& store)
    : context_(context), commands_(commands), store_(store) {
    for (SandboxDefinition& definition : store_.load()) {
        try {
            add(std::move(definition));
        } catch (const Error& error) {
            log::warn("a sandbox is left out: {}", error.what());
        }
    }
}

void SandboxRegistry::requireFree(const std::string& name) const {
    if (stopping_) {
        throw Error(daemonIsStopping);
    }
    if (knows(name)) {
        throw Error(fmt::format("there is a sandbox \"{}\" already", name),
                    fmt::format("use it with: sandboxctl exec {0} -- CMD, or remove it with: sandboxctl rm {0}", name));
    }
    if (sandboxes_.size() >= maxNamedSandboxes) {
        throw Error(fmt::format("the limit of {} named sandboxes is reached", maxNamedSandboxes),
                    "remove one with: sandboxctl rm NAME");
    }
    context_.names.requireFree(name, SandboxNames::Holder::Sandbox);
}

std::shared_ptr<NamedSandbox> SandboxRegistry::add(SandboxDefinition definition) {
    const std::string name = definition.name;
    requireFree(name);
    context_.names.claim(name, SandboxNames::Holder::Sandbox);
    return sandboxes_[name] = std::make_shared<NamedSandbox>(context_, commands_, store_, std::move(definition));
}

void SandboxRegistry::forget(NamedSandbox& named) {
    named.markRemoved();
    commands_.forgetEndedIn(named.name());
    context_.names.release(named.name());
    sandboxes_.erase(named.name());
}

std::shared_ptr<NamedSandbox> SandboxRegistry::find(const std::string& name) const {
    const auto found = sandboxes_.find(name);
    if (found == sandboxes_.end()) {
        throw Error(fmt::format("there is no sandbox \"{}\"", name), "see: sandboxctl list");
    }
    return found->second;
}

std::vector<SandboxInfo> SandboxRegistry::list() const {
    std::vector<SandboxInfo> infos;
    infos.reserve(sandboxes_.size());
    for (const auto& [name, named] : sandboxes_) {
        infos.push_back(named->info());
    }
    return infos;
}

bool SandboxRegistry::anyUp() const {
    return std::ranges::any_of(sandboxes_, [](const auto& entry) { return entry.second->isUp(); });
}

Task<PlannedJob> SandboxRegistry::planAndStore(NamedSandbox& named, RunRequest request, bool& stored) {
    JobSource source = [catalog = context_.catalog, request = std::move(request)] {
        return firstJobOf(catalog, request);
    };
    PlannedJob planned = co_await planJob(context_, std::move(source));
    named.define(defineSandbox(planned));
    auto store = [&, definition = named.definition()] {
        if (!planned.plan.overlays.empty()) {
            context_.changes.requireRoom();
        }
        store_.add(definition);
        try {
            context_.changes.release(*context_.changes.createOnDisk(definition.name, true));
        } catch (const Error&) {
            store_.remove(definition.name);
            throw;
        }
        stored = true;
    };
    if (!planned.plan.refusal) {
        co_await context_.workers.run(store);
    }
    co_return planned;
}

Task<> SandboxRegistry::undoUnlessUp(NamedSandbox& named, const bool& stored) {
    if (!named.isUp() && stored) {
        co_await erase(named);
    } else if (!named.isUp()) {
        forget(named);
    }
}

Task<std::shared_ptr<Sandbox>> SandboxRegistry::createAndStart(RunRequest request) {
    request = sandboxRequest(std::move(request));
    const std::shared_ptr<NamedSandbox> named =
        add({.name = *request.name, .policyId = request.policy.value_or("default")});
    const AsyncMutex::Lock turn = co_await named->lock();
    bool stored = false;
    std::shared_ptr<Sandbox> sandbox;
    Task<> starting = startInto(sandbox, *named, planAndStore(*named, std::move(request), stored));
    co_await withCleanup(std::move(starting), undoUnlessUp(*named, stored));
    co_return sandbox;
}

Task<SandboxResult> SandboxRegistry::create(RunRequest request) {
    if (!request.command.empty()) {
        throw Error("a sandbox is created with no command", "call run with a name, or exec afterwards");
    }
    const std::string name = request.name.value_or("");
    const std::shared_ptr<Sandbox> sandbox = co_await createAndStart(std::move(request));
    co_return SandboxResult{find(name)->info(), sandbox->recorder().openingNotices()};
}

Task<> SandboxRegistry::redefine(NamedSandbox& named, const SandboxDefinition& definition) {
    auto store = [&] { store_.replace(definition); };
    co_await context_.workers.run(store);
    named.define(definition);
}

Task<SandboxResult> SandboxRegistry::define(RunRequest request) {
    if (!request.command.empty() || !knows(request.name.value_or(""))) {
        co_return co_await create(std::move(request));
    }
    const std::shared_ptr<NamedSandbox> named = find(*request.name);
    const AsyncMutex::Lock turn = co_await named->lock();
    JobSource source = [catalog = context_.catalog, asked = sandboxRequest(std::move(request))] {
        return firstJobOf(catalog, asked);
    };
    PlannedJob planned = co_await planJob(context_, std::move(source));
    if (planned.plan.refusal || stopping_) {
        throw Error(planned.plan.refusal.value_or(daemonIsStopping));
    }
    SandboxDefinition next = defineSandbox(planned);
    next.created = named->definition().created;
    requireSameFiles(named->definition(), next);

    SandboxResult result;
    if (named->commands().empty() || !grantsTheSame(named->definition(), next)) {
        requireNoCommand(*named, "; until then it keeps the options that it was started with");
        result.notices = co_await named->stop("stopped to be started anew", leavingGrace);
        // Stored first, so that a restart of the daemon cannot bring the old policy back.
        const SandboxDefinition previous = named->definition();
        co_await redefine(*named, next);
        std::exception_ptr failure;
        try {
            const std::shared_ptr<Sandbox> sandbox = co_await named->start(alreadyPlanned(std::move(planned)));
            std::ranges::copy(sandbox->recorder().openingNotices(), std::back_inserter(result.notices));
        } catch (const Error&) {
            failure = std::current_exception();
        }
        if (failure) {
            co_await redefine(*named, previous);
            std::rethrow_exception(failure);
        }
    }
    result.sandbox = named->info();
    co_return result;
}

Task<std::shared_ptr<Sandbox>> SandboxRegistry::enterNew(RunRequest request, Recorder& command) {
    std::shared_ptr<Sandbox> sandbox = co_await createAndStart(std::move(request));
    tellOpeningNotices(*sandbox, command);
    co_return sandbox;
}

std::shared_ptr<Command> SandboxRegistry::beginInNew(RunRequest request) {
    // The sandbox has the rest, for this command and for every later one.
    CommandRequest command = request;
    command.environment.clear();
    command.workdir.reset();
    ExecOptions options{.name = request.name, .policy = request.policy.value_or("default")};
    options.sandbox = [this, request = std::move(request)](Recorder& recorder) {
        if (request.command.empty()) {
            throw Error("there is no command to run", "give one after --, or use: sandboxctl create");
        }
        return enterNew(request, recorder);
    };
    return beginExec(context_, commands_, std::move(command), std::move(options));
}

Task<std::shared_ptr<Sandbox>> SandboxRegistry::enter(std::shared_ptr<NamedSandbox> named, CommandRequest request,
                                                      Recorder& command) {
    const AsyncMutex::Lock turn = co_await named->lock();
    std::shared_ptr<Sandbox> sandbox = co_await named->running();
    if (stopping_) {
        throw Error(daemonIsStopping);
    }
    if (!sandbox) {
        JobSource source = [definition = named->definition(), request] { return jobOf(definition, request); };
        sandbox = co_await named->start(planJob(context_, std::move(source)));
        tellOpeningNotices(*sandbox, command);
    }
    co_return sandbox;
}

std::shared_ptr<Command> SandboxRegistry::beginIn(const std::string& name, CommandRequest request,
                                                  std::vector<std::string> fileOperation) {
    const std::shared_ptr<NamedSandbox> named = find(name);
    if (const auto limit = named->definition().request.timeoutSeconds) {
        request.timeoutSeconds = std::min(request.timeoutSeconds.value_or(*limit), *limit);
    }
    ExecOptions options{.sandbox = [this, named, request](Recorder& command) { return enter(named, request, command); },
                        .name = name,
                        .policy = named->definition().policyId,
                        .fileOperation = std::move(fileOperation)};
    return beginExec(context_, commands_, std::move(request), std::move(options));
}

Task<SandboxResult> SandboxRegistry::stop(std::string name, bool grace) {
    const std::shared_ptr<NamedSandbox> named = find(name);
    const std::string reason = grace ? "stopped on request" : "killed on request";
    const Clock::duration patience = grace ? leavingGrace : Clock::duration::zero();
    named->interrupt(reason);
    const AsyncMutex::Lock turn = co_await named->lock();
    std::vector<std::string> notices = co_await named->stop(reason, patience);
    co_return SandboxResult{named->info(), std::move(notices)};
}

Task<SandboxResult> SandboxRegistry::stopIfIdle(std::string name) {
    const std::shared_ptr<NamedSandbox> named = find(name);
    const AsyncMutex::Lock turn = co_await named->lock();
    SandboxResult result;
    if (named->commands().empty()) {
        result.notices = co_await named->stop("stopped on request", leavingGrace);
    }
    result.sandbox = named->info();
    co_return result;
}

Task<std::vector<std::string>> SandboxRegistry::bringToRest(std::string name) {
    const std::shared_ptr<NamedSandbox> named = find(name);
    requireNoCommand(*named);
    const AsyncMutex::Lock turn = co_await named->lock();
    co_return co_await stopForItsFiles(*named);
}

Task<SandboxResult> SandboxRegistry::fork(std::string name, std::string newName) {
    requireSandboxName(newName);
    const std::shared_ptr<NamedSandbox> source = find(name);
    requireNoCommand(*source);
    const AsyncMutex::Lock sourceTurn = co_await source->lock();

    SandboxDefinition definition = source->definition();
    RunRequest& request = definition.request;
    const bool sharesHost = request.out || !request.publish.empty() || !request.publishAs.empty();
    definition.name = newName;
    definition.created = timestampOf();
    request.out.reset();
    request.publish.clear();
    request.publishAs.clear();
    const std::shared_ptr<NamedSandbox> copy = add(definition);
    const AsyncMutex::Lock turn = co_await copy->lock();

    const Workers::StoppableJob store = [&](const std::stop_token& stop) {
        store_.add(definition);
        try {
            context_.changes.fork(name, newName, stop);
        } catch (...) {
            store_.remove(newName);
            throw;
        }
    };
    SandboxResult result;
    try {
        result.notices = co_await stopForItsFiles(*source);
        co_await context_.workers.runStoppable(store);
    } catch (...) {
        forget(*copy);
        throw;
    }
    if (sharesHost) {
        result.notices.push_back(fmt::format("{} has no --publish and no --out: those stay with {}", newName, name));
    }
    result.sandbox = copy->info();
    co_return result;
}

Task<> SandboxRegistry::requireNothingPending(const std::string& name) {
    auto count = [&] { return context_.changes.pendingFiles(name); };
    if (const std::uint64_t files = co_await context_.workers.run(count); files != 0) {
        throw Error(
            fmt::format("sandbox \"{}\" has {} pending {}", name, files, files == 1 ? "change" : "changes"),
            fmt::format("see: sandboxctl changes diff {}, then apply or discard; or add --force to lose them", name));
    }
}

Task<SandboxResult> SandboxRegistry::remove(std::string name, bool force) {
    const std::shared_ptr<NamedSandbox> named = find(name);
    const std::string reason = "removed on request";
    if (force) {
        named->interrupt(reason);
    } else {
        requireNoCommand(*named, "; or add --force");
    }
    const AsyncMutex::Lock turn = co_await named->lock();
    // Before, so that a refusal stops nothing, and again for what a background process wrote meanwhile.
    if (!force && named->isUp()) {
        co_await requireNothingPending(name);
    }
    SandboxResult result;
    result.notices = co_await named->stop(reason, force ? Clock::duration::zero() : leavingGrace);
    if (!force) {
        co_await requireNothingPending(name);
    }
    co_await erase(*named);
    result.sandbox = named->info();
    co_return result;
}

// The definition goes last, so that `rm` can finish what a crash cut short.
Task<> SandboxRegistry::erase(NamedSandbox& named) {
    auto erase = [&] {
        context_.changes.remove(named.name());
        named.log().erase();
        store_.remove(named.name());
    };
    co_await context_.workers.run(erase);
    forget(named);
}

Task<> SandboxRegistry::stopAll() {
    stopping_ = true;
    TaskGroup stops(context_.loop);
    for (const auto& [name, named] : sandboxes_) {
        stops.spawn(stopInTurn(named));
    }
    co_await stops.join();
}

} // namespace sandboxd
