#include "common/policy/policy_reader.hpp"

#include "common/policy/bounds.hpp"
#include "common/policy/names.hpp"
#include "common/policy/path_patterns.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>

// Each key by itself. The rules between keys are in policy_rules.cpp.
namespace sandboxd::document {
namespace {

std::string readPathText(const Value& value) {
    std::string path = value.text();
    if (path.find_first_of("*?") != std::string::npos) {
        throw Error(cited(path) + " is a pattern, and patterns are not expanded", "list each path, or their folder");
    }
    if (path.size() > 4095) {
        throw Error("the path is longer than the limit of 4095 bytes");
    }
    return path;
}

SandboxPath readSandboxPath(const Value& value) {
    return SandboxPath(readPathText(value));
}

std::string readHostPath(const Value& value) {
    const std::string path = value.is("~") ? "~" : readPathText(value);
    if (path == "~" || path.starts_with("~/")) {
        const std::string below = SandboxPath('/' + path.substr(1)).string();
        return below == "/" ? "~" : '~' + below;
    }
    if (!path.starts_with('/')) {
        throw Error(cited(path) + " is not an absolute path", "start it with / or ~/");
    }
    return SandboxPath(path).string();
}

std::string relativePath(const std::string& path, const std::string& base) {
    const bool isRelative =
        !path.starts_with('/') && !path.starts_with("~/") && ('/' + path + '/').find("/../") == std::string::npos;
    std::string normal = isRelative ? SandboxPath('/' + path).string().substr(1) : "";
    if (normal.empty() || normal.starts_with("~/")) {
        throw Error(cited(path) + " is not a path within " + base, "write it relative to " + base + ", with no \"..\"");
    }
    return normal;
}

std::string readProjectPath(const Value& value) {
    return relativePath(readPathText(value), "the project");
}

std::string readHiddenPath(const Value& value) {
    if (value.text().find_first_of("*?") != std::string::npos) {
        throw Error(cited(value.text()) + " is a pattern, and patterns are not expanded here",
                    "list it in filesystem.hidePatterns");
    }
    return readProjectPath(value);
}

std::string readPattern(const Value& value) {
    std::string pattern = value.text();
    PathPatterns::check(pattern);
    return pattern;
}

std::string readAllowedVariable(const Value& value) {
    return value.is(anyVariable) ? anyVariable : readVariable(value);
}

PolicyMount readMount(const Value& value) {
    PolicyMount mount;
    value.section([&](Section& keys) {
        keys.required("host", [&](const Value& v) { mount.host = readHostPath(v); });
        keys.optional("inside", [&](const Value& v) { mount.inside = readSandboxPath(v); });
        keys.optional("mode", [&](const Value& v) { mount.mode = v.word<MountMode>(); });
        keys.optional("optional", [&](const Value& v) { mount.optional = v.boolean(); });
    });
    return mount;
}

SharedLogin readSharedLogin(const Value& value) {
    SharedLogin login;
    value.section([&](Section& keys) {
        keys.required("home", [&](const Value& v) { login.home = readId(v); });
        readLoginFiles(keys, login);
    });
    return login;
}

std::optional<std::uint64_t> readLimit(const Value& value, std::uint64_t least, std::uint64_t most,
                                       std::string_view none) {
    return value.is(none) ? std::nullopt : std::optional(value.whole(least, most, none));
}

std::string readCapability(const Value& value) {
    const std::string written = boost::to_lower_copy(value.text());
    const std::string name = written.substr(written.starts_with("cap_") ? 4 : 0);
    if (name == "sys_admin" || name == "sys_ptrace") {
        throw Error(value.text() + " would let the workload undo the other controls", "remove it");
    }
    const auto& names = capabilityNames();
    const auto found = std::ranges::find(names, boost::to_upper_copy(name));
    if (found == names.end()) {
        throw Error(cited(value.text()) + " is not a capability",
                    suggestion(name, names, "see capabilities(7) for the names"));
    }
    return *found;
}

std::vector<std::string> readSyscalls(const Value& value) {
    std::vector<std::string> names;
    int suggestionsLeft = 20; // each one is a search through all the calls
    value.eachItem([&](const Value& item) {
        std::string name = boost::to_lower_copy(item.text());
        if (isSyscall(name)) {
            names.push_back(std::move(name));
        } else {
            item.warn(cited(item.text()) + " is not a system call that libseccomp knows, so it is skipped",
                      suggestionsLeft-- > 0 ? suggestion(name, syscallNames()) : "");
        }
    });
    return names;
}

std::vector<std::string> readDevices(const Value& value) {
    constexpr std::array<std::string_view, 7> privateNodes{"shm", "pts", "ptmx", "fd", "stdin", "stdout", "stderr"};
    std::vector<std::string> devices;
    value.eachItem([&](const Value& item) {
        const std::string written = readPathText(item);
        std::string name = relativePath(written.substr(written.starts_with("/dev/") ? 5 : 0), "/dev");
        if (std::ranges::find(privateNodes, name.substr(0, name.find('/'))) == privateNodes.end()) {
            devices.push_back(std::move(name));
        } else {
            item.warn(cited(written) + " has no effect, since a sandbox always has its own", "remove it");
        }
    });
    return devices;
}

void readKeys(Section& keys, EnforcementPolicy& to) {
    keys.optional("mode", [&](const Value& v) { to.mode = v.word<Enforcement>(); });
    keys.optional("requiredControls", [&](const Value& v) {
        auto& controls = to.requiredControls.emplace();
        v.eachItem([&](const Value& item) { controls.insert(item.word<Control>()); });
    });
}

void readKeys(Section& keys, FilesystemPolicy& to) {
    keys.optional("root", [&](const Value& v) { to.root = v.word<RootKind>(); });
    keys.optional("rootPath", [&](const Value& v) { to.rootPath = readHostPath(v); });
    keys.optional("readOnly", [&](const Value& v) { to.readOnly = v.list(readSandboxPath); });
    keys.optional("writable", [&](const Value& v) { to.writable = v.list(readSandboxPath); });
    keys.optional("project", [&](const Value& v) { to.project = v.word<ProjectMode>(); });
    keys.optional("projectRoot", [&](const Value& v) { to.projectRoot = v.word<ProjectRoot>(); });
    keys.optional("toolchains", [&](const Value& v) { to.toolchains = v.word<Toolchains>(); });
    keys.optional("home", [&](const Value& v) { to.home = v.is("none") ? std::nullopt : std::optional(readId(v)); });
    keys.optional("homeFiles", [&](const Value& v) { to.homeFiles = readHomeFiles(v); });
    keys.optional("login", [&](const Value& v) { to.login = readSharedLogin(v); });
    keys.optional("mounts", [&](const Value& v) { to.mounts = v.list(readMount); });
    keys.optional("hide", [&](const Value& v) { to.hide = v.list(readHiddenPath); });
    keys.optional("hidePatterns", [&](const Value& v) { to.hidePatterns = v.list(readPattern); });
    keys.optional("protect", [&](const Value& v) { to.protect = v.list(readProjectPath); });
    keys.optional("storage", [&](const Value& v) { to.storage = v.word<Storage>(); });
    keys.optional("maxWorkspaceMb", [&](const Value& v) { to.maxWorkspaceMb = v.whole(1, bounds::megabytes); });
    keys.optional("followSymlinks", [&](const Value& v) { to.followSymlinks = v.boolean(); });
}

void readKeys(Section& keys, NetworkPolicy& to) {
    keys.optional("mode", [&](const Value& v) { to.mode = v.word<NetworkMode>(); });
    keys.optional("hosts", [&](const Value& v) {
        to.hosts = v.list([](const Value& item) { return parseHostRule(item.text()); });
    });
    keys.optional("dns", [&](const Value& v) { to.dns = v.word<DnsMode>(); });
    keys.optional("proxyEnv", [&](const Value& v) { to.proxyEnv = v.boolean(); });
    keys.optional("allowPrivate", [&](const Value& v) { to.allowPrivate = v.boolean(); });
    keys.optional("hostPorts", [&](const Value& v) { to.hostPorts = v.list(readPort); });
    keys.optional("credentials", [&](const Value& v) { to.credentials = v.list(readCredential); });
    keys.optional("transparent", [&](const Value& v) { to.transparent = v.boolean(); });
    keys.optional("unlisted", [&](const Value& v) { to.unlisted = v.word<Unlisted>(); });
    keys.optional("askSeconds", [&](const Value& v) { to.askSeconds = v.whole(1, 3600); });
    keys.optional("askUnattended", [&](const Value& v) { to.askUnattended = v.boolean(); });
    keys.optional("rules", [&](const Value& v) { to.rules = v.list(readRequestRule); });
}

void readKeys(Section& keys, ResourcePolicy& to) {
    keys.optional("memoryMb", [&](const Value& v) { to.memoryMb = v.whole(16, bounds::megabytes); });
    keys.optional("processes", [&](const Value& v) { to.processes = v.whole(1, bounds::processes); });
    keys.optional("cpu", [&](const Value& v) { to.cpu = v.positive(bounds::cores); });
    keys.optional("timeoutSeconds",
                  [&](const Value& v) { to.timeoutSeconds = readLimit(v, 1, bounds::seconds, "unlimited"); });
    keys.optional("outputBytes",
                  [&](const Value& v) { to.outputBytes = readLimit(v, 1024, bounds::outputBytes, "unlimited"); });
    keys.optional("recordedBytes", [&](const Value& v) { to.recordedBytes = v.whole(0, bounds::recordedBytes); });
    keys.optional("openFiles", [&](const Value& v) { to.openFiles = v.whole(8, bounds::openFiles); });
    keys.optional("addressSpaceMb",
                  [&](const Value& v) { to.addressSpaceMb = readLimit(v, 1, bounds::megabytes, "off"); });
}

void readKeys(Section& keys, ProcessPolicy& to) {
    keys.optional("user", [&](const Value& v) { to.user = static_cast<std::uint32_t>(v.whole(0, bounds::userId)); });
    keys.optional("group", [&](const Value& v) { to.group = static_cast<std::uint32_t>(v.whole(0, bounds::userId)); });
    keys.optional("capabilities", [&](const Value& v) { to.capabilities = v.list(readCapability); });
    keys.optional("environment", [&](const Value& v) { to.environment = readEnvironment(v); });
    keys.optional("allowedEnvironment", [&](const Value& v) { to.allowedEnvironment = v.list(readAllowedVariable); });
    keys.optional("callerSettings", [&](const Value& v) { to.callerSettings = v.boolean(); });
}

void readKeys(Section& keys, SyscallPolicy& to) {
    keys.optional("profile", [&](const Value& v) { to.profile = v.word<SyscallProfile>(); });
    keys.optional("allow", [&](const Value& v) { to.allow = readSyscalls(v); });
    keys.optional("deny", [&](const Value& v) { to.deny = readSyscalls(v); });
}

void readKeys(Section& keys, DevicePolicy& to) {
    keys.optional("allow", [&](const Value& v) { to.allow = readDevices(v); });
}

} // namespace

std::map<std::string, std::string> readEnvironment(const Value& value) {
    std::map<std::string, std::string> environment;
    value.eachEntry([&](const Value& entry) {
        const std::string& name = entry.key();
        if (name.empty() || name.size() > 255 || name == "<<" ||
            std::ranges::any_of(name, [](unsigned char c) { return c <= ' ' || c > '~' || c == '='; })) {
            throw Error("this is not the name of a variable", "write each one as `NAME: value`");
        }
        environment[name] = entry.text();
    });
    return environment;
}

std::string readHomePath(const Value& value) {
    return relativePath(readPathText(value), "the home");
}

std::map<std::string, std::string> readHomeFiles(const Value& value) {
    std::map<std::string, std::string> files;
    value.eachEntry([&](const Value& entry) { files[relativePath(entry.key(), "the home")] = entry.text(); });
    return files;
}

void readLoginFiles(Section& keys, SharedLogin& to) {
    keys.required("files", [&](const Value& v) { to.files = v.list(readHomePath); });
    keys.optional("exceptWith", [&](const Value& v) { to.exceptWith = v.list(&Value::text); });
}

LoadedPolicy readPolicy(const Node& root) {
    Findings findings;
    const Value document(root, {}, findings);
    Policy policy;
    document.section([&](Section& keys) {
        const auto part = [&](std::string_view key, auto& to) {
            keys.nested(key, [&](Section& inner) { readKeys(inner, to); });
        };
        keys.described("$schema");
        keys.required("id", [&](const Value& v) { policy.id = readId(v); });
        keys.optional("description", [&](const Value& v) { policy.description = v.prose(); });
        keys.described("extends");
        part("enforcement", policy.enforcement);
        part("filesystem", policy.filesystem);
        part("network", policy.network);
        part("resources", policy.resources);
        part("process", policy.process);
        part("syscalls", policy.syscalls);
        part("devices", policy.devices);
    });
    findings.throwFaults();
    applyPolicyRules(document, policy);
    findings.throwFaults();
    return {.policy = std::move(policy), .warnings = findings.warnings()};
}

} // namespace sandboxd::document
