#include "client/agent/api_choice.hpp"

#include "client/output/console.hpp"
#include "client/output/question.hpp"
#include "common/policy/policy_reader.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "common/sys/user_paths.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sstream>

namespace sandboxd::client {
namespace {

/// Each line is a key's variable and a URL.
HostPath confirmedUrlsFile() {
    return user_paths::configDirectory() / "confirmed-urls";
}

bool isConfirmed(const Credential& credential) {
    std::error_code absent;
    std::istringstream words(exists(confirmedUrlsFile(), absent) ? readFile(confirmedUrlsFile()) : "");
    for (std::string previous, word; words >> word; previous = word) {
        if (previous == credential.secret && word == toString(credential.url)) {
            return true;
        }
    }
    return false;
}

void rememberConfirmed(const Credential& credential) {
    std::error_code failure; // opening the file reports it
    create_directories(user_paths::configDirectory(), failure);
    writeAll(openFile(confirmedUrlsFile(), O_WRONLY | O_CREAT | O_APPEND, 0600).get(),
             fmt::format("{} {}\n", credential.secret, toString(credential.url)), confirmedUrlsFile().native());
}

CredentialUrl urlFrom(const std::string& source, const std::string& text) {
    try {
        return document::parseCredentialUrl(text);
    } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", source, error.what()));
    }
}

std::optional<std::string> urlInEnvironment(const Credential& credential) {
    return credential.urlVariable ? environmentVariable(credential.urlVariable->c_str()) : std::nullopt;
}

std::string keyNames(const std::vector<AgentApi>& apis) {
    std::vector<std::string> names;
    std::ranges::transform(apis, std::back_inserter(names), [](const AgentApi& api) { return api.credential.secret; });
    return fmt::to_string(fmt::join(names, " or "));
}

void askToConfirm(const Credential& credential, const std::string& route) {
    const std::string url = toString(credential.url);
    const std::string warning = route + ". A project's .envrc can set that variable";
    if (!canAsk()) {
        throw Error(warning + ", so it has to be confirmed once",
                    fmt::format("if you trust that server with the key, add --base-url {}; or unset {}",
                                shellWords(std::span(&url, 1)), *credential.urlVariable));
    }
    printLine(warning + ".", Tone::Warning);
    dropTypedAhead();
    print("Send the key there? ");
    if (ask({{"yes", "now and in future"}, {"no", "start nothing"}}) != 'y') {
        throw Error("nothing was started", "unset " + *credential.urlVariable + " to use the agent's usual host");
    }
    rememberConfirmed(credential);
}

void takeUrlFromVariable(Credential& credential, bool dryRun, std::vector<std::string>& notices) {
    const auto text = urlInEnvironment(credential);
    const std::string usual = toString(credential.url);
    credential.url = text ? urlFrom(*credential.urlVariable, *text) : credential.url;
    if (toString(credential.url) == usual) {
        return;
    }
    const std::string route = fmt::format("{} sends the key in {} to {}", *credential.urlVariable, credential.secret,
                                          toString(credential.url));
    if (isConfirmed(credential)) {
        notices.push_back(route);
    } else if (dryRun) {
        notices.push_back(route + ", once you have confirmed it");
    } else {
        askToConfirm(credential, route);
    }
}

void takeUrlFromFlag(const AgentProfile& profile, std::vector<AgentApi>& apis, const ApiOptions& options) {
    if (apis.empty()) {
        throw Error("--base-url says where a key goes, and there is none",
                    profile.apis.empty() ? "add `apis` to " + profile.file.native()
                                         : fmt::format("export {}; any value does for a server that needs none",
                                                       keyNames(profile.apis)));
    }
    if (apis.size() > 1) {
        throw Error("--base-url could be meant for " + keyNames(apis), "name one of them with --key");
    }
    Credential& credential = apis.front().credential;
    if (!credential.urlVariable) {
        throw Error(fmt::format("{} has no setting for another URL for {}", profile.name, credential.secret),
                    "add a `urlVariable` to " + profile.file.native());
    }
    credential.url = urlFrom("--base-url", *options.baseUrl);
    // To type what the variable says is to confirm it.
    const auto variable = urlInEnvironment(credential);
    const bool same = variable == options.baseUrl || variable == toString(credential.url) + '/';
    if (same && !options.dryRun && !isConfirmed(credential)) {
        rememberConfirmed(credential);
    }
}

} // namespace

std::vector<AgentApi> apisWithKeys(const AgentProfile& profile, const std::optional<std::string>& only) {
    std::vector<AgentApi> found;
    for (const AgentApi& api : profile.apis) {
        const std::string& key = api.credential.secret;
        const auto isRival = [&](const AgentApi& other) {
            return api.credential.urlVariable && other.credential.urlVariable == api.credential.urlVariable;
        };
        std::error_code absent;
        if (only.value_or(key) == key && std::ranges::none_of(found, isRival) &&
            (environmentVariable(key.c_str()) || exists(user_paths::secrets() / key, absent))) {
            found.push_back(api);
        }
    }
    return found;
}

std::vector<AgentApi> chooseApis(const AgentProfile& profile, const ApiOptions& options,
                                 std::vector<std::string>& notices) {
    std::vector<AgentApi> apis = options.login ? std::vector<AgentApi>() : apisWithKeys(profile, options.key);
    if (options.key && apis.empty()) {
        // Not cited: someone may have given the key itself.
        throw Error(fmt::format("--key names no variable that is set and that {} takes", profile.name),
                    profile.apis.empty() ? "" : "export and name " + keyNames(profile.apis));
    }
    if (options.baseUrl) {
        takeUrlFromFlag(profile, apis, options);
        return apis;
    }
    for (AgentApi& api : apis) {
        takeUrlFromVariable(api.credential, options.dryRun, notices);
    }
    const auto redirected = std::ranges::find_if(
        profile.apis, [](const AgentApi& api) { return urlInEnvironment(api.credential).has_value(); });
    if (apis.empty() && !options.login && redirected != profile.apis.end()) {
        throw Error(
            fmt::format("{} is set, but there is no key to send there", *redirected->credential.urlVariable),
            fmt::format("export {}, or add --login to use the agent's usual hosts", redirected->credential.secret));
    }
    if (apis.empty() && !profile.login && !profile.apis.empty()) {
        throw Error(profile.name + " needs a key", "export " + keyNames(profile.apis));
    }
    return apis;
}

} // namespace sandboxd::client
