#include "daemon/sandbox/output_collector.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/artifacts/artifacts.hpp"

#include <algorithm>
#include <fcntl.h>
#include <fmt/format.h>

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

} // namespace

OutputCollector::OutputCollector(const Plan& plan) : plan_(plan), out_(plan.out ? openOut(*plan.out) : Fd()) {
    if (plan.audited) {
        audit_ = std::make_unique<files::GitAudit>(*plan.audited, files::findGitLayout(*plan.audited));
    }
}

bool OutputCollector::hasWork(const Jail& jail) const {
    return audit_ || !plan_.overlays.empty() ||
           (plan_.output && statOf(jail.storage(*plan_.output)).st_size != 2 * tmpfsEntryBytes);
}

void OutputCollector::gatherArtifacts(const Jail& jail, Yield& yield) const {
    if (!plan_.output) {
        return;
    }
    files::Artifacts found =
        files::collectArtifacts(jail.storage(*plan_.output), out_.get(), plan_.blueprint.jail.scratchBytes);
    yield.artifacts = std::move(found.listed);
    yield.omittedArtifacts = found.omitted;
    std::ranges::move(found.notices, std::back_inserter(yield.notices));
    if (found.incomplete && plan_.out) {
        throw Error("not every file could be copied to " + plan_.out->native());
    }
}

void OutputCollector::saveChanges(const Jail& jail, files::ChangeStore& changes, const std::string& runId,
                                  Yield& yield) const {
    std::vector<files::OverlayOutcome> outcomes;
    outcomes.reserve(plan_.overlays.size());
    for (const OverlayPlan& overlay : plan_.overlays) {
        outcomes.push_back({overlay.host, jail.storage(overlay.inside), jail.baseline(overlay.inside), overlay.hidden,
                            overlay.sensitive});
    }
    if (const std::uint64_t count = outcomes.empty() ? 0 : changes.save(runId, started_, outcomes, &yield.notices)) {
        yield.notices.push_back(fmt::format("{} for review: sandboxctl changes diff {}, then apply or discard",
                                            count == 1 ? "1 change waits" : fmt::format("{} changes wait", count),
                                            runId));
    }
}

OutputCollector::Yield OutputCollector::gather(const Jail& jail, files::ChangeStore& changes,
                                               const std::string& runId) {
    Yield yield;
    const auto attempt = [&](const auto& part) {
        try {
            part();
        } catch (const std::exception& error) {
            yield.failures.emplace_back(error.what());
        }
    };
    attempt([&] { yield.notices = audit_ ? audit_->finish() : std::vector<std::string>(); });
    attempt([&] { gatherArtifacts(jail, yield); });
    attempt([&] { saveChanges(jail, changes, runId, yield); });
    return yield;
}

} // namespace sandboxd
