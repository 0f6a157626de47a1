#pragma once

#include "daemon/git/git_baseline.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Takes what a workload wrote to the host's git directories, to be applied by meaning. Git is not run.
namespace sandboxd::files {

/// Opens a regular file of the workload's for reading, by its path in the overlay.
using OpenWritten = std::function<Fd(const std::string& path)>;

/// What a workload did in one overlay, before any comparison with the host, which may have done the same or the
/// opposite since. Paths for which `mayBeInGitDirectory` is false can be left out.
struct WrittenFiles {
    /// Regular files: those of an upper directory, or those of a copy that were touched.
    std::vector<std::string> files;
    /// Where all that the host had is gone: whiteouts and opaque directories, or what a copy no longer has.
    std::vector<std::string> removed;
    OpenWritten open;
};

/// One git directory that the run wrote to.
struct GitCapture {
    /// Its path in the overlay. Empty if the overlay is the git directory.
    std::string directory;
    /// Opaque bytes, not text: its refs, logs and index, from before and after the run. Objects are not in it.
    std::string state;
    /// The linked worktrees that were there before and after the run, as "worktrees/NAME/". Only `belongsToGitUnit`
    /// needs them.
    std::vector<std::string> worktrees;
};

/// By the names alone.
bool mayBeInGitDirectory(const GitBaseline& baseline, std::string_view path);

/// `started` is when the baseline was taken, in nanoseconds since the epoch. A git directory that the run made or
/// removed is not captured, nor one that cannot be merged: its files stay ordinary changes, and are all flagged.
std::vector<GitCapture> captureGit(const HostPath& host, const GitBaseline& baseline, std::int64_t started,
                                   const WrittenFiles& written);

/// Whether the unit stands for a change at `path` in the overlay, which is then never applied as a file. What it leaves
/// (config, hooks, links, new worktrees, files of unknown kinds) stays an ordinary change. `isDirectory` is for a
/// change that has no file on either side.
bool belongsToGitUnit(const GitCapture& capture, std::string_view path, bool becomesLink, bool isDirectory);

} // namespace sandboxd::files
