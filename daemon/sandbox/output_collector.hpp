#pragma once

#include "common/evidence/record.hpp"
#include "daemon/changes/change_store.hpp"
#include "daemon/git/git_guard.hpp"
#include "daemon/launch/jail.hpp"

namespace sandboxd {

/// What a run leaves in files: its artifacts, its overlays' changes, and whatever it did to a writable repository.
/// Its calls block.
class OutputCollector {
public:
    struct Yield {
        std::vector<evidence::Artifact> artifacts;
        std::uint64_t omittedArtifacts = 0;
        std::vector<std::string> notices;
        std::vector<std::string> failures;
    };

    /// Made before the run, so that nothing that the workload does can redirect --out.
    explicit OutputCollector(const Plan& plan);

    /// Whether there is anything to prepare, or to gather from `jail`. These two do not block.
    static bool needsPreparing(const Plan& plan) { return plan.out || plan.audited; }
    [[nodiscard]] bool hasWork(const Jail& jail) const;

    /// Once every process is dead. One part that fails does not keep the others from being done.
    Yield gather(const Jail& jail, files::ChangeStore& changes, const std::string& runId);

private:
    void gatherArtifacts(const Jail& jail, Yield& yield) const;
    void saveChanges(const Jail& jail, files::ChangeStore& changes, const std::string& runId, Yield& yield) const;

    const Plan& plan_;
    std::chrono::system_clock::time_point started_ = std::chrono::system_clock::now();
    Fd out_;
    std::unique_ptr<files::GitAudit> audit_;
};

} // namespace sandboxd
