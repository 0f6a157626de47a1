#include "daemon/host_files/own_paths.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "common/sys/process.hpp"
#include "common/sys/user_paths.hpp"
#include "daemon/host_files/aliases.hpp"
#include "daemon/loop/log.hpp"

#include <set>
#include <unistd.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxMountInfoBytes = 64 << 20;

std::set<HostPath> sessionPaths() {
    const std::string user = std::to_string(::geteuid());
    std::set<HostPath> paths{"/tmp/sandboxd-" + user};
    for (const HostPath runtime : {environmentVariable("XDG_RUNTIME_DIR").value_or(""), "/run/user/" + user}) {
        if (runtime.is_absolute()) {
            paths.insert({runtime / "bus", runtime / "systemd", runtime / "sandboxd"});
        }
    }
    const std::string bus = environmentVariable("DBUS_SESSION_BUS_ADDRESS").value_or("");
    if (constexpr std::string_view prefix = "unix:path="; bus.starts_with(prefix)) {
        paths.insert(bus.substr(0, bus.find_first_of(",;")).substr(prefix.size()));
    }
    return paths;
}

std::vector<HostPath> withAliases(std::set<HostPath> paths, const std::string& mountInfo) {
    std::error_code unreadable;
    for (const HostPath& path : std::set(paths)) {
        for (const HostPath& alias : aliasesOf(std::filesystem::weakly_canonical(path, unreadable), mountInfo)) {
            // Another mount may cover the alias.
            if (std::filesystem::equivalent(alias.parent_path(), path.parent_path(), unreadable) ||
                std::filesystem::equivalent(alias, path, unreadable)) {
                paths.insert(alias);
            }
        }
    }
    return {paths.begin(), paths.end()};
}

} // namespace

OwnPaths findOwnPaths(const HostPath& socket, const HostPath& stateDirectory,
                      const std::vector<HostPath>& policyDirectories) {
    try {
        ensureOwnDirectory(user_paths::secrets());
    } catch (const Error& error) {
        log::debug("{}", error.what());
    }
    // The default places count too: another daemon of the same user's may be there.
    std::set<HostPath> unreachable = sessionPaths();
    unreachable.insert({socket, stateDirectory, user_paths::defaultStateDirectory(), user_paths::secrets()});

    std::set<HostPath> unchangeable(policyDirectories.begin(), policyDirectories.end());
    unchangeable.insert({user_paths::configDirectory(), user_paths::policies(), user_paths::configHome() / "systemd",
                         user_paths::configHome() / "systemd/user", user_paths::dataHome() / "systemd",
                         installation::program("sandboxd"), installation::program("sandboxctl"),
                         installation::helper("sandboxd-init").parent_path(), installation::policyCatalog(),
                         installation::toolchainCatalog(), installation::agentCatalog()});
    // It may be a link out of the config directory. A user without it is not made to create it.
    if (std::error_code absent; exists(user_paths::agents(), absent)) {
        unchangeable.insert(user_paths::agents());
    }
    std::vector<HostPath> linkHolders = policyDirectories;
    linkHolders.insert(linkHolders.end(), {user_paths::secrets(), user_paths::policies(), user_paths::agents(),
                                           user_paths::configHome() / "systemd/user"});
    const std::string mountInfo = readFile("/proc/self/mountinfo", maxMountInfoBytes);
    return {.home = user_paths::home(),
            .connectHelper = installation::helper("sandboxd-connect"),
            .unreachable = withAliases(std::move(unreachable), mountInfo),
            .unchangeable = withAliases(std::move(unchangeable), mountInfo),
            .homeAliases = withAliases({user_paths::home(), "/home", "/root"}, mountInfo),
            .linkHolders = std::move(linkHolders),
            .state = std::filesystem::weakly_canonical(stateDirectory)};
}

} // namespace sandboxd
