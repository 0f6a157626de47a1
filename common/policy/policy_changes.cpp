// --set, --allow and --home. Each becomes a small document that is laid over the policy's tree, so that it is read and
// checked like a file.

#include "common/policy/policy_reader.hpp"
#include "common/policy/proxy_environment.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

namespace sandboxd::document {
namespace {

constexpr std::size_t maxChanges = 256;

/// Only a variable's name, which comes third, may hold dots.
std::vector<std::string> keysOf(std::string_view dotted) {
    std::vector<std::string> keys;
    for (std::size_t dot = dotted.find('.'); dot != std::string_view::npos && keys.size() < 2; dot = dotted.find('.')) {
        keys.emplace_back(dotted.substr(0, dot));
        dotted.remove_prefix(dot + 1);
    }
    keys.emplace_back(dotted);
    return keys;
}

Node* nodeAt(Node& root, const std::vector<std::string>& keys) {
    Node* node = &root;
    for (auto key = keys.begin(); key != keys.end() && node != nullptr; ++key) {
        node = node->find(*key);
    }
    return node;
}

void moveTo(Node& node, const Position& position) {
    node.position = node.keyPosition = position;
    for (Node& child : node.children) {
        moveTo(child, position);
    }
}

Node parseValue(const std::string& text, const std::string& name) {
    Node document = parse("value: " + text, name);
    if (document.children.size() != 1) {
        throw Error(printable(name) + ": the value goes on past its line", "write it on one line, as in {a: 1, b: 2}");
    }
    return std::move(document.children.front());
}

/// What the policy has at `keys`, or else the format's default, with `more` after it.
Node appended(Node& root, const std::vector<std::string>& keys, Node more, const std::string& name) {
    Node defaults = parse(policyToJsonText({.filesystem = {.project = ProjectMode::ReadOnly}}), name);
    const Node* usual = nodeAt(defaults, keys);
    if (usual == nullptr ? keys.size() < 3 : usual->kind == Kind::Map) {
        return more; // maps merge anyway, and the reader names an unknown key
    }
    if (usual == nullptr || usual->kind != Kind::List) {
        throw Error(printable(name) + ": only a list can be added to", "write = in place of +=");
    }
    const Node* written = nodeAt(root, keys);
    Node list = written != nullptr ? *written : *usual;
    list.position = more.position;
    if (more.kind == Kind::List) {
        std::ranges::move(more.children, std::back_inserter(list.children));
    } else {
        more.key.clear();
        list.children.push_back(std::move(more));
    }
    return list;
}

void put(Node& root, const std::vector<std::string>& keys, Node value) {
    for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
        value.key = *key;
        value.keyPosition = value.position;
        Node map{.kind = Kind::Map, .position = value.position};
        map.children.push_back(std::move(value));
        value = std::move(map);
    }
    value.position = root.position;
    merge(root, std::move(value));
}

/// `flag` is for messages.
void change(Node& root, const std::string& setting, const std::string& flag) {
    const std::size_t equals = setting.find('=');
    const bool appends = equals != std::string::npos && equals > 0 && setting[equals - 1] == '+';
    const std::vector<std::string> keys = keysOf(setting.substr(0, appends ? equals - 1 : equals));
    if (equals == std::string::npos || std::ranges::count(keys, "") != 0 || setting.size() > maxFileBytes) {
        throw Error(fmt::format("--set {} is not KEY=VALUE", cited(setting)),
                    "write it like resources.memoryMb=512, or syscalls.allow+=ptrace to add to a list");
    }
    if (keys.front() == "id" || keys.front() == "extends") {
        throw Error("--set cannot change " + keys.front(), "name the policy with -p");
    }
    Node value = parseValue(setting.substr(equals + 1), flag);
    if (value.kind == Kind::Empty) {
        throw Error(printable(flag) + " has no value", R"(write [] for an empty list, or "" for empty text)");
    }
    moveTo(value, {std::make_shared<const Source>(Source{flag, {}})});
    put(root, keys, appends ? appended(root, keys, std::move(value), flag) : std::move(value));
}

bool says(Node& root, const char* key, std::string_view word) {
    const Node* node = nodeAt(root, {"network", key});
    return node != nullptr && boost::iequals(node->text, word);
}

void allowHost(Node& root, const std::string& text) {
    const std::string flag = "--allow " + text;
    HostRule rule;
    try {
        rule = parseHostRule(text);
    } catch (const Error& error) {
        throw Error(fmt::format("--allow: {}", error.what()));
    }
    change(root, fmt::format("network.hosts+=\"{}\"", toString(rule)), flag);
    if (says(root, "mode", "unrestricted")) {
        return; // the reader warns that it has no effect
    }
    change(root, "network.mode=allowlist", flag);
    change(root, "network.proxyEnv=true", flag);
    change(root, "network.transparent=true", flag);
    if (!rule.isAddress && says(root, "dns", "disabled")) {
        change(root, "network.dns=allowlist", flag);
    }
    if (isLoopbackOfClients(rule)) {
        if (!rule.port) {
            throw Error(printable(flag) + " needs a port, since the sandbox has a loopback of its own",
                        "write it like localhost:5432");
        }
        change(root, fmt::format("network.hostPorts+={}", *rule.port), flag);
    }
}

} // namespace

void applyChanges(Node& root, const PolicyChanges& changes) {
    if (changes.set.size() + changes.allow.size() > maxChanges) {
        throw Error(fmt::format("a run may change its policy at most {} times", maxChanges), "write a policy file");
    }
    // Hosts that the policy lists to no effect must not come in with the one that is asked for.
    if (Node* hosts = nodeAt(root, {"network", "hosts"});
        hosts != nullptr && !changes.allow.empty() && !says(root, "mode", "allowlist")) {
        hosts->children.clear();
    }
    for (const std::string& setting : changes.set) {
        change(root, setting, "--set " + setting.substr(0, std::min<std::size_t>(setting.find_first_of("+="), 80)));
    }
    for (const std::string& host : changes.allow) {
        allowHost(root, host);
    }
    if (changes.home) {
        if (!isId(*changes.home)) {
            throw Error(fmt::format("--home {} is not a name", cited(*changes.home)),
                        "use up to 64 lower-case letters, digits and hyphens; a home is not a path of the host's");
        }
        change(root, fmt::format("filesystem.home=\"{}\"", *changes.home), "--home");
    }
}

} // namespace sandboxd::document
