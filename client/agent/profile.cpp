#include "client/agent/profile.hpp"

#include "common/document/document_file.hpp"
#include "common/policy/names.hpp"
#include "common/policy/policy_reader.hpp"
#include "common/sys/installation.hpp"
#include "common/sys/user_paths.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace sandboxd::client {
namespace {

using document::Section;
using document::Value;

/// It leaves room for the project's in the names of the sandbox and the home.
constexpr std::size_t maxAgentName = 24;

/// The first of that name that is not in `chain`: to a profile, its own name means the installed one.
HostPath findProfile(const std::string& name, const std::vector<HostPath>& chain) {
    bool met = false;
    for (const HostPath& directory : {user_paths::agents(), installation::agentCatalog()}) {
        const auto file = isId(name) ? document::findFile(directory, name) : std::nullopt;
        if (file && std::ranges::count(chain, *file) == 0) {
            return *file;
        }
        met = met || file;
    }
    if (met) {
        throw Error(document::cited(name) + " would extend itself", "remove one `extends`");
    }
    throw Error(
        "there is no agent " + document::cited(name),
        document::suggestion(name, agentNames(),
                             "see `sandboxctl agent list`, or add a profile to " + user_paths::agents().native()));
}

document::Node resolveProfile(std::vector<HostPath> chain) {
    document::Node own = document::parseTrustedFile(chain.back());
    const document::Node* extends = own.find("extends");
    if (extends == nullptr) {
        return own;
    }
    try {
        document::Findings findings;
        chain.push_back(findProfile(Value(*extends, {}, findings).text(), chain));
    } catch (const Error& failure) {
        throw Error(extends->position.say(std::string("extends: ") + failure.what()));
    }
    document::Node parent = resolveProfile(std::move(chain));
    document::merge(parent, std::move(own));
    return parent;
}

void readSettings(Section& keys, AgentSettings& to) {
    keys.optional("arguments", [&](const Value& v) { to.arguments = v.list(&Value::text); });
    keys.optional("environment", [&](const Value& v) { to.environment = document::readEnvironment(v); });
    keys.optional("hosts", [&](const Value& v) {
        to.hosts = v.list([](const Value& item) { return parseHostRule(item.text()); });
    });
}

AgentApi readApi(const Value& value) {
    AgentApi api;
    value.section([&](Section& keys) {
        document::readCredentialKeys(keys, api.credential);
        readSettings(keys, api.settings);
    });
    return api;
}

AgentLogin readLogin(const Value& value, const std::string& agent) {
    AgentLogin login;
    login.shared.home = agent + "-login";
    value.section([&](Section& keys) {
        document::readLoginFiles(keys, login.shared);
        keys.optional("ports", [&](const Value& v) { login.ports = v.list(document::readPort); });
        readSettings(keys, login.settings);
    });
    return login;
}

std::string readProgram(const Value& value) {
    std::string program = value.text();
    if (program.empty() || program.find_first_of("/ ") != std::string::npos) {
        throw Error(document::cited(program) + " is not the name of a program",
                    "put its directory on PATH, and its options in `arguments`");
    }
    return program;
}

void readProfileKeys(Section& keys, AgentProfile& to) {
    keys.described("$schema");
    keys.described("extends");
    keys.optional("description", [&](const Value& v) { to.description = v.prose(); });
    keys.required("program", [&](const Value& v) { to.program = readProgram(v); });
    keys.optional("install", [&](const Value& v) { to.install = v.prose(); });
    readSettings(keys, to.settings);
    keys.optional("yolo", [&](const Value& v) { to.yolo = v.list(&Value::text); });
    keys.optional("homeFiles", [&](const Value& v) { to.homeFiles = document::readHomeFiles(v); });
    keys.optional("instructions", [&](const Value& v) { to.instructions = v.list(document::readHomePath); });
    keys.optional("apis", [&](const Value& v) { to.apis = v.list(readApi); });
    keys.optional("login", [&](const Value& v) { to.login = readLogin(v, to.name); });
}

/// Else the user's own token would come in with them.
void refuseTokensAmongInstructions(const Value& root, const AgentProfile& profile) {
    for (const std::string& path : profile.instructions) {
        const auto isHeld = [&](const std::string& file) { return isWithin('/' + file, '/' + path); };
        if (profile.login && std::ranges::any_of(profile.login->shared.files, isHeld)) {
            root["instructions"].fault(document::cited(path) + " holds a file of login.files",
                                       "name the instruction files themselves");
        }
    }
}

} // namespace

std::vector<std::string> agentNames() {
    std::set<std::string> names;
    for (const HostPath& directory : {user_paths::agents(), installation::agentCatalog()}) {
        std::error_code absent;
        for (const auto& entry : std::filesystem::directory_iterator(directory, absent)) {
            if (document::hasDocumentExtension(entry.path()) && !entry.path().filename().native().starts_with('.')) {
                names.insert(entry.path().stem());
            }
        }
    }
    return {names.begin(), names.end()};
}

AgentProfile loadAgentProfile(const std::string& name) {
    if ((!isId(name) || name.size() > maxAgentName || name == "list") && std::ranges::count(agentNames(), name) != 0) {
        throw Error(document::cited(name) + " cannot be an agent's name",
                    fmt::format("name its file with up to {} lower-case letters, digits and hyphens, and not \"list\"",
                                maxAgentName));
    }
    AgentProfile profile;
    profile.name = name;
    profile.file = findProfile(name, {});
    const document::Node tree = resolveProfile({profile.file});
    document::Findings findings;
    const Value root(tree, {}, findings);
    root.section([&](Section& keys) { readProfileKeys(keys, profile); });
    refuseTokensAmongInstructions(root, profile);
    findings.throwFaults();
    return profile;
}

} // namespace sandboxd::client
