#include "daemon/plan/caller.hpp"

#include "common/policy/toolchain_catalog.hpp"

#include <algorithm>
#include <array>
#include <sstream>

namespace sandboxd {
namespace {

// Not all of LC_*: since ssh passes those on, people put other things there.
constexpr std::array passedSettings{"COLORTERM",      "LANG",        "LANGUAGE",
                                    "LC_ADDRESS",     "LC_ALL",      "LC_COLLATE",
                                    "LC_CTYPE",       "LC_NAME",     "LC_IDENTIFICATION",
                                    "LC_MEASUREMENT", "LC_MESSAGES", "LC_MONETARY",
                                    "LC_NUMERIC",     "LC_PAPER",    "LC_TELEPHONE",
                                    "LC_TIME",        "LOGNAME",     "NO_COLOR",
                                    "TERM",           "TZ",          "USER"};

constexpr std::array locatingVariables{"GIT_CONFIG_GLOBAL", "HOME",          "PATH",           "PWD",
                                       "TERMINFO",          "TERMINFO_DIRS", "XDG_CONFIG_HOME"};

} // namespace

bool isCallerSetting(const std::string& name) {
    return std::ranges::count(passedSettings, name) != 0;
}

void keepCallerVariables(Job& job) {
    for (const auto& [name, value] : job.request.callerEnvironment) {
        if (isCallerSetting(name) || std::ranges::count(locatingVariables, name) != 0 ||
            (job.toolchains && job.toolchains->variablesRead.contains(name))) {
            job.request.caller.variables.emplace(name, value);
        }
    }
}

std::string callerVariable(const Job& job, const std::string& name) {
    const auto found = job.request.caller.variables.find(name);
    return found == job.request.caller.variables.end() ? "" : found->second;
}

std::vector<HostPath> directoriesOf(const std::string& list) {
    std::vector<HostPath> directories;
    std::istringstream entries(list);
    for (std::string entry; std::getline(entries, entry, ':');) {
        if (entry.starts_with('/')) {
            directories.emplace_back(entry.substr(0, std::max<std::size_t>(entry.find_last_not_of('/') + 1, 1)));
        }
    }
    return directories;
}

} // namespace sandboxd
