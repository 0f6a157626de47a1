#include "client/review/outcomes.hpp"

#include "client/output/console.hpp"
#include "client/output/wording.hpp"
#include "client/review/listing_text.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::client {
namespace {

/// A git directory is held back or refused whole, so one of its files speaks for all that have the same reason.
void printLeftOut(std::vector<rpc::ChangedPath> changes) {
    std::vector<rpc::ChangedRepository> repositories;
    for (rpc::ChangedPath& change : changes) {
        change.ignored.reset();
        const std::string path = change.directory / change.path / "";
        const std::size_t git = path.find("/.git/");
        if (change.inRepository.value_or(false) && git != std::string::npos) {
            const HostPath directory = path.substr(0, git) + "/.git";
            if (repositories.empty() || repositories.back().gitDirectory != directory) {
                repositories.push_back({.gitDirectory = directory, .flagged = change.flagged});
            }
        }
    }
    print(listingText(Listing(changes, repositories, {})));
}

std::string stillPending(std::uint64_t remaining) {
    return remaining == 0 ? "" : fmt::format("; {} still pending", remaining);
}

} // namespace

void showOutcome(const rpc::ChangesApplied& result) {
    printLeftOut(result.held);
    printLeftOut(result.refused);
    printLine(fmt::format("Applied {} from {}{}.", counted(result.applied, "change"), result.runId,
                          stillPending(result.remaining)));
    std::ranges::for_each(result.notices, say);
    if (!result.held.empty()) {
        say(fmt::format("held back {}; read with \"sandboxctl changes diff --patch {}\", then apply with "
                        "--include-flagged or discard",
                        counted(result.held.size(), "flagged change"), result.runId));
    }
    if (!result.refused.empty()) {
        // --overwrite never replaces a part of a git directory.
        const bool onlyGit = std::ranges::all_of(
            result.refused, [](const rpc::ChangedPath& change) { return change.inRepository.value_or(false); });
        sayError(onlyGit ? "refused the changes to git, which stay pending; once the conflict above is gone, run: "
                           "sandboxctl changes apply " +
                               result.runId
                         : fmt::format("refused {}; to replace a file that changed on the host: sandboxctl changes "
                                       "apply --overwrite {} PATH",
                                       counted(result.refused.size(), "change"), result.runId));
    }
}

void showOutcome(const rpc::ChangesDiscarded& result) {
    printLine(fmt::format("Discarded {} from {}{}.", counted(result.files, "change"),
                          result.runId.empty() ? counted(result.runs, "run") : result.runId,
                          stillPending(result.remaining)));
    std::ranges::for_each(result.notices, say);
}

void showOutcome(const rpc::ChangesUndone& result) {
    printLeftOut(result.refused);
    printLine(fmt::format("Undid {} from {}; {} now pending.", counted(result.undone, "change"), result.runId,
                          result.remaining));
    std::ranges::for_each(result.notices, say);
    if (!result.refused.empty()) {
        sayError(fmt::format(
            "left {} applied; revert what changed since the apply, then run again: sandboxctl changes undo {}",
            counted(result.refused.size(), "change"), result.runId));
    }
}

} // namespace sandboxd::client
