// Which controls take effect, and by what.

#include "daemon/plan/plan_builder.hpp"
#include "daemon/seccomp/profiles.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

Finding byMechanism(std::string mechanism) {
    return {.works = true, .mechanism = std::move(mechanism)};
}

Finding lackedByUnshare(const char* what) {
    return {.reason = fmt::format("the unshare runtime {}", what), .remedy = "leave out --runtime unshare"};
}

Finding byController(const PlanBuilder& builder, const Finding& controller, const std::string& setting) {
    if (!controller.works) {
        return controller;
    }
    if (builder.mayMount() && !builder.abilities.limitsOutOfReach) {
        return {.reason = "a workload that may mount could raise its own limits, since cgroup2 lacks nsdelegate here",
                .remedy = "sudo mount -o remount,nsdelegate /sys/fs/cgroup"};
    }
    return byMechanism(fmt::format("{} ({})", setting, controller.mechanism.value_or("cgroup v2")));
}

const char* whyNotAsked(Control control) {
    switch (control) {
    case Control::Network:
        return "the policy gives it the host's network";
    case Control::Syscalls:
        return "the policy filters nothing";
    default:
        return "the policy leaves it unlimited";
    }
}

Finding mechanismOf(Control control, const PlanBuilder& builder) {
    const ResourcePolicy& resources = builder.policy.resources;
    const bool unshared = builder.job.request.runtime == Runtime::Unshare;
    switch (control) {
    case Control::Filesystem:
        return byMechanism(fmt::format("mount namespace with the {} root", nameOf(builder.policy.filesystem.root)));
    case Control::Network:
        return byMechanism(builder.policy.network.mode == NetworkMode::Allowlist && !unshared
                               ? "network namespace, and the egress proxy"
                               : "network namespace");
    case Control::Processes:
        return byController(builder, builder.abilities.processes, fmt::format("{} tasks", resources.processes));
    case Control::Memory:
        return byController(builder, builder.abilities.memory, fmt::format("{} MB", resources.memoryMb));
    case Control::Cpu:
        return byController(builder, builder.abilities.cpu, fmt::format("{} cores", resources.cpu));
    case Control::Timeout:
        return byMechanism(timeoutMechanism);
    case Control::Capabilities:
        return unshared ? lackedByUnshare("runs as a mapped root with every capability")
                        : byMechanism("user namespace, capabilities dropped, no_new_privs");
    case Control::Syscalls:
        if (!seccomp::rulesOf(builder.policy.syscalls).deniesAnything()) {
            return {.reason = "syscalls.allow lifts all that the profile denies",
                    .remedy = "set syscalls.profile to none"};
        }
        if (builder.job.request.learn) {
            return {.reason = "`policy learn` lets denied calls through", .remedy = "run it under the learned policy"};
        }
        return unshared ? lackedByUnshare("has no filter") : builder.abilities.seccomp;
    case Control::Devices:
        return byMechanism("a /dev of the listed nodes, and nodev elsewhere");
    case Control::Environment:
        return byMechanism("built from nothing by the init");
    case Control::Output:
        return byMechanism(builder.job.service ? "a log of bounded size" : "the daemon's pipes, cut at the cap");
    }
    return {};
}

void decideFates(const PlanBuilder& builder) {
    const std::set<Control> possible = possibleControls(builder.policy);
    const std::set<Control> required = requiredControls(builder.policy);
    const Finding& runtime = builder.abilities.runtime(builder.job.request.runtime);
    for (const Control control : enumValues<Control>()) {
        Finding finding{.reason = whyNotAsked(control)};
        if (control == Control::Timeout ? builder.plan.timeoutSeconds.has_value() : possible.contains(control)) {
            finding = runtime.works ? mechanismOf(control, builder) : runtime;
        }
        ControlFate fate{.control = control, .required = required.contains(control), .effective = finding.works};
        if (finding.works) {
            fate.mechanism = finding.mechanism;
        } else {
            fate.reason = finding.reason;
            fate.remedy = finding.remedy;
        }
        builder.plan.controls.push_back(std::move(fate));
    }
}

void planCgroup(const PlanBuilder& builder) {
    const ResourcePolicy& resources = builder.policy.resources;
    CgroupPlan cgroup;
    if (builder.plan.fate(Control::Memory).effective) {
        cgroup.memoryBytes = resources.memoryMb << 20U;
    }
    if (builder.plan.fate(Control::Processes).effective) {
        cgroup.tasks = resources.processes + helperTasks(builder.job.request.runtime);
    }
    if (builder.plan.fate(Control::Cpu).effective) {
        cgroup.cpus = resources.cpu;
    }
    if (cgroup != CgroupPlan()) {
        builder.plan.blueprint.cgroup = cgroup;
    }
}

void warnOfIdleAllows(const PlanBuilder& builder) {
    const SyscallPolicy& syscalls = builder.policy.syscalls;
    if (syscalls.allow.empty() || syscalls.profile == SyscallProfile::Custom) {
        return;
    }
    const std::vector<std::string> denials = seccomp::deniedSyscalls({.profile = syscalls.profile});
    for (const std::string& name : syscalls.allow) {
        if (name == userNamespaceCall && builder.abilities.restrictsUserNamespaces) {
            continue;
        }
        if (std::ranges::none_of(denials, [&](const auto& denial) { return seccomp::allowEntryFor(denial) == name; })) {
            builder.notice(fmt::format("syscalls.allow: {} has no effect, since the {} profile does not deny it", name,
                                       nameOf(syscalls.profile)));
        }
    }
}

void planIdentity(const PlanBuilder& builder) {
    Blueprint& blueprint = builder.plan.blueprint;
    blueprint.jail.runtime = builder.job.request.runtime;
    if (builder.abilities.realRoot) {
        builder.caveat(realRootCaveat);
    }
    if (blueprint.jail.runtime == Runtime::Unshare) {
        builder.caveat("under the unshare runtime, process.user, group and capabilities are not applied");
        return;
    }
    blueprint.jail.bubblewrap = builder.abilities.bubblewrap;
    blueprint.jail.user = builder.policy.process.user;
    blueprint.jail.group = builder.policy.process.group;
    blueprint.jail.capabilities = builder.policy.process.capabilities;
    blueprint.jail.capabilityMask = capabilityMask(blueprint.jail.capabilities);
}

void planUserNamespaces(const PlanBuilder& builder) {
    if (!builder.abilities.restrictsUserNamespaces) {
        return;
    }
    const bool asked = std::ranges::count(builder.policy.syscalls.allow, userNamespaceCall) != 0;
    builder.plan.blueprint.jail.denyUserNamespaces = !asked;
    builder.caveat(asked ? "the sandbox may create user namespaces, which this host denies to other programs: "
                           "syscalls.allow lists unshare"
                         : "the sandbox cannot create user namespaces, since this host restricts them; to allow them, "
                           "use --set syscalls.allow+=unshare");
}

void planFilter(PlanBuilder& builder) {
    Blueprint& blueprint = builder.plan.blueprint;
    const seccomp::Rules rules = seccomp::rulesOf(builder.policy.syscalls);
    // Groups that a user namespace does not map show as 65534.
    const bool hideGroups = builder.abilities.furtherGroups && builder.policy.process.group != 65534;
    const bool transparent = builder.policy.network.transparent;
    if (builder.job.request.runtime != Runtime::Unshare && builder.abilities.seccomp.works &&
        (rules.deniesAnything() || hideGroups || transparent)) {
        blueprint.filter = {
            .syscalls = builder.policy.syscalls, .hideGroups = hideGroups, .heedsConnects = transparent};
        builder.stopped = builder.job.request.learn ? seccomp::Rules() : rules;
        warnOfIdleAllows(builder);
    }
    if (builder.job.request.learn) {
        builder.caveat(
            "this run is for `policy learn`: every host is allowed, and a call shown as denied went through");
    }
    blueprint.jail.ownKeyring = builder.mayCallAny({"keyctl", "add_key", "request_key"});
    if (builder.mayMount()) {
        builder.caveat("no filter stops the workload from mounting scratch of its own, beyond maxWorkspaceMb");
    }
}

void planResourceLimits(const PlanBuilder& builder) {
    const ResourcePolicy& resources = builder.policy.resources;
    Confinement& confinement = builder.plan.blueprint.confinement;
    confinement.openFiles = std::min(resources.openFiles, builder.abilities.maxOpenFiles);
    if (confinement.openFiles < resources.openFiles) {
        builder.notice(fmt::format("openFiles is {} and not {}: the daemon's own limit is no higher",
                                   confinement.openFiles, resources.openFiles));
    }
    if (resources.addressSpaceMb) {
        confinement.addressSpaceBytes = *resources.addressSpaceMb << 20U;
    }
}

} // namespace

void planControls(PlanBuilder& builder) {
    planFilter(builder);
    decideFates(builder);
    planCgroup(builder);
    planIdentity(builder);
    planUserNamespaces(builder);
    planResourceLimits(builder);
}

} // namespace sandboxd
