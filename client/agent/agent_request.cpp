#include "client/agent/agent_request.hpp"

#include "common/evidence/sha256.hpp"
#include "common/json/json.hpp"
#include "common/policy/catalog.hpp"
#include "common/sys/user_paths.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

namespace sandboxd::client {
namespace {

constexpr std::size_t maxProjectLetters = 16;

void addSettings(AgentSettings& to, const AgentSettings& more) {
    to.arguments.insert(to.arguments.end(), more.arguments.begin(), more.arguments.end());
    to.hosts.insert(to.hosts.end(), more.hosts.begin(), more.hosts.end());
    for (const auto& [name, value] : more.environment) {
        to.environment[name] = value;
    }
}

AgentSettings settingsFor(const AgentProfile& profile, const AgentStart& start) {
    AgentSettings settings = profile.settings;
    for (const AgentApi& api : start.apis) {
        addSettings(settings, api.settings);
    }
    if (start.apis.empty() && profile.login) {
        addSettings(settings, profile.login->settings);
    }
    if (start.yolo) {
        settings.arguments.insert(settings.arguments.end(), profile.yolo.begin(), profile.yolo.end());
    }
    return settings;
}

/// Only the daemon knows a value such as an API's local URL, so a shell inside fills in each "${NAME}".
std::vector<std::string> commandOf(const HostPath& program, std::vector<std::string> arguments) {
    if (std::ranges::none_of(arguments, [](const std::string& word) { return word.find("${") != std::string::npos; })) {
        arguments.insert(arguments.begin(), program);
        return arguments;
    }
    std::string script = R"(exec "$0")";
    for (std::string& word : arguments) {
        for (const std::string special : {"\\", "\"", "`", "$"}) {
            boost::replace_all(word, special, '\\' + special);
        }
        script += " \"" + boost::replace_all_copy(word, "\\${", "${") + '"';
    }
    return {"/bin/sh", "-c", script + R"( "$@")", program};
}

Json credentialsOf(const std::vector<AgentApi>& apis) {
    Json list = Json::array();
    for (const AgentApi& api : apis) {
        const Credential& credential = api.credential;
        list.push_back({{"secret", credential.secret},
                        {"url", toString(credential.url)},
                        {"header", credential.headerName + ": " + credential.headerTemplate}});
        if (credential.urlVariable) {
            list.back()["urlVariable"] = *credential.urlVariable;
        }
        if (credential.placeholder) {
            list.back()["placeholder"] = *credential.placeholder;
        }
    }
    return list;
}

Json instructionMounts(const AgentProfile& profile) {
    Json list = Json::array();
    for (const std::string& path : profile.instructions) {
        if (std::error_code absent; exists(user_paths::home() / path, absent)) {
            list.push_back({{"host", (user_paths::home() / path).native()},
                            {"inside", "/home/sandbox/" + path},
                            {"optional", true}});
        }
    }
    return list;
}

std::string agentHomeName(const std::string& agent, const HostPath& project) {
    std::string letters = boost::to_lower_copy(project.filename().native());
    std::erase_if(letters, [](char letter) { return !isId({&letter, 1}); });
    // Long enough that no folder can be named so as to get another project's home.
    return fmt::format("{}-{}-{}", agent, letters.substr(0, maxProjectLetters),
                       sha256Hex(project.native()).substr(0, 12));
}

} // namespace

std::string agentSandboxName(const AgentProfile& profile, const AgentStart& start, const rpc::RunRequest& request) {
    return request.name.value_or(agentHomeName(profile.name, start.project) + (start.inPlace ? "-in-place" : ""));
}

rpc::RunRequest agentRequest(const AgentProfile& profile, const AgentStart& start, rpc::RunRequest request) {
    const AgentSettings settings = settingsFor(profile, start);
    std::vector<std::string> changes;
    const auto change = [&](std::string_view key, const Json& value) {
        if (!value.empty()) {
            changes.push_back(fmt::format("{}={}", key, dumpJson(value)));
        }
    };
    change("filesystem.homeFiles", profile.homeFiles);
    change("filesystem.mounts+", instructionMounts(profile));
    change("process.environment", settings.environment);
    change("network.credentials+", credentialsOf(start.apis));
    if (start.apis.empty() && profile.login) {
        const SharedLogin& login = profile.login->shared;
        change("filesystem.login", {{"home", login.home}, {"files", login.files}, {"exceptWith", login.exceptWith}});
    }
    if (start.inPlace) {
        change("filesystem.project", "writable");
        change("filesystem.protect+", FilesystemPolicy().protect);
        change("filesystem.projectRoot", start.project == request.cwd ? "cwd" : "repository");
    }
    change("filesystem.home", agentHomeName(profile.name, start.project));
    request.set.insert(request.set.begin(), changes.begin(), changes.end());
    for (const HostRule& host : settings.hosts) {
        request.allow.push_back(toString(host));
    }
    request.name = agentSandboxName(profile, start, request);
    const std::vector<std::string> command = commandOf(start.program, settings.arguments);
    request.command.insert(request.command.begin(), command.begin(), command.end());
    return request;
}

} // namespace sandboxd::client
