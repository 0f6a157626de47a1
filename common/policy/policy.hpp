#pragma once

#include "common/policy/control.hpp"
#include "common/policy/host_rule.hpp"
#include "common/sys/path.hpp"

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

// A validated policy, with `extends` resolved. The initializers are the format's defaults. A key that was warned of
// because it cannot take effect has its default.
namespace sandboxd {

BOOST_DEFINE_ENUM_CLASS(RootKind, Ephemeral, HostReadonly, Custom)
BOOST_DEFINE_ENUM_CLASS(ProjectMode, None, ReadOnly, Overlay, Writable)
BOOST_DEFINE_ENUM_CLASS(ProjectRoot, Cwd, Repository)
BOOST_DEFINE_ENUM_CLASS(Toolchains, None, Caller)
BOOST_DEFINE_ENUM_CLASS(Storage, Memory, Disk)
BOOST_DEFINE_ENUM_CLASS(NetworkMode, None, Loopback, Allowlist, Unrestricted)
BOOST_DEFINE_ENUM_CLASS(DnsMode, Disabled, Allowlist, System)
BOOST_DEFINE_ENUM_CLASS(Unlisted, Deny, Ask)
BOOST_DEFINE_ENUM_CLASS(SyscallProfile, None, Default, Strict, Custom)

struct EnforcementPolicy {
    Enforcement mode = Enforcement::Strict;
    /// When not given, all that the policy can have.
    std::optional<std::set<Control>> requiredControls;
    bool operator==(const EnforcementPolicy&) const = default;
};

struct PolicyMount {
    /// Absolute, or starting with "~".
    std::string host;
    /// When not given, the same path as on the host.
    std::optional<SandboxPath> inside;
    MountMode mode = MountMode::ReadOnly;
    bool optional = false;
    bool operator==(const PolicyMount&) const = default;
};

/// Token files that several kept homes have in common.
struct SharedLogin {
    /// The kept home that holds the common copy.
    std::string home;
    /// Normal paths relative to the home, with no "..".
    std::vector<std::string> files;
    /// A file that has one of these as a JSON key or value is more than a token, and is not shared.
    std::vector<std::string> exceptWith;
    bool operator==(const SharedLogin&) const = default;
};

struct FilesystemPolicy {
    RootKind root = RootKind::Ephemeral;
    /// Absolute, or starting with "~". Given exactly when `root` is custom.
    std::optional<std::string> rootPath;
    std::vector<SandboxPath> readOnly;
    std::vector<SandboxPath> writable;
    ProjectMode project = ProjectMode::None;
    ProjectRoot projectRoot = ProjectRoot::Cwd;
    Toolchains toolchains = Toolchains::None;
    /// The name of a home that is kept between runs.
    std::optional<std::string> home;
    /// Contents by path in the home. Each is written at a start that finds none there.
    std::map<std::string, std::string> homeFiles;
    std::optional<SharedLogin> login;
    std::vector<PolicyMount> mounts;
    /// Normal paths relative to the project, with no "..".
    std::vector<std::string> hide{".env"};
    /// As `PathPatterns` reads them.
    std::vector<std::string> hidePatterns;
    std::vector<std::string> protect{".git/hooks", ".git/config"};
    Storage storage = Storage::Memory;
    std::uint64_t maxWorkspaceMb = 1024;
    bool followSymlinks = false;
    bool operator==(const FilesystemPolicy&) const = default;
};

struct CredentialUrl {
    bool tls = true;
    /// The port is always there.
    HostRule origin;
    /// Empty, or starting with "/" and not ending with one.
    std::string path;
    bool operator==(const CredentialUrl&) const = default;
};

struct Credential {
    /// The caller's variable that holds the key.
    std::string secret;
    CredentialUrl url;
    std::string headerName;
    /// Holds "{}" once, where the key goes.
    std::string headerTemplate;
    /// Without one, the workload calls `url` itself.
    std::optional<std::string> urlVariable;
    /// What the workload finds in `secret`, for a client that checks a key's shape.
    std::optional<std::string> placeholder;
    bool operator==(const Credential&) const = default;
};

/// Requests that may go to a host. An empty list admits any.
struct RequestRule {
    HostRule host;
    /// In upper case.
    std::vector<std::string> methods;
    /// Prefixes of whole segments, each starting with "/".
    std::vector<std::string> paths;

    bool operator==(const RequestRule&) const = default;
};

struct NetworkPolicy {
    NetworkMode mode = NetworkMode::None;
    std::vector<HostRule> hosts;
    DnsMode dns = DnsMode::Allowlist;
    bool proxyEnv = false;
    bool allowPrivate = false;
    std::vector<std::uint16_t> hostPorts;
    std::vector<Credential> credentials;
    bool transparent = false;
    Unlisted unlisted = Unlisted::Deny;
    /// How long a question waits for its answer, and whether it does so while no person is there.
    std::uint64_t askSeconds = 120;
    bool askUnattended = true;
    std::vector<RequestRule> rules;
    /// No file can set this. It is for `policy learn`, whose command is trusted.
    bool anyHost = false;
    bool operator==(const NetworkPolicy&) const = default;
};

struct ResourcePolicy {
    std::uint64_t memoryMb = 2048;
    std::uint64_t processes = 256;
    double cpu = 2;
    /// Empty means unlimited, in these two.
    std::optional<std::uint64_t> timeoutSeconds = 3600;
    std::optional<std::uint64_t> outputBytes = 64 << 20;
    std::uint64_t recordedBytes = 65536;
    std::uint64_t openFiles = 1024;
    std::optional<std::uint64_t> addressSpaceMb;
    bool operator==(const ResourcePolicy&) const = default;
};

struct ProcessPolicy {
    std::uint32_t user = 65534;
    std::uint32_t group = 65534;
    /// In upper case and without "CAP_".
    std::vector<std::string> capabilities;
    std::map<std::string, std::string> environment;
    /// Names, or `anyVariable`.
    std::vector<std::string> allowedEnvironment;
    bool callerSettings = false;
    bool operator==(const ProcessPolicy&) const = default;
};

/// Admits each variable that the caller names, and none that a manifest names.
inline constexpr const char* anyVariable = "*";

/// Only sandboxd sets these.
inline constexpr std::array ownVariables{"SANDBOX_PORT", "SANDBOX_RUNTIME", "SANDBOX_SOCKET", "SANDBOX_EGRESS_SOCKET"};

/// Only names that libseccomp knows are kept.
struct SyscallPolicy {
    SyscallProfile profile = SyscallProfile::Default;
    std::vector<std::string> allow;
    std::vector<std::string> deny;
    bool operator==(const SyscallPolicy&) const = default;
};

struct DevicePolicy {
    /// Normal paths relative to /dev.
    std::vector<std::string> allow{"null", "zero", "full", "random", "urandom", "tty"};
    bool operator==(const DevicePolicy&) const = default;
};

struct Policy {
    std::string id;
    std::string description;
    EnforcementPolicy enforcement;
    FilesystemPolicy filesystem;
    NetworkPolicy network;
    ResourcePolicy resources;
    ProcessPolicy process;
    SyscallPolicy syscalls;
    DevicePolicy devices;
    bool operator==(const Policy&) const = default;
};

/// The controls that the policy asks for at all: not `network` when unrestricted, nor an unlimited `timeout` or
/// `output`, nor `syscalls` with nothing to filter.
std::set<Control> possibleControls(const Policy& policy);
std::set<Control> requiredControls(const Policy& policy);

/// The kernel's number for a name in `ProcessPolicy::capabilities`.
int capabilityNumber(const std::string& name);
/// The kernel's bits for these capabilities.
std::uint64_t capabilityMask(const std::vector<std::string>& names);

/// The entry of `syscalls.allow` that asks for user namespaces on a host that restricts them.
inline constexpr const char* userNamespaceCall = "unshare";
/// In the kernel's order.
const std::vector<std::string>& capabilityNames();

/// As a policy spells it, with no port where it is the scheme's own.
std::string toString(const CredentialUrl& url);

} // namespace sandboxd
