#include "daemon/host/host_probe.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "daemon/check/probe/attempt.hpp"
#include "daemon/helpers/landlock.hpp"
#include "daemon/host/diagnosis.hpp"
#include "daemon/host/trials.hpp"
#include "daemon/host_files/local_files.hpp"
#include "daemon/loop/workers.hpp"

#include <algorithm>
#include <linux/seccomp.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace sandboxd {
namespace {

constexpr auto retryAfter = std::chrono::minutes(1);

std::string versionOf(const HostPath& bubblewrap) {
    const Fd output = memoryFile("");
    Process(SpawnOptions{.command = {bubblewrap, "--version"}, .descriptors = {-1, output.get(), -1}}).wait();
    const std::string text = readFile(procPath(output.get()));
    return text.substr(0, text.find('\n'));
}

Finding findSeccomp() {
    std::uint32_t action = SECCOMP_RET_ERRNO;
    if (::syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) == 0) {
        return {.name = "seccomp", .works = true, .mechanism = "a seccomp filter"};
    }
    return {.name = "seccomp",
            .reason = "this kernel has no seccomp filters",
            .remedy = "boot a kernel with CONFIG_SECCOMP_FILTER"};
}

Finding findLandlock() {
    if (jail::canCloseAbstractSockets()) {
        return {.name = "landlock", .works = true, .mechanism = "closes the host's abstract sockets"};
    }
    return {.name = "landlock",
            .reason = "with network.mode unrestricted, the host's abstract sockets stay open",
            .remedy = "boot Linux 6.12 or later, with landlock in its lsm= list"};
}

bool hasFurtherGroups() {
    std::vector<gid_t> groups(static_cast<std::size_t>(::getgroups(0, nullptr)));
    checked(::getgroups(static_cast<int>(groups.size()), groups.data()), "read the daemon's groups");
    return std::ranges::any_of(groups, [](gid_t group) { return group != ::getegid(); });
}

bool hasNsdelegate() {
    return std::ranges::any_of(LocalFiles().mounts(), [](const MountEntry& mount) {
        return mount.type == "cgroup2" && mount.options.find("nsdelegate") != std::string::npos;
    });
}

bool restrictsUserNamespaces() {
    // The trial alone would miss Ubuntu's restriction in a daemon that a program with a profile has started.
    if (LocalFiles files; isUserNamespaceSysctlOn(files)) {
        return true;
    }
    try {
        Process trial({.command = {installation::helper("sandboxd-probe"), "userns"}});
        return trial.wait() != static_cast<int>(check::Reach::Succeeded);
    } catch (const Error&) {
        return true; // the runtimes' trials say what is wrong
    }
}

HostAbilities plainFacts() {
    rlimit openFiles{};
    checked(::getrlimit(RLIMIT_NOFILE, &openFiles), "read the limit on open files");
    return {.bubblewrap = findProgram("bwrap").value_or(""),
            .seccomp = findSeccomp(),
            .landlock = findLandlock(),
            .limitsOutOfReach = hasNsdelegate(),
            .restrictsUserNamespaces = restrictsUserNamespaces(),
            .realRoot = ::getuid() == 0,
            .furtherGroups = hasFurtherGroups(),
            .maxOpenFiles = openFiles.rlim_max};
}

} // namespace

HostProbe::HostProbe(LaunchContext context) : context_(context), probing_(context.loop) {
    probing_.spawn(probe());
}

Task<std::shared_ptr<const HostAbilities>> HostProbe::abilities(Clock::duration maxAge) {
    if (!known_ || Clock::now() - probed_ > maxAge) {
        if (probing_.size() == 0) {
            probing_.spawn(probe());
        }
        co_await probing_.join();
    }
    if (!known_) {
        throw Error("the host could not be probed", "the daemon's log says why");
    }
    // What failed may have been a passing fault, and a best-effort policy would never ask again.
    const bool lacking = !known_->memory.works || !known_->processes.works || !known_->cpu.works;
    if (lacking && probing_.size() == 0 && Clock::now() - probed_ > retryAfter) {
        probing_.spawn(probe());
    }
    co_return known_;
}

Task<Finding> HostProbe::tryRuntime(Runtime runtime, HostPath bubblewrap) {
    Jail jail(context_, trialBlueprint(runtime, bubblewrap), "trial");
    std::optional<std::string> failure;
    try {
        co_await jail.prepare(newId());
    } catch (const std::exception& error) {
        failure = error.what();
    }
    co_await jail.dismantle();
    auto judge = [&]() -> Finding {
        if (LocalFiles files; failure) {
            return diagnoseRuntime(runtime, *failure, files);
        }
        return {.name = nameOf(runtime),
                .works = true,
                .mechanism = runtime == Runtime::Bwrap    ? versionOf(bubblewrap)
                             : runtime == Runtime::Native ? "built in"
                                                          : "built in; partial"};
    };
    co_return co_await context_.workers.run(judge);
}

Task<> HostProbe::probe() {
    auto gather = plainFacts;
    HostAbilities found = co_await context_.workers.run(gather);
    found.native = co_await tryRuntime(Runtime::Native, {});
    found.bwrap = missingBubblewrap();
    if (!found.bubblewrap.empty()) {
        found.bwrap = co_await tryRuntime(Runtime::Bwrap, found.bubblewrap);
    }
    found.unshare = co_await tryRuntime(Runtime::Unshare, {});
    const cgroup::Support support = co_await context_.cgroups.probe();
    found.memory = support.memory;
    found.processes = support.processes;
    found.cpu = support.cpu;
    known_ = std::make_shared<const HostAbilities>(std::move(found));
    probed_ = Clock::now();
}

} // namespace sandboxd
