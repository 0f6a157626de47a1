// Which controls take effect, and by what.

#include "daemon/plan/draft.hpp"
#include "daemon/seccomp/profiles.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

rpc::Finding byMechanism(std::string mechanism) {
    return {.works = true, .mechanism = std::move(mechanism)};
}

rpc::Finding lackedByUnshare(const char* what) {
    return {.reason = fmt::format("the unshare runtime {}", what), .remedy = "leave out --runtime unshare"};
}

rpc::Finding byController(const Draft& draft, const rpc::Finding& controller, const std::string& setting) {
    if (!controller.works) {
        return controller;
    }
    if (draft.mayMount() && !draft.abilities.limitsOutOfReach) {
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

rpc::Finding mechanismOf(Control control, const Draft& draft) {
    const ResourcePolicy& resources = draft.policy.resources;
    const bool unshared = draft.job.request.runtime == Runtime::Unshare;
    switch (control) {
    case Control::Filesystem:
        return byMechanism(fmt::format("mount namespace with the {} root", nameOf(draft.policy.filesystem.root)));
    case Control::Network:
        return byMechanism(draft.policy.network.mode == NetworkMode::Allowlist && !unshared
                               ? "network namespace, and the egress proxy"
                               : "network namespace");
    case Control::Processes:
        return byController(draft, draft.abilities.processes, fmt::format("{} tasks", resources.processes));
    case Control::Memory:
        return byController(draft, draft.abilities.memory, fmt::format("{} MB", resources.memoryMb));
    case Control::Cpu:
        return byController(draft, draft.abilities.cpu, fmt::format("{} cores", resources.cpu));
    case Control::Timeout:
        return byMechanism(timeoutMechanism);
    case Control::Capabilities:
        return unshared ? lackedByUnshare("runs as a mapped root with every capability")
                        : byMechanism("user namespace, capabilities dropped, no_new_privs");
    case Control::Syscalls:
        if (!seccomp::rulesOf(draft.policy.syscalls).deniesAnything()) {
            return {.reason = "syscalls.allow lifts all that the profile denies",
                    .remedy = "set syscalls.profile to none"};
        }
        if (draft.job.request.learn) {
            return {.reason = "`policy learn` lets denied calls through", .remedy = "run it under the learned policy"};
        }
        return unshared ? lackedByUnshare("has no filter") : draft.abilities.seccomp;
    case Control::Devices:
        return byMechanism("a /dev of the listed nodes, and nodev elsewhere");
    case Control::Environment:
        return byMechanism("built from nothing by the init");
    case Control::Output:
        return byMechanism(draft.job.service ? "a log of bounded size" : "the daemon's pipes, cut at the cap");
    }
    return {};
}

void decideFates(const Draft& draft) {
    const std::set<Control> possible = possibleControls(draft.policy);
    const std::set<Control> required = requiredControls(draft.policy);
    const rpc::Finding& runtime = draft.abilities.runtime(draft.job.request.runtime);
    for (const Control control : enumValues<Control>()) {
        rpc::Finding finding{.reason = whyNotAsked(control)};
        if (control == Control::Timeout ? draft.plan.timeoutSeconds.has_value() : possible.contains(control)) {
            finding = runtime.works ? mechanismOf(control, draft) : runtime;
        }
        rpc::ControlFate fate{.control = control, .required = required.contains(control), .effective = finding.works};
        if (finding.works) {
            fate.mechanism = finding.mechanism;
        } else {
            fate.reason = finding.reason;
            fate.remedy = finding.remedy;
        }
        draft.plan.controls.push_back(std::move(fate));
    }
}

void planCgroup(const Draft& draft) {
    const ResourcePolicy& resources = draft.policy.resources;
    CgroupPlan cgroup;
    if (draft.plan.fate(Control::Memory).effective) {
        cgroup.memoryBytes = resources.memoryMb << 20U;
    }
    if (draft.plan.fate(Control::Processes).effective) {
        cgroup.tasks = resources.processes + helperTasks(draft.job.request.runtime);
    }
    if (draft.plan.fate(Control::Cpu).effective) {
        cgroup.cpus = resources.cpu;
    }
    if (cgroup != CgroupPlan()) {
        draft.plan.blueprint.cgroup = cgroup;
    }
}

void warnOfIdleAllows(const Draft& draft) {
    const SyscallPolicy& syscalls = draft.policy.syscalls;
    if (syscalls.allow.empty() || syscalls.profile == SyscallProfile::Custom) {
        return;
    }
    const std::vector<std::string> denials = seccomp::deniedSyscalls({.profile = syscalls.profile});
    for (const std::string& name : syscalls.allow) {
        if (std::ranges::none_of(denials, [&](const auto& denial) { return seccomp::allowEntryFor(denial) == name; })) {
            draft.notice(fmt::format("syscalls.allow: {} has no effect, since the {} profile does not deny it", name,
                                     nameOf(syscalls.profile)));
        }
    }
}

void planIdentity(const Draft& draft) {
    Blueprint& blueprint = draft.plan.blueprint;
    blueprint.jail.runtime = draft.job.request.runtime;
    if (draft.abilities.realRoot) {
        draft.caveat(realRootCaveat);
    }
    if (blueprint.jail.runtime == Runtime::Unshare) {
        draft.caveat("under the unshare runtime, process.user, group and capabilities are not applied");
        return;
    }
    blueprint.jail.bubblewrap = draft.abilities.bubblewrap;
    blueprint.jail.user = draft.policy.process.user;
    blueprint.jail.group = draft.policy.process.group;
    blueprint.jail.capabilities = draft.policy.process.capabilities;
}

void planFilter(Draft& draft) {
    Blueprint& blueprint = draft.plan.blueprint;
    const seccomp::Rules rules = seccomp::rulesOf(draft.policy.syscalls);
    // Groups that a user namespace does not map show as 65534.
    const bool hideGroups = draft.abilities.furtherGroups && draft.policy.process.group != 65534;
    if (draft.job.request.runtime == Runtime::Bwrap && draft.abilities.seccomp.works &&
        (rules.deniesAnything() || hideGroups)) {
        blueprint.filter = FilterPlan{draft.policy.syscalls, hideGroups};
        draft.stopped = draft.job.request.learn ? seccomp::Rules() : rules;
        warnOfIdleAllows(draft);
    }
    if (draft.job.request.learn) {
        draft.caveat("this run is for `policy learn`: every host is allowed, and a call shown as denied went through");
    }
    blueprint.jail.ownKeyring = draft.mayCallAny({"keyctl", "add_key", "request_key"});
    if (draft.mayMount()) {
        draft.caveat("no filter stops the workload from mounting scratch of its own, beyond maxWorkspaceMb");
    }
}

void planResourceLimits(const Draft& draft) {
    const ResourcePolicy& resources = draft.policy.resources;
    Confinement& confinement = draft.plan.blueprint.confinement;
    confinement.openFiles = std::min(resources.openFiles, draft.abilities.maxOpenFiles);
    if (confinement.openFiles < resources.openFiles) {
        draft.notice(fmt::format("openFiles is {} and not {}: the daemon's own limit is no higher",
                                 confinement.openFiles, resources.openFiles));
    }
    if (resources.addressSpaceMb) {
        confinement.addressSpaceBytes = *resources.addressSpaceMb << 20U;
    }
}

} // namespace

void planControls(Draft& draft) {
    planFilter(draft);
    decideFates(draft);
    planCgroup(draft);
    planIdentity(draft);
    planResourceLimits(draft);
}

} // namespace sandboxd
