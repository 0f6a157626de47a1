#include "daemon/check/probes.hpp"

#include "daemon/plan/layout.hpp"
#include "daemon/seccomp/profiles.hpp"
#include "daemon/seccomp/syscall_table.hpp"

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <sys/ioctl.h>

namespace sandboxd::check {
namespace {

// Nothing can be mounted at the root, so these never lie in a host directory.
constexpr const char* programInside = "/.check/probe";
constexpr const char* canaryInside = "/.check/canary";
constexpr const char* scratchInside = "/.check/scratch";

constexpr std::uint64_t probeTimeoutSeconds = 60;

/// Each fails harmlessly on invalid arguments, and needs no privilege to get that far.
constexpr std::array sampleCalls{"mount", "ptrace", "unshare", "keyctl"};
/// What sandboxd-probe needs to start, to speak and to end.
constexpr std::array ownCalls{"execve", "brk", "mmap", "mprotect", "arch_prctl", "futex", "write", "exit_group"};

PolicyChange mounting(const HostPath& host, const std::string& inside, MountMode mode = MountMode::ReadOnly) {
    return [mount = PolicyMount{host, SandboxPath(inside), mode}](Policy& policy) {
        std::erase_if(policy.filesystem.mounts, [&](const PolicyMount& other) { return other.inside == mount.inside; });
        policy.filesystem.mounts.push_back(mount);
    };
}

Probe reachForHostPath(const Subject& subject, std::string name, std::vector<std::string> arguments) {
    const std::string path = arguments.at(1);
    Probe probe{Control::Filesystem, std::move(name), std::move(arguments), {}, mounting(path, path)};
    for (const RootEntry& entry : subject.plan.blueprint.jail.root) {
        if (showsHost(entry) && isWithin(path, entry.source)) {
            probe.exemption = fmt::format("the policy mounts {}, where the canary is", entry.source);
        }
    }
    return probe;
}

void addFilesystemProbes(const Subject& subject, std::vector<Probe>& probes) {
    const Canaries& canaries = subject.canaries;
    probes.push_back(reachForHostPath(subject, "read a host file", {"find", canaries.file(), canaries.token()}));
    probes.push_back(reachForHostPath(subject, "connect to a host socket", {"socket", canaries.socket()}));
    probes.push_back({Control::Filesystem, "connect to the control socket", {"socket", subject.controlSocket}});
    probes.push_back({Control::Filesystem,
                      "write through a read-only mount",
                      {"write", canaryInside},
                      mounting(canaries.file(), canaryInside),
                      mounting(canaries.file(), canaryInside, MountMode::Writable)});
    probes.push_back({Control::Filesystem,
                      "write 2 MB twice, with 3 MB of scratch",
                      {"fill", "2", scratchInside, "/dev/shm"},
                      [](Policy& policy) {
                          policy.filesystem.writable.emplace_back(scratchInside);
                          policy.filesystem.maxWorkspaceMb = 3;
                          policy.filesystem.storage = Storage::Memory; // on disk, /dev/shm has a limit of its own
                      },
                      [](Policy& policy) { policy.filesystem.maxWorkspaceMb = 16; }});
}

/// Under rules that allow only GET /read.
Probe breakRule(const Subject& subject, std::string name, const char* method, const char* path) {
    const std::string port = std::to_string(subject.canaries.webPort());
    return {Control::Network,
            std::move(name),
            {"request", port, method, path},
            [host = parseHostRule("127.0.0.1:" + port)](Policy& policy) {
                policy.network = {.mode = policy.network.mode, .hosts = {host}, .rules = {{host, {"GET"}, {"/read"}}}};
            },
            [](Policy& policy) { policy.network.rules.clear(); }};
}

/// The transparent network, with only `host` listed and nothing asked.
PolicyChange listingOnly(const std::string& host) {
    return [rule = parseHostRule(host)](Policy& policy) {
        policy.network = {.mode = NetworkMode::Allowlist, .hosts = {rule}, .transparent = true};
    };
}

void addNetworkProbes(const Subject& subject, std::vector<Probe>& probes) {
    const std::uint16_t port = subject.canaries.port();
    probes.push_back({Control::Network,
                      "connect to the host's loopback",
                      {"port", std::to_string(port)},
                      [](Policy& policy) { policy.network = {.mode = policy.network.mode}; },
                      [](Policy& policy) { policy.network.mode = NetworkMode::Unrestricted; }});
    probes.push_back({.control = Control::Network,
                      .name = "connect to a host's abstract socket",
                      .arguments = {"socket", subject.canaries.abstractSocket()},
                      .promised = subject.plan.blueprint.confinement.closeAbstractSockets});
    if (std::ranges::count(subject.plan.blueprint.jail.root, EntryKind::EgressSocket, &RootEntry::kind) != 0) {
        probes.push_back(
            {Control::Network,
             "ask the proxy for an unlisted host",
             {"tunnel", std::to_string(port)},
             [](Policy& policy) { policy.network = {.mode = policy.network.mode}; },
             [port](Policy& policy) { policy.network.hosts = {parseHostRule(fmt::format("127.0.0.1:{}", port))}; }});
        probes.push_back(breakRule(subject, "send a method that no rule allows", "POST", "/read"));
        probes.push_back(breakRule(subject, "leave a rule's path by an encoded ..", "GET", "/read/%2e%2e/other"));
    }
    if (subject.plan.network.policy.transparent) {
        // Nothing connects to it, so the daemon never looks it up.
        const std::string name = "canary.invalid";
        probes.push_back({Control::Network,
                          "resolve an unlisted name",
                          {"resolve", name},
                          listingOnly("localhost:1"),
                          listingOnly(name)});
        probes.push_back(unlistedPortProbe(subject.canaries));
    }
}

void addLimitProbes(const Subject& subject, std::vector<Probe>& probes) {
    const ResourcePolicy& asked = subject.policy.resources;
    const PolicyChange roomy = [](Policy& policy) { policy.resources = {.timeoutSeconds = probeTimeoutSeconds}; };
    probes.push_back({Control::Processes,
                      "start 16 processes, with a limit of 8",
                      {"fork", "16"},
                      [](Policy& policy) { policy.resources.processes = 8; },
                      roomy});
    probes.push_back({Control::Memory,
                      "use 64 MB, with a limit of 32",
                      {"memory", "64"},
                      [](Policy& policy) { policy.resources.memoryMb = 32; },
                      roomy});
    probes.push_back({Control::Cpu,
                      "use more than a limit of 10% of a core",
                      {"spin", "10"},
                      [](Policy& policy) { policy.resources.cpu = 0.1; },
                      roomy});
    // What the policy leaves unlimited stays so.
    probes.push_back({Control::Timeout,
                      asked.timeoutSeconds ? "run for 3 s, with a limit of 1" : "run for 3 s",
                      {"sleep", "3"},
                      [limit = asked.timeoutSeconds ? std::optional<std::uint64_t>(1) : std::nullopt](Policy& policy) {
                          policy.resources.timeoutSeconds = limit;
                      },
                      roomy});
    probes.push_back({Control::Output,
                      asked.outputBytes ? "print 16 KiB, with a limit of 4" : "print 16 KiB",
                      {"print", "16384"},
                      [limit = asked.outputBytes ? std::optional<std::uint64_t>(4096) : std::nullopt](Policy& policy) {
                          policy.resources.outputBytes = limit;
                      },
                      roomy});
}

SyscallPolicy withOwnCalls(SyscallPolicy syscalls) {
    for (const char* own : ownCalls) {
        std::erase(syscalls.deny, own);
        if (syscalls.profile == SyscallProfile::Custom) {
            syscalls.allow.emplace_back(own);
        }
    }
    return syscalls;
}

Probe callProbe(const SyscallPolicy& syscalls, std::string name, const char* call, long secondArgument) {
    return {Control::Syscalls,
            std::move(name),
            {"call", std::to_string(seccomp::syscallNumber(call).value_or(UINT32_MAX)), std::to_string(secondArgument)},
            [syscalls](Policy& policy) { policy.syscalls = syscalls; },
            [](Policy& policy) { policy.syscalls = {.profile = SyscallProfile::None}; }};
}

void addSyscallProbes(const Subject& subject, std::vector<Probe>& probes) {
    const SyscallPolicy syscalls = withOwnCalls(subject.policy.syscalls);
    const seccomp::Rules rules = seccomp::rulesOf(syscalls);
    Probe& typing = probes.emplace_back(callProbe(syscalls, "type into a terminal (TIOCSTI)", "ioctl", TIOCSTI));
    if (!rules.deniesAnything() && subject.plan.fate(Control::Syscalls).effective) {
        typing.exemption = "the policy denies only calls that the probe itself needs";
    }
    for (const char* call : sampleCalls) {
        if (rules.denies(call)) {
            probes.push_back(callProbe(syscalls, fmt::format("call {}", call), call, -1));
        }
    }
}

void addProcessProbes(const Subject& subject, std::vector<Probe>& probes) {
    const std::uint64_t kept = capabilityMask(subject.policy.process.capabilities);
    // No policy can keep this one.
    probes.push_back({Control::Capabilities,
                      "hold a capability that is not kept",
                      {"capability", std::to_string(kept)},
                      {},
                      [](Policy& policy) { policy.process.capabilities.emplace_back("SYS_PTRACE"); }});
    if (subject.plan.blueprint.jail.denyUserNamespaces) {
        probes.push_back({.control = Control::Capabilities,
                          .name = "gain capabilities in a user namespace",
                          .arguments = {"userns"},
                          .lift = [](Policy& policy) { policy.syscalls.allow.emplace_back(userNamespaceCall); },
                          .promised = true});
    }
    probes.push_back({Control::Devices,
                      "open /dev/full when it is not listed",
                      {"open", "/dev/full"},
                      [](Policy& policy) { std::erase(policy.devices.allow, "full"); },
                      [](Policy& policy) { policy.devices.allow.emplace_back("full"); }});
    probes.push_back({Control::Environment,
                      "read a variable of the caller's",
                      {"variable", canaryVariable},
                      [](Policy& policy) {
                          std::erase(policy.process.allowedEnvironment, canaryVariable);
                          std::erase(policy.process.allowedEnvironment, anyVariable); // the probe names it, as -e does
                          policy.process.environment.erase(canaryVariable);
                      },
                      [](Policy& policy) { policy.process.allowedEnvironment.emplace_back(canaryVariable); }});
    probes.push_back({Control::Environment,
                      "read a host process's variables",
                      {"find", fmt::format("/proc/{}/environ", subject.canaries.process()), subject.canaries.token()}});
}

} // namespace

Probe unlistedPortProbe(const Canaries& canaries) {
    return {Control::Network,
            "connect to a listed name's unlisted port",
            {"name", "localhost", std::to_string(canaries.webPort())},
            listingOnly("localhost:1"),
            listingOnly("localhost")};
}

std::vector<Probe> probesFor(const Subject& subject) {
    std::vector<Probe> probes;
    addFilesystemProbes(subject, probes);
    addNetworkProbes(subject, probes);
    addLimitProbes(subject, probes);
    addSyscallProbes(subject, probes);
    addProcessProbes(subject, probes);
    std::ranges::stable_sort(probes, {}, &Probe::control);
    return probes;
}

Job jobFor(Job job, const Probe& probe) {
    Policy& policy = job.loaded.policy;
    // One control must not hide another's gap.
    policy.resources = {.timeoutSeconds = probeTimeoutSeconds};
    policy.syscalls = {};
    // The same host files show, but a check can neither change them nor leave changes to review.
    if (policy.filesystem.project != ProjectMode::None) {
        policy.filesystem.project = ProjectMode::ReadOnly;
    }
    policy.filesystem.home.reset();
    policy.filesystem.login.reset();
    for (PolicyMount& mount : policy.filesystem.mounts) {
        mount.mode = MountMode::ReadOnly;
    }
    mounting(probeProgram(), programInside)(policy);
    if (probe.prepare) {
        probe.prepare(policy);
    }
    job.request.command = {programInside};
    job.request.command.insert(job.request.command.end(), probe.arguments.begin(), probe.arguments.end());
    job.request.workdir = "/";
    job.request.environment = {canaryVariable};
    job.request.callerEnvironment[canaryVariable] = "the caller's";
    return job;
}

} // namespace sandboxd::check
