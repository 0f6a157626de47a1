#include "daemon/plan/layout.hpp"
#include "daemon/plan/plan.hpp"
#include "daemon/seccomp/profiles.hpp"
#include "tests/daemon/plan/made_up_host.hpp"
#include "tests/support/catch.hpp"

#include <algorithm>
#include <functional>
#include <random>

namespace sandboxd::test {
namespace {

constexpr unsigned seeds = 1500;

const OwnPaths& ownPaths() {
    static const OwnPaths own{"/home/u",
                              "/usr/libexec/connect",
                              {"/home/u/.state/sandboxd", "/home/u/.config/sandboxd/secrets", "/run/user/7/bus",
                               "/run/user/7/sandboxd/control.sock", "/srv/state"},
                              {"/home/u/.config/sandboxd", "/home/u/.config/systemd", "/srv/policies"}};
    return own;
}

MadeUpHost furnishedHost() {
    MadeUpHost host;
    for (const auto* paths : {&ownPaths().unreachable, &ownPaths().unchangeable}) {
        for (const HostPath& path : *paths) {
            host.add(path);
        }
    }
    for (const char* directory : {"/usr/bin", "/etc", "/tmp", "/home/u/app", "/opt/root/bin", "/srv/data"}) {
        host.add(directory);
    }
    for (const char* device : {"/dev/null", "/dev/zero", "/dev/kvm"}) {
        host.add(device, FileKind::Device);
    }
    host.add(ownPaths().connectHelper, FileKind::Regular);
    return host;
}

/// Takes the engine's numbers as they are, so a seed gives the same case with every standard library.
class Dice {
public:
    explicit Dice(unsigned seed) : engine_(seed) {}

    bool oneIn(unsigned sides) { return engine_() % sides == 0; }
    std::uint64_t from(std::uint64_t least) { return least + (engine_() % 5000); }
    template <typename Value>
    Value pick(const std::vector<Value>& values) {
        return values.at(engine_() % values.size());
    }
    template <typename Value>
    std::vector<Value> some(std::vector<Value> values) {
        std::erase_if(values, [this](const Value&) { return oneIn(2); });
        return values;
    }

private:
    std::mt19937 engine_;
};

using Names = std::vector<std::string>;

SyscallPolicy generatedSyscalls(Dice& dice) {
    SyscallPolicy syscalls{dice.pick(enumValues<SyscallProfile>()), dice.some(Names{"umount2", "ptrace", "read"})};
    if (dice.oneIn(8)) {
        const auto denied = seccomp::rulesOf({}).names;
        syscalls.allow.assign(denied.begin(), denied.end());
    }
    syscalls.deny = dice.some(Names{"keyctl", "mount"});
    return syscalls;
}

Policy generatedPolicy(Dice& dice) {
    Policy policy{.id = "generated", .enforcement = {dice.pick(enumValues<Enforcement>())}};
    policy.filesystem.root = dice.pick(enumValues<RootKind>());
    policy.filesystem.rootPath = dice.pick(Names{"/opt/root", "/", "/srv"});
    policy.filesystem.project = dice.pick(enumValues<ProjectMode>());
    policy.filesystem.maxWorkspaceMb = dice.from(1);
    for (const char* inside : {"/a", "/b"}) {
        if (dice.oneIn(2)) {
            policy.filesystem.mounts.push_back(
                {dice.pick(Names{"~", "/", "/srv", "/srv/data", "/srv/state", "/srv/policies", "/run/user/7"}),
                 SandboxPath(inside), dice.pick(enumValues<MountMode>())});
        }
    }
    policy.network.mode = dice.pick(enumValues<NetworkMode>());
    policy.resources = {dice.from(16), dice.from(1), static_cast<double>(dice.from(1)) / 100, dice.from(1),
                        dice.from(1024)};
    for (auto* limit : {&policy.resources.timeoutSeconds, &policy.resources.outputBytes}) {
        if (dice.oneIn(4)) {
            limit->reset();
        }
    }
    policy.process.capabilities = dice.some(Names{"CHOWN", "NET_RAW"});
    policy.process.allowedEnvironment = dice.some(Names{"FIRST", "SECOND"});
    policy.syscalls = generatedSyscalls(dice);
    policy.devices.allow = dice.some(Names{"null", "zero", "kvm", "absent"});
    if (dice.oneIn(2)) {
        const std::set<Control> possible = possibleControls(policy);
        const auto required = dice.some(std::vector<Control>(possible.begin(), possible.end()));
        policy.enforcement.requiredControls.emplace(required.begin(), required.end());
    }
    return policy;
}

struct Planned {
    Job job;
    HostAbilities host;
    Plan plan;
};

Planned generated(unsigned seed) {
    Dice dice(seed);
    Planned made{.job = {.loaded = {generatedPolicy(dice)}}, .host = ableHost()};
    HostAbilities& host = made.host;
    for (Finding* ability : {&host.native, &host.bwrap, &host.unshare, &host.memory, &host.processes, &host.cpu,
                             &host.seccomp, &host.landlock}) {
        if (dice.oneIn(7)) {
            *ability = broken("ability");
        }
    }
    host.realRoot = dice.oneIn(5);
    RunRequest& request = made.job.request;
    request.command = {"true"};
    request.cwd = dice.pick(Names{"/home/u/app", "/home/u", "/srv"});
    request.runtime = dice.oneIn(4) ? Runtime::Unshare : dice.oneIn(2) ? Runtime::Bwrap : Runtime::Native;
    request.environment = dice.some(Names{"FIRST", "SECOND"});
    request.callerEnvironment = {{"FIRST", "caller's"}, {"SECOND", "caller's"}, {"THIRD", "caller's"}};
    MadeUpHost files = furnishedHost();
    made.plan = makePlan(made.job, host, ownPaths(), files);
    return made;
}

/// `property` says whether the case was one that it is about, and enough of them must be.
void forGeneratedPlans(const std::function<bool(const Planned&)>& property) {
    static const std::vector<Planned> cases = [] {
        std::vector<Planned> made;
        made.reserve(seeds);
        for (unsigned seed = 0; seed < seeds; ++seed) {
            made.push_back(generated(seed));
        }
        return made;
    }();
    unsigned relevant = 0;
    for (unsigned seed = 0; seed < seeds; ++seed) {
        CAPTURE(seed);
        relevant += property(cases[seed]) ? 1U : 0U;
    }
    CHECK(relevant > seeds / 20);
}

bool isListed(const Names& names, const std::string& name) {
    return std::ranges::count(names, name) != 0;
}

/// Judged from what the jail and the daemon are told to do, and not from what the plan says of itself.
bool isBacked(Control control, const Planned& made) {
    const Policy& policy = made.job.policy();
    const Blueprint& blueprint = made.plan.blueprint;
    const JailSpec& jail = blueprint.jail;
    const CgroupPlan cgroup = blueprint.cgroup.value_or(CgroupPlan());
    switch (control) {
    case Control::Filesystem:
        return jail.scratchBytes == policy.filesystem.maxWorkspaceMb << 20U &&
               std::ranges::none_of(jail.root, [&](const RootEntry& entry) {
                   return writesHost(entry) && policy.filesystem.project != ProjectMode::Writable &&
                          std::ranges::count(policy.filesystem.mounts, MountMode::Writable, &PolicyMount::mode) == 0;
               });
    case Control::Network:
        return jail.ownNetwork;
    case Control::Processes:
        return made.host.processes.works && cgroup.tasks == policy.resources.processes + helperTasks(jail.runtime);
    case Control::Memory:
        return made.host.memory.works && cgroup.memoryBytes == policy.resources.memoryMb << 20U;
    case Control::Cpu:
        return made.host.cpu.works && cgroup.cpus == policy.resources.cpu;
    case Control::Timeout:
        return made.plan.timeoutSeconds && made.plan.timeoutSeconds == policy.resources.timeoutSeconds;
    case Control::Capabilities:
        return jail.runtime != Runtime::Unshare && jail.capabilities == policy.process.capabilities;
    case Control::Syscalls:
        return made.host.seccomp.works && blueprint.filter && blueprint.filter->syscalls == policy.syscalls &&
               seccomp::rulesOf(policy.syscalls).deniesAnything();
    case Control::Devices:
        return std::ranges::all_of(jail.root, [&](const RootEntry& entry) {
            return entry.kind != EntryKind::Device || isListed(policy.devices.allow, HostPath(entry.source).filename());
        });
    case Control::Environment:
        return std::ranges::all_of(made.plan.process.environment, [&](const std::string& entry) {
            const std::string name = entry.substr(0, entry.find('='));
            return !entry.ends_with("caller's") ||
                   (isListed(policy.process.allowedEnvironment, name) && isListed(made.job.request.environment, name));
        });
    case Control::Output:
        return policy.resources.outputBytes.has_value();
    }
    return false;
}

/// The mounts through which the workload would come to the host's `path`.
std::vector<RootEntry> viewsOf(const HostPath& path, const Plan& plan) {
    const std::vector<RootEntry>& root = plan.blueprint.jail.root;
    std::vector<RootEntry> views;
    std::ranges::copy_if(root, std::back_inserter(views), [&](const RootEntry& mount) {
        if (!showsHost(mount) || !isWithin(path.native(), mount.source)) {
            return false;
        }
        const SandboxPath inside = mount.inside / pathBelow(path.native(), mount.source);
        return std::ranges::none_of(root, [&](const RootEntry& cover) {
            return cover.inside != mount.inside && cover.inside.isWithin(mount.inside) && inside.isWithin(cover.inside);
        });
    });
    return views;
}

bool says(const Names& lines, const std::string& part) {
    return std::ranges::any_of(lines, [&](const std::string& line) { return line.find(part) != std::string::npos; });
}

TEST_CASE("a control is effective exactly when the plan has a mechanism behind it") {
    forGeneratedPlans([](const Planned& made) {
        if (made.plan.refusal) {
            return false;
        }
        for (const Control control : enumValues<Control>()) {
            CAPTURE(nameOf(control));
            const ControlFate& fate = made.plan.fate(control);
            REQUIRE(fate.effective == isBacked(control, made));
            REQUIRE(fate.effective == fate.mechanism.has_value());
            REQUIRE(fate.effective != fate.reason.has_value());
        }
        return true;
    });
}

TEST_CASE("strict never starts with a required control missing") {
    forGeneratedPlans([](const Planned& made) {
        if (made.plan.refusal || made.job.policy().enforcement.mode != Enforcement::Strict) {
            return false;
        }
        for (const Control control : requiredControls(made.job.policy())) {
            CAPTURE(nameOf(control));
            REQUIRE(isBacked(control, made));
        }
        return true;
    });
}

TEST_CASE("best-effort names each required control that it starts without") {
    forGeneratedPlans([](const Planned& made) {
        bool lacking = false;
        for (const Control control : requiredControls(made.job.policy())) {
            if (!made.plan.refusal && !isBacked(control, made)) {
                lacking = true;
                REQUIRE(says(made.plan.notices, nameOf(control)));
            }
        }
        return lacking;
    });
}

TEST_CASE("nothing starts and nothing is effective when the runtime does not work") {
    forGeneratedPlans([](const Planned& made) {
        if (made.host.runtime(made.job.request.runtime).works) {
            return false;
        }
        REQUIRE(made.plan.refusal);
        REQUIRE(std::ranges::none_of(made.plan.controls, &ControlFate::effective));
        return true;
    });
}

TEST_CASE("no plan shows the daemon's own files, or lets its policies be written") {
    forGeneratedPlans([](const Planned& made) {
        if (made.plan.refusal) {
            return false;
        }
        for (const HostPath& path : ownPaths().unreachable) {
            CAPTURE(path.native());
            REQUIRE(viewsOf(path, made.plan).empty());
        }
        for (const HostPath& path : ownPaths().unchangeable) {
            CAPTURE(path.native());
            REQUIRE(std::ranges::none_of(viewsOf(path, made.plan), writesHost));
        }
        return std::ranges::count(made.plan.blueprint.jail.root, EntryKind::Mask, &RootEntry::kind) != 0;
    });
}

TEST_CASE("a plan says what is weaker than it looks") {
    forGeneratedPlans([](const Planned& made) {
        const Plan& plan = made.plan;
        if (plan.refusal) {
            return false;
        }
        const bool socketsOpen = !plan.blueprint.jail.ownNetwork && !plan.blueprint.confinement.closeAbstractSockets;
        const bool mayMount =
            !plan.blueprint.filter || !seccomp::rulesOf(plan.blueprint.filter->syscalls).denies("mount");
        REQUIRE(says(plan.notices, "abstract sockets are open") == socketsOpen);
        REQUIRE(says(plan.caveats, "runs as root") == made.host.realRoot);
        REQUIRE((!mayMount || says(plan.caveats, "beyond maxWorkspaceMb")));
        return true;
    });
}

} // namespace
} // namespace sandboxd::test
