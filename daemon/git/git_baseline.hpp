#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <map>
#include <memory>
#include <string>

namespace sandboxd::files {

/// The refs and the index that the git directories of an overlay had before a workload saw them. An overlay shows the
/// host as it is now, so only this tells what the run did from what the host did. Nothing is parsed, and git is not
/// run.
struct GitBaseline {
    struct Directory {
        /// Loose refs and the like, by their path in the git directory.
        std::map<std::string, std::string> texts;
        /// The index and the packed refs, which may be large. Git never writes to one in place, so it is only held
        /// open.
        std::map<std::string, std::shared_ptr<Fd>> held;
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

/// Reads one git directory, without its submodules. Throws if it cannot be read whole.
GitBaseline::Directory readGitDirectory(int directory);

} // namespace sandboxd::files
