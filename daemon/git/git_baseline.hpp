#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"
#include "daemon/git/git_snapshot.hpp"

#include <map>
#include <memory>
#include <string>

namespace sandboxd::files {

/// The refs and the index that the git directories of an overlay had before a workload saw them. An overlay shows the
/// host as it is now, so only this tells what the run did from what the host did. Nothing is parsed, and git is not
/// run.
struct GitBaseline {
    struct Directory {
        /// Loose refs and the like.
        GitSnapshot texts;
        /// The index and the packed refs, which may be large. Git never writes to one in place, so it is only held
        /// open.
        std::map<std::string, std::shared_ptr<Fd>> held;

        [[nodiscard]] GitSnapshot read() const;
    };
    /// By their path in the overlay. One that is missing here is merged with more caution.
    std::map<std::string, Directory> directories;

    /// `host` is the directory that gets the overlay. What cannot be read is left out.
    static GitBaseline take(const HostPath& host);
    /// For a workspace that outlives the daemon. Replaces `folder`. It is not synced: a baseline can be done without.
    void save(const HostPath& folder) const;
    /// Empty if `folder` is missing or damaged.
    static GitBaseline load(const HostPath& folder);
};

/// Whether a merge goes by the file at `path` of a git directory. Of the logs it needs only the stash's.
bool isMergedGitFile(std::string_view path);

enum class GitLogs { OfStash, All };

/// Reads one git directory, without its submodules. Throws if it cannot be read whole, or is not kept in files that we
/// can merge.
GitBaseline::Directory readGitDirectory(int directory, GitLogs logs = GitLogs::OfStash);

} // namespace sandboxd::files
