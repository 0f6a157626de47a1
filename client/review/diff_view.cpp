#include "client/review/diff_view.hpp"

#include "client/output/console.hpp"
#include "client/output/pager.hpp"
#include "client/review/changes_calls.hpp"
#include "client/review/listing_text.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

/// For `git apply`: every file, and nothing but the patch on stdout.
void printExactPatch(Connection& daemon, const DiffOptions& options) {
    const rpc::ChangesDiff diff =
        streamPatch(daemon, {.id = options.id, .paths = options.paths, .patch = rpc::PatchForm::Exact}, print);
    if (std::error_code ignored; diff.patchRoot && *diff.patchRoot != std::filesystem::current_path(ignored)) {
        say("the patch's names are relative to " + diff.patchRoot->native());
    }
    std::ranges::for_each(diff.notices, say);
}

} // namespace

void showDiff(Connection& daemon, const DiffOptions& options) {
    if (options.patch && ::isatty(STDOUT_FILENO) == 0) {
        printExactPatch(daemon, options);
        return;
    }
    std::vector<std::string> notices;
    (options.paged ? page : print)(diffText(daemon, options, notices));
    std::ranges::for_each(notices, say);
}

std::string diffText(Connection& daemon, const DiffOptions& options, std::vector<std::string>& notices) {
    const rpc::ChangesDiff diff = fetchDiff(daemon, {.id = options.id, .paths = options.paths, .details = true});
    const Listing listing(diff.changes, diff.repositories, {.all = options.unfolded, .paths = options.paths});
    notices = diff.notices;
    if (listing.entries().empty()) {
        notices.emplace(notices.begin(),
                        options.paths.empty() ? "nothing has changed" : "nothing has changed at these paths");
        return "";
    }
    std::string text = listingText(listing) + summaryText(listing);
    if (std::ranges::any_of(listing.entries(), &ListingEntry::isIgnored)) {
        text.insert(text.size() - 1, paint(fmt::format(" ({} lists them)", options.unfoldedBy), Tone::Faint));
    }
    if (options.patch) {
        const auto paths = listing.pathsOf([&](const ListingEntry& entry) {
            return !entry.isIgnored() && entry.repository == nullptr &&
                   (options.patchConflicts || !entry.hasConflict());
        });
        const std::string patch = readablePatch(daemon, diff.runId, paths, notices);
        text += patch.empty() ? "" : '\n' + patch;
    }
    return text;
}

std::string readablePatch(Connection& daemon, const std::string& id, const std::vector<HostPath>& paths,
                          std::vector<std::string>& notices) {
    std::string patch;
    for (auto& portion : inPortions(paths)) {
        const rpc::ChangesDiff diff =
            streamPatch(daemon, {.id = id, .paths = std::move(portion), .patch = rpc::PatchForm::Readable},
                        [&patch](std::string_view piece) { patch += piece; });
        for (const std::string& notice : diff.notices) {
            if (std::ranges::count(notices, notice) == 0) {
                notices.push_back(notice);
            }
        }
    }
    return patchText(patch);
}

} // namespace sandboxd::client
