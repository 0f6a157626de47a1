#include "daemon/plan/plan.hpp"

#include "common/evidence/sha256.hpp"
#include "common/sys/error.hpp"
#include "daemon/plan/plan_builder.hpp"
#include "daemon/plan/resolver_inside.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd {
namespace {

/// A longer one would overflow the clock.
constexpr std::uint64_t longestTimeoutSeconds = std::uint64_t{100} * 365 * 24 * 3600;

std::optional<std::uint64_t> timeoutFor(const Policy& policy, const CommandRequest& request) {
    if (!policy.resources.timeoutSeconds && !request.timeoutSeconds) {
        return std::nullopt;
    }
    return std::min({policy.resources.timeoutSeconds.value_or(longestTimeoutSeconds),
                     request.timeoutSeconds.value_or(longestTimeoutSeconds), longestTimeoutSeconds});
}

/// A stream that goes into the result is held in memory.
constexpr std::uint64_t maxCapturedBytes = 16 << 20;

std::optional<std::uint64_t> outputCapFor(const Policy& policy, const CommandRequest& request) {
    const auto cap = policy.resources.outputBytes;
    const bool captured = request.io == Io::Capture && !request.detach;
    return captured ? std::min(cap.value_or(maxCapturedBytes), maxCapturedBytes) : cap;
}

Policy appliedPolicy(const Job& job) {
    Policy policy = job.policy();
    if (job.request.name || job.request.continue_) {
        policy.filesystem.storage = Storage::Disk;
    }
    if (job.request.learn) {
        policy.enforcement.mode = Enforcement::BestEffort;
    }
    if (job.request.learn && policy.network.mode != NetworkMode::Unrestricted) {
        policy.network.mode = NetworkMode::Allowlist;
        policy.network.dns = DnsMode::Allowlist;
        policy.network.proxyEnv = true;
        policy.network.anyHost = true;
    }
    return policy;
}

/// Shared memory stays memory, whatever the storage.
void planStorage(Plan& plan, const Layout& layout) {
    for (RootEntry& entry : plan.blueprint.jail.root) {
        const bool stored = entry.kind == EntryKind::Scratch || entry.kind == EntryKind::Overlay;
        entry.onDisk = stored && entry.layer.empty() && plan.policy.filesystem.storage == Storage::Disk &&
                       entry.inside.string() != "/dev/shm";
        if (entry.kind == EntryKind::File || entry.kind == EntryKind::Link) {
            const RootEntry* mount = layout.mountOf(entry.inside);
            entry.writable = mount != nullptr && mount->kind == EntryKind::Scratch;
        }
    }
}

void planRenames(Plan& plan) {
    if (plan.overlays.empty()) {
        return;
    }
    if (plan.blueprint.filter) {
        plan.blueprint.filter->heedsRenames = true;
    } else {
        plan.caveats.emplace_back(
            "with no system call filter, renaming one of the host's directories in an overlay fails "
            "with EXDEV; it works under the default filter, or with filesystem.project: writable");
    }
}

void tellOfCoveredResolver(Plan& plan) {
    const auto isOurs = [](const RootEntry& entry) {
        return entry.kind == EntryKind::File && entry.inside.string() == "/etc/resolv.conf";
    };
    if (plan.network.policy.transparent && !plan.refusal && std::ranges::none_of(plan.blueprint.jail.root, isOurs)) {
        plan.notices.push_back(fmt::format("a mount covers /etc/resolv.conf, so network.transparent works only if that "
                                           "file says: nameserver {}",
                                           resolverInside));
    }
}

void requireRuntime(const PlanBuilder& builder) {
    const Runtime asked = builder.job.request.runtime;
    const Finding& runtime = builder.abilities.runtime(asked);
    if (!runtime.works) {
        throw Error(fmt::format("the {} runtime does not work here: {}", nameOf(asked), runtime.reason.value_or("")),
                    runtime.remedy.value_or("see: sandboxctl doctor"));
    }
    const auto& service = builder.job.service;
    if (service && !service->runtimes.empty() && std::ranges::count(service->runtimes, nameOf(asked)) == 0) {
        throw Error(fmt::format("service \"{}\" may run only under {}, and not under {}", service->id,
                                fmt::join(service->runtimes, " or "), nameOf(asked)),
                    "name one of those with --runtime, or add it to the manifest's runtimes");
    }
}

/// A policy that sets a limit and does not require it runs with no warning, but its plan and its record say so.
void noteOptionalLimits(const PlanBuilder& builder) {
    std::vector<std::string> names;
    for (const Control control : {Control::Processes, Control::Memory, Control::Cpu}) {
        if (const ControlFate& fate = builder.plan.fate(control); !fate.required && !fate.effective) {
            names.push_back(nameOf(control));
        }
    }
    if (!names.empty()) {
        builder.caveat(fmt::format("these limits are not enforced here, and the policy does not require them: {}",
                                   fmt::join(names, ", ")));
    }
}

void judgeMissingControls(const PlanBuilder& builder) {
    const std::vector<Control> missing = builder.plan.missingControls();
    if (missing.empty()) {
        return;
    }
    std::vector<std::string> names;
    std::ranges::transform(missing, std::back_inserter(names), nameOf<Control>);
    if (builder.policy.enforcement.mode == Enforcement::BestEffort) {
        builder.notice(
            fmt::format("running without these controls, which cannot be enforced here: {}; see: sandboxctl doctor",
                        fmt::join(names, ", ")));
        return;
    }
    const ControlFate& first = builder.plan.fate(missing.front());
    throw Error(fmt::format("policy \"{}\" is strict and requires {}, which cannot be enforced here: {}",
                            builder.policy.id, fmt::join(names, ", "), first.reason.value_or("")),
                fmt::format("{}; or set enforcement.mode to best-effort (see: sandboxctl doctor)",
                            first.remedy.value_or("take it out of enforcement.requiredControls")));
}

} // namespace

std::vector<Control> Plan::missingControls() const {
    std::vector<Control> missing;
    for (const ControlFate& control : controls) {
        if (control.required && !control.effective) {
            missing.push_back(control.control);
        }
    }
    return missing;
}

Plan makePlan(const Job& job, const HostAbilities& abilities, const OwnPaths& own, HostFiles& files) {
    Plan plan{.policy = appliedPolicy(job), .notices = job.loaded.warnings};
    plan.policySha256 = sha256Hex(policyToJsonText(plan.policy));
    plan.timeoutSeconds = timeoutFor(plan.policy, job.request);
    // A service's log keeps the newest bytes instead.
    plan.outputCap = job.service ? std::nullopt : outputCapFor(plan.policy, job.request);
    PlanBuilder builder{job, plan.policy, abilities, own, files, plan};
    noteSecrets(plan, plan.policy, job.request);
    planControls(builder);
    try {
        requireRuntime(builder);
        planSystemRoot(builder);
        planMadeUpFiles(builder);
        planNetwork(builder);
        planMounts(builder);
        planSavedHosts(builder);
        planScratch(builder);
        planToolchains(builder);
        planCallerSettings(builder);
        planStartingDirectory(builder);
        planGuards(builder);
        planGitSettings(builder);
        planProcess(builder);
        planTrust(builder);
        noteOptionalLimits(builder);
        judgeMissingControls(builder);
        checkFeasibility(builder);
    } catch (const Error& error) {
        plan.refusal = error.what();
    }
    plan.project = builder.project;
    plan.blueprint.jail.root = builder.layout.entries();
    planStorage(plan, builder.layout);
    planRenames(plan);
    tellOfCoveredResolver(plan);
    return plan;
}

Plan planExec(const Plan& sandbox, const CommandRequest& request) {
    const Policy& policy = sandbox.policy;
    Plan plan = sandbox;
    plan.outputCap = outputCapFor(policy, request);
    plan.notices.clear();
    noteSecrets(plan, policy, request);
    plan.timeoutSeconds = timeoutFor(policy, request);
    ControlFate& timeout = plan.controls.at(static_cast<std::size_t>(Control::Timeout));
    if (timeout.effective && !plan.timeoutSeconds) {
        plan.timeoutSeconds = sandbox.timeoutSeconds;
    } else if (plan.timeoutSeconds) {
        timeout = {Control::Timeout, timeout.required, true, timeoutMechanism};
    }
    try {
        requireCommand(request);
        applyCommand(plan, policy, request);
    } catch (const Error& error) {
        plan.refusal = error.what();
    }
    return plan;
}

void planFileOperation(Plan& plan, std::vector<std::string> operation) {
    const auto below = [](const HostPath& base, std::string_view path) {
        return SandboxPath((base / path).lexically_normal().native());
    };
    // The operation follows no link, so those of our own making, such as /bin, are resolved here.
    SandboxPath path = below(plan.process.directory.string(), operation.at(1));
    for (const RootEntry& entry : plan.blueprint.jail.root) {
        if (entry.kind == EntryKind::Link && !entry.writable && path.isWithin(entry.inside)) {
            const std::string& link = entry.inside.string();
            path = below(HostPath(link).parent_path() / entry.source, pathBelow(path.string(), link));
        }
    }
    operation[1] = path.string();
    plan.process.command = std::move(operation);
    plan.process.builtin = true;
    plan.process.environment.clear();
    plan.outputCap.reset();
    plan.caveats.emplace_back("the files that this command carries do not count as output, and are not recorded");
}

HostPath planDestination(Job job, const HostAbilities& abilities, const OwnPaths& own, HostFiles& files,
                         const HostPath& destination) {
    job.request.out = destination;
    Plan plan{.policy = appliedPolicy(job)};
    PlanBuilder builder{job, plan.policy, abilities, own, files, plan};
    planControls(builder);
    planSystemRoot(builder);
    planMounts(builder);
    planGuards(builder);
    return plan.out.value();
}

} // namespace sandboxd
