#include "common/policy/policy_reader.hpp"
#include "common/policy/proxy_environment.hpp"

#include <algorithm>
#include <type_traits>

// A fault is for what would be unsafe or could never run; a warning is for what is harmless but has no effect.
namespace sandboxd::document {
namespace {

template <typename Item>
bool isListed(const std::vector<Item>& list, const std::type_identity_t<Item>& item) {
    return std::ranges::find(list, item) != list.end();
}

/// To list something twice means what once does. The order stays, since a list's first entry can be a default.
template <typename Item>
void dropRepeats(std::vector<Item>& list) {
    std::vector<Item> kept;
    for (Item& item : list) {
        if (!isListed(kept, item)) {
            kept.push_back(std::move(item));
        }
    }
    list = std::move(kept);
}

void enforcementRules(const Value& at, const Policy& policy) {
    const std::set<Control> possible = possibleControls(policy);
    for (const Control control : policy.enforcement.requiredControls.value_or(std::set<Control>{})) {
        if (possible.contains(control)) {
            continue;
        }
        const std::string remedy = "list the required controls without it";
        if (control == Control::Network) {
            at["requiredControls"].fault("network is required, but never effective with network.mode unrestricted",
                                         remedy + ", or choose another mode");
            continue;
        }
        const std::string cause = control == Control::Syscalls ? "there is nothing to filter" : "it is unlimited";
        const bool strict = policy.enforcement.mode == Enforcement::Strict;
        at["requiredControls"].warn(nameOf(control) + " is required, but never effective since " + cause +
                                        (strict ? ", so every run is refused" : ""),
                                    remedy);
    }
}

void filesystemRules(const Value& at, FilesystemPolicy& files) {
    for (auto* list : {&files.readOnly, &files.writable}) {
        dropRepeats(*list);
    }
    dropRepeats(files.hide);
    dropRepeats(files.protect);
    if (files.root == RootKind::Custom && !files.rootPath) {
        at["root"].fault("custom needs a tree", "set filesystem.rootPath");
    }
    if (files.root != RootKind::Custom && files.rootPath) {
        at["rootPath"].warn("has no effect with root " + nameOf(files.root), "set filesystem.root to custom");
        files.rootPath.reset();
    }
    for (const SandboxPath& path : files.writable) {
        if (isListed(files.readOnly, path)) {
            at["writable"].fault(cited(path.string()) + " is in filesystem.readOnly too", "keep it in one list");
        }
    }
    if (files.login && !files.home) {
        at["login"].warn("has no effect without a kept home", "set filesystem.home");
        files.login.reset();
    } else if (files.login && files.login->home == files.home) {
        at["login"]["home"].fault("is the sandbox's own home, which would then share all its files", "name another");
    }
    std::set<std::string> places;
    for (const PolicyMount& mount : files.mounts) {
        const std::string& place = mount.inside ? mount.inside->string() : mount.host;
        if (!places.insert(place).second) {
            at["mounts"].fault("two mounts land at " + cited(place), "remove one, or give it another `inside`");
        }
    }
    if (files.project == ProjectMode::None) {
        for (const auto& [key, paths] : {std::pair{"hide", &files.hide}, std::pair{"hidePatterns", &files.hidePatterns},
                                         std::pair{"protect", &files.protect}}) {
            if (at.has(key) && !paths->empty()) {
                at[key].warn("has no effect without a project", "set filesystem.project");
            }
        }
        if (files.projectRoot != ProjectRoot::Cwd) {
            at["projectRoot"].warn("has no effect without a project", "set filesystem.project");
        }
        files.projectRoot = ProjectRoot::Cwd;
        files.hidePatterns.clear();
        files.hide = FilesystemPolicy{}.hide;
        files.protect = FilesystemPolicy{}.protect;
    }
}

/// Only a program that asks the proxy on purpose reaches the host's loopback through `network.hosts`.
void warnOfLoopbackEntries(const Value& at, const NetworkPolicy& network) {
    for (const HostRule& rule : network.hosts) {
        const bool hasHostPort = rule.port ? isListed(network.hostPorts, *rule.port) : !network.hostPorts.empty();
        if (isLoopbackOfClients(rule) && !hasHostPort) {
            at.warn("ordinary clients take " + cited(toString(rule)) +
                        " for the sandbox's own loopback, and are refused there",
                    "to reach the host's, list " + (rule.port ? std::to_string(*rule.port) : "each port") +
                        " in network.hostPorts");
        }
    }
}

void networkRules(const Value& at, NetworkPolicy& network) {
    dropRepeats(network.hosts);
    dropRepeats(network.hostPorts);
    dropRepeats(network.rules);
    const auto idle = [&](const char* key, const char* remedy = "set network.mode to allowlist") {
        at[key].warn("has no effect with network.mode " + nameOf(network.mode), remedy);
    };
    if (network.mode != NetworkMode::Allowlist) {
        if (!network.hosts.empty()) {
            idle("hosts");
            network.hosts.clear();
        }
        if (network.proxyEnv) {
            idle("proxyEnv");
            network.proxyEnv = false;
        }
        if (network.transparent) {
            idle("transparent");
            network.transparent = false;
        }
        if (network.unlisted != Unlisted::Deny) {
            idle("unlisted");
            network.unlisted = Unlisted::Deny;
        }
        if (!network.rules.empty() && network.mode != NetworkMode::Unrestricted) {
            idle("rules");
            network.rules.clear();
        }
        if (network.allowPrivate && network.credentials.empty()) {
            idle("allowPrivate");
            network.allowPrivate = false;
        }
    }
    if ((network.mode == NetworkMode::None || network.mode == NetworkMode::Loopback) &&
        network.dns == DnsMode::System) {
        idle("dns", "remove it");
        network.dns = NetworkPolicy{}.dns;
    }
    if (network.mode == NetworkMode::Unrestricted) {
        if (!network.hostPorts.empty()) {
            idle("hostPorts",
                 "the sandbox can already reach every port of the host, so remove this key or choose another mode");
            network.hostPorts.clear();
        }
        if (!network.rules.empty()) {
            at["rules"].fault("cannot be enforced with network.mode unrestricted, where requests bypass the daemon",
                              "choose allowlist");
        }
        if (!network.credentials.empty()) {
            at["credentials"].fault("cannot work with network.mode unrestricted, where the sandbox has no loopback of "
                                    "its own and every local program could use the key",
                                    "choose allowlist, loopback or none");
        }
    }
    if (network.proxyEnv || network.transparent) {
        warnOfLoopbackEntries(at["hosts"], network);
    }
    const auto name = std::ranges::find(network.hosts, false, &HostRule::isAddress);
    if (network.dns == DnsMode::Disabled && name != network.hosts.end()) {
        at["hosts"].warn("names such as " + cited(name->host) + " are never reached with network.dns disabled",
                         "list addresses, or set network.dns to allowlist");
    }
}

void requestRuleRules(const Value& at, const NetworkPolicy& network) {
    for (const RequestRule& rule : network.rules) {
        const HostRule& host = rule.host;
        const auto isRuled = [&](std::uint16_t port) { return host.port.value_or(port) == port; };
        if (isLoopbackOfClients(host) && std::ranges::any_of(network.hostPorts, isRuled)) {
            at.fault(cited(toString(host)) + " is in network.hostPorts too, where rules do not apply",
                     "remove the port there, or give the rule another");
        }
        const auto isOrigin = [&](const Credential& credential) { return credential.url.origin.host == host.host; };
        const auto lists = [&](const HostRule& listed) {
            return listed.host == host.host && (!listed.port || isRuled(*listed.port));
        };
        if (network.unlisted == Unlisted::Deny && std::ranges::none_of(network.hosts, lists) &&
            std::ranges::none_of(network.credentials, isOrigin)) {
            at.warn(cited(toString(host)) + " is not in network.hosts, and a rule opens no host", "list it there too");
        }
    }
    for (const HostRule& listed : network.hosts) {
        const auto names = [&](const RequestRule& rule) { return rule.host.host == listed.host; };
        const auto reaches = [&](const RequestRule& rule) {
            return names(rule) && (!listed.port || !rule.host.port || rule.host.port == listed.port);
        };
        if (std::ranges::any_of(network.rules, names) && std::ranges::none_of(network.rules, reaches)) {
            at.warn("nothing passes to " + cited(toString(listed)) + ": its host has rules, and none for that port",
                    "add one, or take the port out of network.hosts");
        }
    }
}

void credentialRules(const Value& at, const Policy& policy) {
    std::set<std::string> taken;
    for (const Credential& credential : policy.network.credentials) {
        taken.insert(credential.secret);
    }
    for (const Credential& credential : policy.network.credentials) {
        if (credential.urlVariable && !taken.insert(*credential.urlVariable).second) {
            at.fault(*credential.urlVariable + " would hold two values", "give each urlVariable a name of its own");
        }
        if (!credential.urlVariable && policy.network.mode != NetworkMode::Allowlist &&
            policy.network.mode != NetworkMode::Unrestricted) {
            at.fault(credential.secret + " has no urlVariable, so its URL is reached only with network.mode allowlist",
                     "set that mode, with transparent or proxyEnv, or give it a urlVariable");
        }
        if (policy.network.dns == DnsMode::Disabled && !credential.url.origin.isAddress) {
            at.warn(cited(credential.url.origin.host) + " is never reached with network.dns disabled",
                    "use an address, or set network.dns to allowlist");
        }
    }
    for (const std::string& name : taken) {
        if (isListed(policy.process.allowedEnvironment, name)) {
            at.fault(name + " is in process.allowedEnvironment too, which would let the caller's value in",
                     "remove it there");
        }
        if (policy.process.environment.contains(name)) {
            at.fault(name + " is set in process.environment too", "remove it there");
        }
    }
}

void processRules(const Value& at, ProcessPolicy& process) {
    dropRepeats(process.capabilities);
    dropRepeats(process.allowedEnvironment);
    for (const char* name : ownVariables) {
        if (process.environment.erase(name) != 0) {
            at["environment"][name].warn("has no effect, since sandboxd sets this variable", "remove it");
        }
        if (std::erase(process.allowedEnvironment, name) != 0) {
            at["allowedEnvironment"].warn(std::string(name) + " never comes in, since sandboxd sets it", "remove it");
        }
    }
}

void syscallRules(const Value& at, SyscallPolicy& syscalls) {
    dropRepeats(syscalls.allow);
    dropRepeats(syscalls.deny);
    for (const std::string name : {"execve", "exit_group"}) {
        const std::string need =
            "no program can " + std::string(name == "execve" ? "start" : "end") + " without " + name;
        if (isListed(syscalls.deny, name)) {
            at["deny"].fault(need, "remove it");
        } else if (syscalls.profile == SyscallProfile::Custom && !isListed(syscalls.allow, name)) {
            at["allow"].fault("profile custom passes only this list, and " + need, "add it");
        }
    }
    // unshare also asks for user namespaces, which a host may deny under any profile.
    if (syscalls.profile == SyscallProfile::None &&
        std::erase_if(syscalls.allow, [](const std::string& name) { return name != userNamespaceCall; }) != 0) {
        at["allow"].warn("has no effect with profile none, which denies nothing", "remove it, or choose a profile");
    }
    for (const std::string& name : syscalls.deny) {
        if (std::erase(syscalls.allow, name) != 0) {
            at["allow"].warn(name + " stays denied, since syscalls.deny always wins", "keep it in one list");
        }
    }
}

} // namespace

void applyPolicyRules(const Value& root, Policy& policy) {
    enforcementRules(root["enforcement"], policy);
    filesystemRules(root["filesystem"], policy.filesystem);
    networkRules(root["network"], policy.network);
    requestRuleRules(root["network"]["rules"], policy.network);
    credentialRules(root["network"]["credentials"], policy);
    processRules(root["process"], policy.process);
    if (const auto home = policy.process.environment.find("HOME");
        policy.filesystem.home && home != policy.process.environment.end() && !home->second.starts_with('/')) {
        root["filesystem"]["home"].fault("a kept home needs an absolute HOME", "correct process.environment.HOME");
    }
    syscallRules(root["syscalls"], policy.syscalls);
    dropRepeats(policy.devices.allow);
}

} // namespace sandboxd::document
