#include "common/policy/policy_writer.hpp"

#include "common/document/document_writer.hpp"
#include "common/policy/catalog.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <type_traits>

namespace sandboxd {
namespace {

using document::Kind;
using document::Node;

Node nodeOf(const std::string& text) {
    return {.kind = Kind::String, .text = text};
}

Node nodeOf(const SandboxPath& path) {
    return nodeOf(path.string());
}

Node nodeOf(const HostRule& rule) {
    return nodeOf(toString(rule));
}

template <typename Scalar>
    requires std::is_scalar_v<Scalar>
Node nodeOf(Scalar value) {
    if constexpr (std::is_enum_v<Scalar>) {
        return nodeOf(nameOf(value));
    } else {
        return {.kind = Kind::Literal, .text = fmt::format("{}", value)};
    }
}

Node nodeOf(const PolicyMount& mount);
Node nodeOf(const Credential& credential);
Node nodeOf(const RequestRule& rule);
Node nodeOf(const SharedLogin& login);
Node nodeOf(const std::map<std::string, std::string>& texts);

template <typename Item>
Node nodeOf(const std::vector<Item>& items) {
    Node list{.kind = Kind::List};
    for (const Item& item : items) {
        list.children.push_back(nodeOf(item));
    }
    return list;
}

class MapNode {
public:
    MapNode& put(const std::string& key, Node value) {
        value.key = key;
        node_.children.push_back(std::move(value));
        return *this;
    }
    template <typename T>
    MapNode& add(const std::string& key, const T& value) {
        return put(key, nodeOf(value));
    }
    template <typename T>
    MapNode& add(const std::string& key, const std::optional<T>& value) {
        return value ? add(key, *value) : *this;
    }
    MapNode& limit(const std::string& key, std::optional<std::uint64_t> value, const std::string& none) {
        return value ? add(key, *value) : add(key, none);
    }
    Node take() { return std::move(node_); }

private:
    Node node_{.kind = Kind::Map};
};

Node nodeOf(const PolicyMount& mount) {
    MapNode map;
    map.add("host", mount.host).add("inside", mount.inside).add("mode", mount.mode).add("optional", mount.optional);
    return map.take();
}

Node nodeOf(const Credential& credential) {
    MapNode map;
    map.add("secret", credential.secret).add("url", toString(credential.url));
    map.add("header", credential.headerName + ": " + credential.headerTemplate);
    return map.add("urlVariable", credential.urlVariable).add("placeholder", credential.placeholder).take();
}

Node nodeOf(const RequestRule& rule) {
    MapNode map;
    map.add("host", rule.host);
    if (!rule.methods.empty()) {
        map.add("methods", rule.methods);
    }
    if (!rule.paths.empty()) {
        map.add("paths", rule.paths);
    }
    return map.take();
}

Node nodeOf(const SharedLogin& login) {
    return MapNode().add("home", login.home).add("files", login.files).add("exceptWith", login.exceptWith).take();
}

Node nodeOf(const std::map<std::string, std::string>& texts) {
    MapNode map;
    for (const auto& [name, text] : texts) {
        map.add(name, text);
    }
    return map.take();
}

Node nodeOf(const FilesystemPolicy& files) {
    MapNode map;
    map.add("root", files.root).add("rootPath", files.rootPath);
    map.add("readOnly", files.readOnly).add("writable", files.writable);
    map.add("project", files.project).add("projectRoot", files.projectRoot);
    map.add("toolchains", files.toolchains).add("home", files.home.value_or("none"));
    if (!files.homeFiles.empty()) {
        map.add("homeFiles", files.homeFiles);
    }
    map.add("login", files.login).add("mounts", files.mounts);
    if (files.project != ProjectMode::None) {
        map.add("hide", files.hide).add("hidePatterns", files.hidePatterns).add("protect", files.protect);
    }
    map.add("storage", files.storage);
    return map.add("maxWorkspaceMb", files.maxWorkspaceMb).add("followSymlinks", files.followSymlinks).take();
}

Node nodeOf(const NetworkPolicy& network) {
    MapNode map;
    map.add("mode", network.mode).add("hosts", network.hosts).add("dns", network.dns);
    map.add("proxyEnv", network.proxyEnv).add("allowPrivate", network.allowPrivate);
    map.add("hostPorts", network.hostPorts).add("credentials", network.credentials);
    map.add("transparent", network.transparent).add("unlisted", network.unlisted);
    map.add("askSeconds", network.askSeconds).add("askUnattended", network.askUnattended);
    return map.add("rules", network.rules).take();
}

Node nodeOf(const ResourcePolicy& limits) {
    MapNode map;
    map.add("memoryMb", limits.memoryMb).add("processes", limits.processes).add("cpu", limits.cpu);
    map.limit("timeoutSeconds", limits.timeoutSeconds, "unlimited");
    map.limit("outputBytes", limits.outputBytes, "unlimited");
    map.add("recordedBytes", limits.recordedBytes).add("openFiles", limits.openFiles);
    return map.limit("addressSpaceMb", limits.addressSpaceMb, "off").take();
}

Node nodeOf(const ProcessPolicy& process) {
    MapNode map;
    map.add("user", process.user).add("group", process.group).add("capabilities", process.capabilities);
    map.add("environment", process.environment).add("allowedEnvironment", process.allowedEnvironment);
    return map.add("callerSettings", process.callerSettings).take();
}

Node policyTree(const Policy& policy) {
    const std::set<Control> required = requiredControls(policy);
    const std::vector<Control> controls(required.begin(), required.end());
    const SyscallPolicy& calls = policy.syscalls;
    MapNode map;
    map.add("id", policy.id).add("description", policy.description);
    map.put("enforcement", MapNode().add("mode", policy.enforcement.mode).add("requiredControls", controls).take());
    map.put("filesystem", nodeOf(policy.filesystem)).put("network", nodeOf(policy.network));
    map.put("resources", nodeOf(policy.resources)).put("process", nodeOf(policy.process));
    map.put("syscalls",
            MapNode().add("profile", calls.profile).add("allow", calls.allow).add("deny", calls.deny).take());
    return map.put("devices", MapNode().add("allow", policy.devices.allow).take()).take();
}

bool isSameTree(const Node& left, const Node& right) {
    return left.key == right.key && left.text == right.text &&
           std::ranges::equal(left.children, right.children, isSameTree);
}

void dropDefaults(Node& map, const Node& defaults, const std::string& prefix, const PolicyComments& comments) {
    for (Node& entry : map.children) {
        const Node* usual = defaults.find(entry.key);
        if (usual == nullptr) {
            continue;
        }
        if (entry.kind == Kind::Map) {
            dropDefaults(entry, *usual, prefix + entry.key + '.', comments);
        }
        const bool isDefault = entry.kind == Kind::Map ? entry.children.empty() : isSameTree(entry, *usual);
        if (isDefault && !comments.contains(prefix + entry.key)) {
            entry.kind = Kind::Empty;
        }
    }
    std::erase_if(map.children, [](const Node& entry) { return entry.kind == Kind::Empty; });
}

} // namespace

std::string policyToJsonText(const Policy& policy) {
    return document::toJsonText(policyTree(policy));
}

std::string policyToYamlText(const Policy& policy) {
    return document::toYamlText(policyTree(policy), {});
}

std::string policyToCommentedYaml(const Policy& policy, const PolicyComments& comments) {
    Node tree = policyTree(policy);
    dropDefaults(tree, policyTree({}), {}, comments);
    return document::toYamlText(tree, comments);
}

} // namespace sandboxd
