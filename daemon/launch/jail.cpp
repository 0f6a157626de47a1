#include "daemon/launch/jail.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "common/sys/random.hpp"
#include "daemon/launch/confirm.hpp"
#include "daemon/loop/workers.hpp"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <csignal>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/vfs.h>

namespace sandboxd {
namespace {

constexpr auto preparationLimit = std::chrono::minutes(2);
constexpr auto refreshLimit = std::chrono::seconds(10);

void requireWhole(const jail::Message& message) {
    if (message.truncated) {
        throw SystemError(EMFILE, "receive the sandbox's descriptors");
    }
}

/// Only a mount on one of the host's own files can be lifted from there.
std::vector<SandboxPath> liftableMounts(const JailSpec& spec) {
    std::vector<SandboxPath> binds;
    std::vector<SandboxPath> found;
    for (const RootEntry& entry : spec.root) {
        const auto holdsIt = [&](const SandboxPath& outer) { return entry.inside.isWithin(outer); };
        const bool covers = entry.kind == EntryKind::Bind || (entry.kind == EntryKind::Mask && !entry.optional);
        if (covers && std::ranges::any_of(binds, holdsIt)) {
            found.push_back(entry.inside);
        }
        if (entry.kind == EntryKind::Bind) {
            binds.push_back(entry.inside);
        }
    }
    return found;
}

} // namespace

bool writesToDisk(const JailSpec& spec) {
    return std::ranges::any_of(spec.root, [](const RootEntry& entry) { return entry.onDisk || isKeptHome(entry); });
}

std::string newId() {
    return randomHex(12);
}

Jail::Jail(LaunchContext context, Blueprint blueprint, std::string description, std::shared_ptr<SystemRoot> systemRoot)
    : context_(context),
      blueprint_(std::move(blueprint)),
      description_(std::move(description)),
      systemRoot_(std::move(systemRoot)),
      refreshing_(context.loop) {}

Task<> Jail::prepare(std::string name, WorkspaceMount mount) {
    mount_ = std::move(mount);
    Task<> work = assemble(std::move(name));
    ready_ = co_await finishesWithin(preparationLimit, std::move(work));
    if (!ready_) {
        throw Error("the sandbox was not ready within two minutes", "check that no mounted file system hangs");
    }
}

Task<> Jail::useWorkspace(WorkspaceMount mount) {
    mount_.workspace = std::move(mount.workspace);
    mount_.lock = std::move(mount.lock);
    if (mount_.lock && !spawnerChannel_.send(jail::MessageType::Hold, 0, 0, {mount_.lock.get()})) {
        throw Error("the sandbox has ended");
    }
    for (const std::uint32_t overlay : mountedOverlays_) {
        const SandboxPath& inside = blueprint_.jail.root.at(overlay).inside;
        mount_.workspace->adopt(inside, duplicate(storage(inside)));
        co_await refresh(overlay);
    }
}

Task<> Jail::assemble(std::string name) {
    co_await startSpawner();
    if (systemRoot_) {
        // Before the cgroup is made: the spawner clones it in a second process, which would not be moved with it.
        co_await lendSystemRoot();
    }
    // The spawner builds the root meanwhile, and starts nothing before it is told to.
    if (const auto& planned = blueprint_.cgroup) {
        const cgroup::Limits limits{planned->memoryBytes, planned->tasks, planned->cpus};
        cgroup_ = co_await context_.cgroups.enclose(spawner_->pid(), name, description_, limits);
    }
    co_await collectRoot();
    co_await launch();
}

Task<> Jail::startSpawner() {
    complaints_ = memoryFile("");
    const Fd theirs = spawnerChannel_.open(context_.loop);
    const Fd spec = jail::writeDocument(blueprint_.jail);
    spawnerChannel_.send(jail::MessageType::Build, 0, systemRoot_ ? 1 : 0,
                         mount_.lock ? std::vector{spec.get(), mount_.lock.get()} : std::vector{spec.get()});
    auto spawn = [&] {
        spawner_.emplace(SpawnOptions{.command = {installation::helper("sandboxd-spawner")},
                                      .environment = std::vector<std::string>(),
                                      .descriptors = {-1, -1, complaints_.get(), theirs.get()},
                                      .newSession = true});
        if (blueprint_.filter) {
            filter_ = seccomp::filterFor(blueprint_.filter->syscalls, blueprint_.filter->hideGroups,
                                         {blueprint_.filter->heedsRenames, blueprint_.filter->heedsConnects});
        }
    };
    co_await context_.workers.run(spawn);
}

Task<> Jail::lendSystemRoot() {
    const std::shared_ptr<SystemRoot> root = std::move(systemRoot_);
    spawnerChannel_.send(jail::MessageType::SystemRoot, 0, 0,
                         root->mounts ? std::vector{root->mounts.get()} : std::vector<int>());
    jail::Message cloned = co_await nextReport();
    if (!root->mounts) {
        root->mounts = std::move(cloned.descriptors.at(0));
    }
}

Task<jail::Message> Jail::nextReport() {
    auto message = co_await spawnerChannel_.next();
    if (!message) {
        fail();
    }
    requireWhole(*message);
    co_return std::move(*message);
}

Task<> Jail::collectRoot() {
    while (true) {
        jail::Message message = co_await nextReport();
        if (message.type == jail::MessageType::Built) {
            co_return;
        }
        if (message.type == jail::MessageType::Uncapped) {
            uncapped_ = SystemError(message.value, "limit the number of namespaces that the sandbox may make").what();
            continue;
        }
        const RootEntry& entry = blueprint_.jail.root.at(message.subject);
        if (message.type == jail::MessageType::ViewSkipped) {
            notices_.push_back(entry.source + " is left empty: its file system cannot be shown through an overlay");
        } else if (message.type == jail::MessageType::Listening) {
            egress_ = std::move(message.descriptors.at(0));
        } else {
            storage_[entry.inside] = std::move(message.descriptors.at(0));
        }
        if (entry.kind == EntryKind::Overlay && mount_.workspace) {
            mount_.workspace->adopt(entry.inside, duplicate(storage(entry.inside)));
        }
        if (message.type == jail::MessageType::CopyWanted) {
            co_await fillWithCopy(entry);
        } else if (entry.kind == EntryKind::Overlay) {
            mountedOverlays_.push_back(message.subject);
        }
    }
}

Task<> Jail::fillWithCopy(const RootEntry& entry) {
    const Workers::StoppableJob copy = [&](const std::stop_token& stop) {
        mount_.workspace->fillWithCopy(entry.inside, stop);
    };
    if (mount_.workspace) {
        co_await context_.workers.runStoppable(copy);
    }
    notices_.push_back(entry.source + " was copied, since no overlay can be mounted on it; the copy counts "
                                      "towards filesystem.maxWorkspaceMb");
    spawnerChannel_.send(jail::MessageType::Copied);
}

Task<> Jail::launch() {
    AsyncChannel channel;
    {
        const Fd theirs = channel.open(context_.loop);
        std::vector descriptors{theirs.get()};
        if (cgroup_) {
            descriptors.push_back(cgroup_->workDirectory());
        }
        spawnerChannel_.send(jail::MessageType::Launch, 0, 0, descriptors);
    }
    const jail::InitSpec spec{blueprint_.confinement, filter_ ? filter_->observed : "", filter_ ? filter_->plain : ""};
    channel.send(jail::MessageType::Configure, 0, 0, {jail::writeDocument(spec).get()});

    auto ready = co_await channel.next();
    if (!ready || ready->type != jail::MessageType::Ready) {
        // Whoever failed may not have said why yet, but has once the spawner is gone.
        spawnerChannel_.send(jail::MessageType::Abandon);
        co_await spawnerChannel_.next();
        fail();
    }
    requireWhole(*ready);
    const pid_t pid = pidOf(ready->descriptors.at(0).get());
    confirmIsolation(pid, blueprint_.jail);
    if (cgroup_ && !cgroup_->holds(pid)) {
        throw Error("the sandbox is not in its cgroup", "see: sandboxctl doctor");
    }
    mountTable_ = openFile(fmt::format("/proc/{}/mountinfo", pid), O_RDONLY);
    if (const std::vector<SandboxPath> liftable = liftableMounts(blueprint_.jail); !liftable.empty()) {
        watchedTable_ = AsyncFd(context_.loop, openFile(procPath(mountTable_.get()), O_RDONLY));
        // The tables tell only of what is lifted from now on.
        confirmMounted(pid, liftable);
    }
    if (writesToDisk(blueprint_.jail) || !mountedOverlays_.empty()) {
        processes_ = openFile(fmt::format("/proc/{}/root/proc", pid), O_RDONLY | O_DIRECTORY);
    }
    setUpCpuUsec_ = counters().cpuUsageUsec.value_or(0);
    terminals_ = std::move(ready->descriptors.at(1));
    networkSocket_ = std::move(ready->descriptors.at(2));
    init_ = std::make_unique<InitLink>(context_.loop, std::move(channel), std::move(ready->descriptors.at(0)),
                                       networkSocket_.get());
    complaints_.reset();
}

void Jail::fail() const {
    const std::string text = boost::algorithm::trim_copy(readFile(procPath(complaints_.get())));
    throw Error(text.empty() ? "the sandbox's helpers ended before it was ready; see: sandboxctl doctor" : text);
}

Task<> Jail::dismantle() {
    ready_ = false;
    watchedTable_.close();
    if (init_) {
        co_await init_->close();
    } else if (spawner_) {
        spawner_->signal(SIGKILL); // it may be stuck in a mount
    }
    // Seeing the spawner leave by its channel needs no new descriptor, of which there may be none.
    spawnerChannel_.send(jail::MessageType::Abandon);
    for (bool open = spawner_.has_value(); open;) {
        const auto message = co_await spawnerChannel_.next();
        open = message.has_value();
    }
    spawnerChannel_.close();
    // The last holder of a mount pays for freeing it.
    auto held = std::make_optional(std::tuple(std::exchange(storage_, {}), std::move(mountTable_),
                                              std::move(terminals_), std::move(egress_), std::move(networkSocket_),
                                              std::move(processes_), std::move(mount_.workspace)));
    auto release = [&] {
        spawner_.reset();
        held.reset();
        mount_.lock.reset();
        mount_.spare.reset();
    };
    co_await context_.workers.run(release);
    if (const auto cgroup = std::move(cgroup_)) {
        co_await cgroup->remove();
    }
}

int Jail::storage(const SandboxPath& inside) const {
    const auto found = storage_.find(inside);
    if (found == storage_.end()) {
        throw Error("the sandbox has ended");
    }
    return found->second.get();
}

bool Jail::isScratchFull() const {
    const auto inMemory = std::ranges::find_if(blueprint_.jail.root, [this](const RootEntry& entry) {
        return entry.layer.empty() && storage_.contains(entry.inside);
    });
    struct statfs usage{};
    return inMemory != blueprint_.jail.root.end() && ::fstatfs(storage(inMemory->inside), &usage) == 0 &&
           (usage.f_bavail == 0 || usage.f_ffree == 0);
}

Task<std::optional<DiskUse>> Jail::measure() {
    spawnerChannel_.send(jail::MessageType::Measure, 0, 0, {processes_.get()});
    const auto answer = co_await spawnerChannel_.next();
    std::optional<DiskUse> use;
    if (answer && answer->value >= 0) {
        use = {std::uint64_t{answer->subject} << 20U, static_cast<std::uint64_t>(answer->value) << 20U};
    }
    co_return use;
}

Task<> Jail::refresh(std::uint32_t overlay, std::set<std::string> directories) {
    const AsyncMutex::Lock lock = co_await refreshing_.lock();
    if (!isAlive()) {
        co_return;
    }
    std::string list;
    for (const std::string& directory : directories) {
        list += directory + '\0';
    }
    Pipe done = makePipe();
    spawnerChannel_.send(jail::MessageType::Refresh, overlay, 0,
                         {processes_.get(), memoryFile(list).get(), done.write.get()});
    done.write.reset();
    AsyncFd closed(context_.loop, std::move(done.read));
    co_await finishesWithin(refreshLimit, closed.readable());
}

cgroup::Counters Jail::counters() const {
    cgroup::Counters counters = cgroup_ ? cgroup_->counters() : cgroup::Counters();
    for (auto* tasks : {&counters.tasks, &counters.tasksPeak}) {
        if (*tasks) {
            **tasks -= std::min(**tasks, helperTasks(blueprint_.jail.runtime));
        }
    }
    if (counters.cpuUsageUsec) {
        *counters.cpuUsageUsec -= std::min(*counters.cpuUsageUsec, setUpCpuUsec_);
    }
    return counters;
}

Task<> Jail::keepCovered() {
    while (watchedTable_) {
        co_await watchedTable_.hungUp();
        // Some programs delete a file before they write the new one, which changes no mount, so it is tried twice.
        spawnerChannel_.send(jail::MessageType::CoverAgain, 0, 0, {init_->pidfd()});
        co_await sleepFor(std::chrono::milliseconds(100));
        spawnerChannel_.send(jail::MessageType::CoverAgain, 0, 0, {init_->pidfd()});
    }
}

bool Jail::mountsChanged() {
    pollfd table{mountTable_.get(), POLLPRI, 0};
    mountsChanged_ = mountsChanged_ || ::poll(&table, 1, 0) > 0;
    return mountsChanged_;
}

} // namespace sandboxd
