#pragma once

#include "daemon/git/git_layout.hpp"

#include <memory>

namespace sandboxd::files {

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
