#pragma once

#include "common/sys/path.hpp"

#include <memory>
#include <string>
#include <vector>

namespace sandboxd::files {

/// What a project's git repository needs in a sandbox. All paths are canonical and, unless said otherwise, exist.
struct GitLayout {
    /// Git directories outside the project, as a worktree or a submodule has. They are mounted as the project is.
    std::vector<HostPath> outside;
    /// Hooks, config and whatever points to them: mounted read-only in a writable project. The planner keeps their
    /// parents from being renamed.
    std::vector<HostPath> readOnly;
    std::vector<std::string> notices;

    // What no mount can hold, and is left to the audit:
    /// Paths that git would obey, if they existed.
    std::vector<HostPath> absent;
    /// Symbolic links on the way to what git obeys.
    std::vector<HostPath> links;
    /// Where git keeps the directories of submodules and worktrees. These need not exist.
    std::vector<HostPath> nurseries;
    /// The git directories that all of this guards.
    std::vector<HostPath> guarded;
};

/// Reads the layout from the files, and never runs git. A hostile `.git` file brings in no other repository.
GitLayout findGitLayout(const HostPath& project);

/// What the configuration of `project` makes git run or obey within it, under whatever name. The paths are relative.
std::vector<std::string> pathsObeyedByGit(const HostPath& project);

struct AuditNote;

/// Watches over what no mount can prevent in a writable project. Made before the run. All of it blocks.
class GitAudit {
public:
    /// With a `stateDirectory`, a note there lets `resumeGitAudits` do the audit if this daemon dies. It is kept
    /// until an audit that has finished is destroyed.
    GitAudit(const HostPath& project, const GitLayout& layout, const HostPath& stateDirectory = {});
    GitAudit(const GitAudit&) = delete;
    GitAudit& operator=(const GitAudit&) = delete;
    ~GitAudit();

    /// After a command: disarms all that is new in a git directory and not known to be harmless. Reports that, each new
    /// repository and each flagged file that was touched. A further call reports what happened since.
    std::vector<std::string> finish();

private:
    std::unique_ptr<AuditNote> note_;
    HostPath stateDirectory_;
    HostPath file_;
    bool finished_ = false;
};

/// Does the audits that an earlier daemon left. Returns lines for the log, which each project's next audit repeats.
std::vector<std::string> resumeGitAudits(const HostPath& stateDirectory);

} // namespace sandboxd::files
