#pragma once

#include "daemon/git/git_capture.hpp"
#include "daemon/git/git_summary.hpp"

#include <stop_token>

// A git directory's changes as one unit. A confined helper does all the parsing, and says which files to replace.
// These calls block, and are safe on any thread. A stop ends one with an Error, before the host is touched.
namespace sandboxd::files {

struct GitUnit {
    /// The overlay's directory on the host.
    HostPath host;
    GitCapture capture;
    /// The regular files that belong to the unit, by their path in the overlay. Only objects are opened, and each is
    /// hard-linked for the length of the call where that can be done.
    std::vector<std::string> files;
    OpenWritten open;
    /// What the policy hides or protects, in any overlay of the run. A commit that changes one is flagged.
    std::vector<HostPath> guarded;
    /// The run or sandbox, for the names under refs/sandboxd/.
    std::string owner;
};

/// Changes nothing. What is wrong with the unit or the host, a missing git too, is its `conflict`.
GitSummary examineGit(const HostPath& stateDirectory, const GitUnit& unit, const std::stop_token& stop = {});

/// Applies all of it and syncs it, unless the result has a `conflict`, or is `flagged` without `includeFlagged`: then
/// the git directory is untouched. `undoFile` is written and synced first, unless there is nothing to do. Applying a
/// unit twice does no harm. A full disk is no conflict, but a SystemError.
GitSummary applyGit(const HostPath& stateDirectory, const GitUnit& unit, bool includeFlagged, const HostPath& undoFile,
                    const std::stop_token& stop = {});

/// Puts the refs and the index back, all or none, and leaves the objects. Throws if a ref or an entry of the
/// index was changed since. With no such file, or for the second time, it does nothing.
void undoGit(const HostPath& stateDirectory, const HostPath& undoFile);

/// At start-up, before any of the above and before any run. Completes each apply or undo that a crash cut short after
/// its first write, lifts the locks of all, and audits the writable projects of runs that the crash ended. Returns
/// lines for the log.
std::vector<std::string> recoverGitDirectories(const HostPath& stateDirectory);

} // namespace sandboxd::files
