#pragma once

#include "client/connection/connection.hpp"

#include <string>
#include <vector>

namespace sandboxd::client {

struct DiffOptions {
    std::string id;
    /// With none, all changes.
    std::vector<HostPath> paths;
    bool patch = false;
    bool unfolded = false;
    bool paged = true;
    /// The patch of a file that has changed on the host shows the host's version, which the sandbox may never have
    /// seen.
    bool patchConflicts = true;
    /// How the reader gets at the ignored files that are folded.
    std::string unfoldedBy = "--all";
};

/// `changes diff` without --json.
void showDiff(Connection& daemon, const DiffOptions& options);

/// The listing and the readable patch that `showDiff` shows. With no changes it is empty, and a notice says so.
std::string diffText(Connection& daemon, const DiffOptions& options, std::vector<std::string>& notices);

/// The contents of the changes at or below `paths`, as text for a terminal. With no path there is none.
std::string readablePatch(Connection& daemon, const std::string& id, const std::vector<HostPath>& paths,
                          std::vector<std::string>& notices);

} // namespace sandboxd::client
