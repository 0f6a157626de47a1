#include "client/agent/program_search.hpp"

#include "common/sys/process.hpp"

#include <sstream>
#include <unistd.h>

namespace sandboxd::client {
namespace {

constexpr int maxLinksFollowed = 40;

/// Whether the path, or any link on the way to its end, lies in the project.
bool leadsThrough(const HostPath& path, const HostPath& project, int linksLeft = maxLinksFollowed) {
    std::error_code failure;
    HostPath reached;
    for (const HostPath& step : path) {
        const HostPath next = (reached / step).lexically_normal();
        if (linksLeft == 0 || isWithin(next.native(), project.native()) ||
            (is_symlink(next, failure) &&
             leadsThrough(reached / read_symlink(next, failure), project, linksLeft - 1))) {
            return true;
        }
        reached = canonical(next, failure);
    }
    return false;
}

} // namespace

ProgramSearch findOutsideProject(const std::string& program, const std::optional<HostPath>& project) {
    ProgramSearch search;
    std::istringstream entries(environmentVariable("PATH").value_or(""));
    for (std::string entry; !search.found && std::getline(entries, entry, ':');) {
        const HostPath candidate = HostPath(entry) / program;
        if (std::error_code failure; !is_regular_file(candidate, failure) || ::access(candidate.c_str(), X_OK) != 0) {
            continue;
        }
        if (candidate.is_absolute() && !(project && leadsThrough(candidate, *project))) {
            search.found = candidate;
        } else if (!search.passedOver) {
            search.passedOver = candidate;
        }
    }
    return search;
}

} // namespace sandboxd::client
