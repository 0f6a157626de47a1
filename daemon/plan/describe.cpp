#include "daemon/plan/describe.hpp"

#include "common/policy/request_rule.hpp"
#include "daemon/seccomp/profiles.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd {
namespace {

const char* modeOf(const RootEntry& entry) {
    switch (entry.kind) {
    case EntryKind::Bind:
    case EntryKind::View:
        return entry.writable ? "writable" : "read-only";
    case EntryKind::Overlay:
        return "overlay";
    case EntryKind::Scratch:
        return entry.layer.empty() ? "scratch" : "kept-home";
    case EntryKind::Mask:
        return "hidden";
    case EntryKind::Device:
    case EntryKind::Terminals:
        return "device";
    case EntryKind::File:
        return "made-up";
    case EntryKind::EgressSocket:
        return "socket";
    default:
        return nullptr;
    }
}

std::vector<PlannedMount> mountsOf(const Plan& plan) {
    std::vector<PlannedMount> mounts;
    for (const RootEntry& entry : plan.blueprint.jail.root) {
        if (std::ranges::count(plan.network.trust, entry.inside, &TrustFile::inside) != 0) {
            mounts.push_back({entry.inside, "made-up", std::nullopt});
        } else if (const char* mode = modeOf(entry)) {
            mounts.push_back(
                {entry.inside, mode, entry.identity ? std::optional<HostPath>(entry.source) : std::nullopt});
        }
    }
    return mounts;
}

/// One line for each mode.
void describeMounts(const std::vector<PlannedMount>& mounts, std::vector<std::string>& lines) {
    std::map<std::string, std::vector<std::string>> paths;
    for (const PlannedMount& mount : mounts) {
        const std::string& inside = mount.inside.string();
        paths[mount.mode].push_back(
            mount.host && mount.host != inside ? fmt::format("{} (from {})", inside, mount.host->native()) : inside);
    }
    for (const auto& [mode, list] : paths) {
        lines.push_back(fmt::format("{}: {}", mode, fmt::join(list, ", ")));
    }
}

evidence::RequestedLimits requestedLimits(const Policy& policy, const Plan& plan) {
    const ResourcePolicy& asked = policy.resources;
    return {asked.memoryMb,      asked.processes,      asked.cpu,
            plan.timeoutSeconds, asked.outputBytes,    asked.recordedBytes,
            asked.openFiles,     asked.addressSpaceMb, policy.filesystem.maxWorkspaceMb};
}

evidence::NetworkInfo networkOf(const Job& job, const Plan& plan) {
    evidence::NetworkInfo info{.mode = nameOf(plan.policy.network.mode), .hostPorts = plan.network.hostPorts};
    std::ranges::transform(plan.network.published, std::back_inserter(info.publishedPorts), &PortMapping::host);
    if (std::ranges::count(plan.blueprint.jail.root, EntryKind::EgressSocket, &RootEntry::kind) != 0) {
        for (const HostRule& rule : plan.policy.network.hosts) {
            info.hosts.push_back(toString(rule));
        }
        if (plan.policy.network.unlisted == Unlisted::Ask) {
            info.unlisted = nameOf(Unlisted::Ask);
        }
    }
    if (!plan.network.savedHosts.empty()) {
        std::ranges::transform(plan.network.savedHosts, std::back_inserter(info.savedHosts.emplace()),
                               [](const HostRule& rule) { return toString(rule); });
    }
    if (plan.network.policy.transparent) {
        info.transparent = true;
    }
    if (job.service && job.service->publish != Publish::None) {
        info.publishedPorts.push_back(job.service->port.value_or(0));
    }
    for (const CredentialPlan& planned : plan.network.credentials) {
        info.credentials.push_back(planned.credential.secret + " for " + toString(planned.credential.url));
    }
    for (const RequestRule& rule : plan.network.policy.rules) {
        (info.rules ? *info.rules : info.rules.emplace()).push_back(toString(rule));
    }
    for (const HostRule& host : plan.network.readHosts) {
        (info.readHosts ? *info.readHosts : info.readHosts.emplace()).push_back(toString(host));
    }
    return info;
}

std::string describeNetwork(const evidence::NetworkInfo& network, const Plan& plan) {
    std::string line = "network: " + network.mode;
    const auto add = [&](const char* label, const auto& list) {
        if (!list.empty()) {
            line += fmt::format("; {} {}", label, fmt::join(list, ", "));
        }
    };
    add(plan.network.proxyPort ? "through the proxy variables to" : "through the egress socket to", network.hosts);
    if (network.transparent) {
        line += "; transparent, so allowed names resolve inside";
    }
    add("saved hosts", network.savedHosts.value_or(std::vector<std::string>()));
    if (network.unlisted) {
        line += fmt::format("; another name waits {} s for an answer{}", plan.policy.network.askSeconds,
                            plan.policy.network.askUnattended ? "" : " if a person is there");
    }
    add("host ports", network.hostPorts);
    std::vector<std::string> published;
    for (const std::uint16_t port : network.publishedPorts) {
        const auto mapped = std::ranges::find(plan.network.published, port, &PortMapping::host);
        const bool renumbered = mapped != plan.network.published.end() && mapped->inside != port;
        published.push_back(renumbered ? fmt::format("{} (to {} inside)", port, mapped->inside) : std::to_string(port));
    }
    add("published ports", published);
    add("credentials", network.credentials);
    add("the daemon ends TLS and reads the requests to", network.readHosts.value_or(std::vector<std::string>()));
    for (const std::string& rule : network.rules.value_or(std::vector<std::string>())) {
        line += "; rule: " + rule;
    }
    if (plan.blueprint.confinement.closeAbstractSockets) {
        line += "; the host's abstract sockets are closed by Landlock";
    }
    return line;
}

std::string describeLimits(const Policy& policy, const Plan& plan) {
    const ResourcePolicy& asked = policy.resources;
    std::vector<std::string> limits;
    const auto add = [&](Control control, const std::string& limit) {
        if (plan.fate(control).effective) {
            limits.push_back(limit);
        }
    };
    add(Control::Memory, fmt::format("{} MB of memory", asked.memoryMb));
    add(Control::Processes, fmt::format("{} tasks", asked.processes));
    add(Control::Cpu, fmt::format("{} cores", asked.cpu));
    add(Control::Timeout, fmt::format("{} s", plan.timeoutSeconds.value_or(0)));
    add(Control::Output, fmt::format("{} bytes of output", asked.outputBytes.value_or(0)));
    return fmt::format("limits: {}{}{} MB of scratch{}, {} open files", fmt::join(limits, ", "),
                       limits.empty() ? "" : ", ", policy.filesystem.maxWorkspaceMb,
                       policy.filesystem.storage == Storage::Disk ? " on disk (watched)" : "",
                       plan.blueprint.confinement.openFiles);
}

std::vector<std::string> variableNames(const Plan& plan) {
    std::vector<std::string> names;
    names.reserve(plan.process.environment.size());
    for (const std::string& entry : plan.process.environment) {
        names.push_back(entry.substr(0, entry.find('=')));
    }
    return names;
}

std::vector<evidence::Toolchain> toolchainsOf(const Plan& plan) {
    std::vector<evidence::Toolchain> toolchains;
    toolchains.reserve(plan.toolchains.size());
    for (const PlannedToolchain& toolchain : plan.toolchains) {
        toolchains.push_back({toolchain.name, toolchain.path});
    }
    return toolchains;
}

void describeCallersShare(const Plan& plan, std::vector<std::string>& lines) {
    if (plan.policy.filesystem.toolchains == Toolchains::Caller) {
        std::vector<std::string> listed;
        listed.reserve(plan.toolchains.size());
        for (const PlannedToolchain& toolchain : plan.toolchains) {
            listed.push_back(fmt::format("{} ({})", toolchain.name, toolchain.path.native()));
        }
        lines.push_back(listed.empty() ? "toolchains: only the system's"
                                       : fmt::format("toolchains: {}", fmt::join(listed, ", ")));
    }
    if (plan.keptHome) {
        lines.push_back(fmt::format("home: \"{}\", kept between runs", plan.keptHome->filename().native()));
    }
    if (const auto& login = plan.policy.filesystem.login) {
        lines.push_back(fmt::format("login: ~/{}, readable inside and shared through the home \"{}\"",
                                    fmt::join(login->files, ", ~/"), login->home));
    }
    if (plan.policy.process.callerSettings) {
        lines.push_back(fmt::format("the caller's settings: umask {:04o}, user name, locale, time zone, terminal, git",
                                    plan.process.umask));
    }
}

std::vector<std::string> planLines(const Job& job, const Plan& plan) {
    const JailSpec& jail = plan.blueprint.jail;
    const SyscallPolicy& syscalls = plan.policy.syscalls;
    std::vector<std::string> lines;
    describeMounts(mountsOf(plan), lines);
    describeCallersShare(plan, lines);
    lines.push_back(describeNetwork(networkOf(job, plan), plan));
    lines.push_back(jail.runtime == Runtime::Unshare ? "identity: a mapped root"
                                                     : fmt::format("identity: {}:{}, capabilities [{}]", jail.user,
                                                                   jail.group, fmt::join(jail.capabilities, ", ")));
    lines.push_back(plan.fate(Control::Syscalls).effective
                        ? fmt::format("syscalls: profile {}, allow [{}], deny [{}]", nameOf(syscalls.profile),
                                      fmt::join(syscalls.allow, ", "), fmt::join(syscalls.deny, ", "))
                        : "syscalls: not filtered");
    lines.push_back(fmt::format("environment: {}", fmt::join(variableNames(plan), ", ")));
    lines.push_back(describeLimits(plan.policy, plan));
    return lines;
}

std::vector<std::string> allNotices(const Plan& plan) {
    std::vector<std::string> notices = plan.notices;
    notices.insert(notices.end(), plan.caveats.begin(), plan.caveats.end());
    return notices;
}

} // namespace

PlanResult describePlan(const Job& job, const Plan& plan) {
    return {.policy = plan.policy.id,
            .runtime = job.request.runtime,
            .refusal = plan.refusal,
            .command = job.request.command,
            .controls = plan.controls,
            .mounts = mountsOf(plan),
            .deniedSyscalls = plan.fate(Control::Syscalls).effective ? seccomp::deniedSyscalls(plan.policy.syscalls)
                                                                     : std::vector<std::string>(),
            .limits = requestedLimits(plan.policy, plan),
            .network = networkOf(job, plan),
            .environment = variableNames(plan),
            .notices = allNotices(plan),
            .plan = planLines(job, plan),
            .toolchains = toolchainsOf(plan),
            .output = plan.output};
}

void recordPlan(const Job& job, const Plan& plan, evidence::Record& record) {
    record.policy = {.id = plan.policy.id, .enforcement = plan.policy.enforcement.mode};
    for (const ControlFate& fate : plan.controls) {
        if (fate.required) {
            record.policy.requestedControls.push_back(fate.control);
        }
        if (fate.effective) {
            record.policy.effectiveControls.push_back(fate.control);
            record.limits.effective[nameOf(fate.control)] = fate.mechanism.value_or("");
        } else if (fate.required) {
            record.policy.unsupportedControls.push_back(fate.control);
            record.unsupported.push_back(fmt::format("{}: {}", nameOf(fate.control), fate.reason.value_or("")));
        }
    }
    const Confinement& confinement = plan.blueprint.confinement;
    record.limits.effective["maxWorkspaceMb"] =
        plan.policy.filesystem.storage == Storage::Disk
            ? "watched: the daemon measures the workspace on disk, and ends the sandbox once it is past the limit"
            : "the size of the one tmpfs behind all scratch";
    record.limits.effective["openFiles"] = fmt::format("RLIMIT_NOFILE of {}", confinement.openFiles);
    if (confinement.addressSpaceBytes) {
        record.limits.effective["addressSpaceMb"] = "RLIMIT_AS";
    }
    record.limits.requested = requestedLimits(plan.policy, plan);
    record.network = networkOf(job, plan);
    if (plan.policy.filesystem.toolchains == Toolchains::Caller) {
        record.toolchains = toolchainsOf(plan);
    }
    record.plan = planLines(job, plan);
    record.notices = allNotices(plan);
}

std::vector<std::string> describeGrants(const Job& job, const Plan& plan) {
    std::vector<PlannedMount> mounts = mountsOf(plan);
    std::erase_if(mounts, [](const PlannedMount& mount) {
        return !mount.host || mount.mode == "device" || isWithin(mount.inside.string(), "/etc") ||
               isWithin(mount.inside.string(), "/sys") || mount.inside.string() == "/usr";
    });
    std::vector<std::string> lines{describeNetwork(networkOf(job, plan), plan)};
    describeMounts(mounts, lines);
    describeCallersShare(plan, lines);
    std::vector<std::string> secrets = variableNames(plan);
    std::erase_if(secrets,
                  [&](const std::string& name) { return std::ranges::count(job.request.environment, name) == 0; });
    lines.push_back(secrets.empty() ? "secrets: none" : fmt::format("secrets: {}", fmt::join(secrets, ", ")));
    lines.push_back(describeLimits(plan.policy, plan));
    return lines;
}

} // namespace sandboxd
