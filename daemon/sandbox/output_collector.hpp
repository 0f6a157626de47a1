#pragma once

#include "common/evidence/record.hpp"
#include "daemon/changes/change_store.hpp"
#include "daemon/git/git_audit.hpp"
#include "daemon/launch/jail.hpp"

namespace sandboxd {

/// What a sandbox leaves in files: its artifacts, its pending changes, and whatever it did to a writable repository.
/// Its calls block, and in each of them one part that fails does not keep the others from being done.
class OutputCollector {
public:
    struct Findings {
        std::vector<evidence::Artifact> artifacts;
        std::uint64_t omittedArtifacts = 0;
        std::optional<evidence::ChangesInfo> changes;
        std::vector<std::string> notices;
        std::vector<std::string> failures;
    };

    OutputCollector() = default;
    /// Made before the start, so that nothing that the workload does can redirect --out.
    OutputCollector(const Plan& plan, const HostPath& stateDirectory);

    /// Whether there is anything to prepare, or to gather from `jail`. These three do not block.
    static bool needsPreparing(const Plan& plan) { return plan.out || plan.audited; }
    static bool hasArtifacts(const Plan& plan, const Jail& jail);
    [[nodiscard]] bool audits() const { return audit_ != nullptr; }

    /// Disarms what was planted in the repository since the last call.
    void audit(Findings& findings);
    /// Once every process is dead.
    void gatherArtifacts(const Plan& plan, const Jail& jail, Findings& findings) const;
    static void release(files::ChangeStore& store, files::Workspace& workspace, Findings& findings);

private:
    Fd out_;
    std::unique_ptr<files::GitAudit> audit_;
};

} // namespace sandboxd
