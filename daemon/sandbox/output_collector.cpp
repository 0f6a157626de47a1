#include "daemon/sandbox/output_collector.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/artifacts/artifacts.hpp"

#include <algorithm>
#include <fcntl.h>

namespace sandboxd {
namespace {

Fd openOut(const HostPath& out) {
    std::error_code failure;
    if (std::filesystem::create_directories(out, failure); failure) {
        throw SystemError(failure.value(), "create the --out directory", out.native());
    }
    return openWithoutLinks(out, O_RDONLY | O_DIRECTORY);
}

/// The size of a directory on tmpfs grows by this with each entry, "." and ".." included.
constexpr off_t tmpfsEntryBytes = 20;

/// `part` returns notices.
template <typename Part>
void attempt(OutputCollector::Findings& findings, Part part) {
    try {
        std::ranges::copy(part(), std::back_inserter(findings.notices));
    } catch (const std::exception& error) {
        findings.failures.emplace_back(error.what());
    }
}

} // namespace

OutputCollector::OutputCollector(const Plan& plan, const HostPath& stateDirectory)
    : out_(plan.out ? openOut(*plan.out) : Fd()) {
    if (plan.audited) {
        audit_ = std::make_unique<files::GitAudit>(*plan.audited, files::findGitLayout(*plan.audited), stateDirectory);
    }
}

bool OutputCollector::hasArtifacts(const Plan& plan, const Jail& jail) {
    return plan.output && (plan.policy.filesystem.storage == Storage::Disk ||
                           statOf(jail.storage(*plan.output)).st_size != 2 * tmpfsEntryBytes);
}

void OutputCollector::audit(Findings& findings) {
    if (audit_) {
        attempt(findings, [&] { return audit_->finish(); });
    }
}

void OutputCollector::gatherArtifacts(const Plan& plan, const Jail& jail, Findings& findings) const {
    attempt(findings, [&] {
        files::Artifacts found =
            files::collectArtifacts(jail.storage(plan.output.value()), out_.get(), plan.blueprint.jail.scratchBytes);
        findings.artifacts = std::move(found.listed);
        findings.omittedArtifacts = found.omitted;
        if (found.incomplete && plan.out) {
            findings.failures.push_back("not every file could be copied to " + plan.out->native());
        }
        return std::move(found.notices);
    });
}

void OutputCollector::release(files::ChangeStore& store, files::Workspace& workspace, Findings& findings) {
    attempt(findings, [&] {
        files::ChangeStore::Released released = store.release(workspace);
        if (released.files != 0) {
            findings.changes = {released.files, released.digest};
        }
        return std::move(released.notices);
    });
    workspace.releaseDirectories();
}

} // namespace sandboxd
