#include "daemon/changes/change_store.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"
#include "daemon/changes/change_scan.hpp"
#include "daemon/changes/flagging.hpp"
#include "daemon/changes/review.hpp"
#include "daemon/tree/contents.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <fmt/format.h>
#include <set>

// A run's folder is made, and removed, under a name that ends in `partialSuffix`. It takes or loses its own name in one
// rename.
namespace sandboxd::files {
namespace {

constexpr const char* partialSuffix = ".partial";
/// Each name of a file becomes a copy on the host, which the workload's quota did not pay for.
constexpr std::uint64_t maxRelinkedBytes = std::uint64_t{4} << 30;

/// Stores the contents of changed files, and drops the changes whose contents cannot be.
void storeContents(std::vector<Change>& changes, int source, const HostPath& folder, Notices& notices) {
    std::set<std::string> stored;
    std::uint64_t relinked = 0;
    const auto store = [&](const Change& change, const Node& file) {
        const std::string name = blobName(change.overlay, file);
        if (stored.contains(name)) {
            relinked += std::min(file.bytes, file.allocatedBytes);
            if (relinked > maxRelinkedBytes) {
                notices.add(change.path, "not kept: hard links are past the limit of " + humanBytes(maxRelinkedBytes));
            }
            return relinked <= maxRelinkedBytes;
        }
        try {
            copyContents(openRegular(source, change.path, Owner::Workload).get(),
                         openFile(folder / name, O_WRONLY | O_CREAT | O_TRUNC, 0600).get(), file.bytes,
                         folder.native());
        } catch (const SystemError& error) {
            if (error.code() != EFBIG) {
                throw;
            }
            notices.add(change.path, "not kept: it is larger than the state directory's file system allows");
            return false;
        }
        stored.insert(name);
        return true;
    };
    std::erase_if(changes, [&](const Change& change) {
        return change.after && change.after->kind == FileKind::File && !store(change, *change.after);
    });
}

void removeFolder(const HostPath& folder) {
    std::error_code ignored; // the next start tries again
    std::filesystem::remove_all(folder, ignored);
}

} // namespace

ChangeStore::ChangeStore(const HostPath& stateDirectory) : root_(stateDirectory / "changes") {
    ensureOwnDirectory(root_);
    for (const auto& entry : std::filesystem::directory_iterator(root_)) {
        const std::string runId = entry.path().filename();
        if (runId.ends_with(partialSuffix)) {
            removeFolder(entry.path());
            continue;
        }
        try {
            runs_[runId] = readIndexHeader(entry.path()).summary;
            if (runs_[runId].files == 0) { // an `apply` was stopped at its very end
                forget(runId);
            }
        } catch (const Error&) {
            runs_[runId] = {.runId = runId};
        }
    }
}

std::uint64_t ChangeStore::save(const std::string& runId, std::chrono::system_clock::time_point started,
                                const std::vector<OverlayOutcome>& overlays, std::vector<std::string>* notices) {
    const HostPath partial = root_ / (runId + partialSuffix);
    ChangeSet set{.header = {.summary = {.runId = runId, .timestamp = timestampOf()}}};
    auto& summary = set.header.summary;
    Notices unkept;
    try {
        for (const auto& overlay : overlays) {
            auto changes = scanChanges(overlay, started, unkept);
            if (changes.empty()) {
                continue;
            }
            for (Change& change : changes) {
                change.overlay = summary.directories.size();
            }
            summary.directories.push_back(overlay.host);
            ensureOwnDirectory(partial);
            storeContents(changes, overlay.directory, partial, unkept);
            flagChanges(changes, overlay);
            std::ranges::move(changes, std::back_inserter(set.changes));
        }
        summary.files = set.changes.size();
        set.header.notices = unkept.lines();
        if (summary.files > 0) {
            set.header.draft = ".sandboxd-" + unguessableWord();
            writeIndex(partial, set);
            checked(::rename(partial.c_str(), (root_ / runId).c_str()), "store the changes of", runId);
            remember(summary);
        }
    } catch (...) {
        removeFolder(partial);
        throw;
    }
    removeFolder(partial);
    if (notices != nullptr) {
        std::ranges::copy(set.header.notices, std::back_inserter(*notices));
    }
    return summary.files;
}

std::vector<rpc::PendingChanges> ChangeStore::pending() const {
    const std::scoped_lock lock(listing_);
    std::vector<rpc::PendingChanges> list;
    list.reserve(runs_.size());
    for (const auto& [runId, summary] : runs_) {
        list.push_back(summary);
    }
    std::ranges::stable_sort(list, {}, &rpc::PendingChanges::timestamp);
    return list;
}

void ChangeStore::requireNewest(const std::string& newestRunId) const {
    const auto list = pending();
    if (std::ranges::find(list, newestRunId, &rpc::PendingChanges::runId) != list.end()) {
        return;
    }
    if (list.empty()) {
        throw Error("no run has pending changes", "a run leaves some when it writes to an --overlay");
    }
    throw Error(fmt::format("the last run, {}, has no pending changes", newestRunId),
                "the newest that has some is " + list.back().runId);
}

rpc::ChangesDiff ChangeStore::diff(const rpc::ChangesDiffRequest& request) {
    const std::scoped_lock lock(reviewing_);
    return Review(root_ / resolve(request.id)).diff(request);
}

rpc::ChangesApplied ChangeStore::apply(const rpc::ChangesApplyRequest& request) {
    const std::scoped_lock lock(reviewing_);
    const std::string runId = resolve(request.id);
    auto result = Review(root_ / runId).apply(request);
    if (result.remaining == 0) {
        forget(runId);
    } else {
        remember(readIndexHeader(root_ / runId).summary);
    }
    return result;
}

rpc::PendingChanges ChangeStore::discard(const std::string& id) {
    const std::scoped_lock lock(reviewing_);
    const std::string runId = resolve(id);
    try {
        Review(root_ / runId).sweep();
    } catch (const Error&) {
        return forget(runId); // what cannot be read can still be given up
    }
    return forget(runId);
}

std::string ChangeStore::resolve(const std::string& id) const {
    const std::scoped_lock lock(listing_);
    const std::string remedy = "to see the runs that have some: sandboxctl changes list";
    const auto found = runs_.lower_bound(id);
    if (id.empty() || found == runs_.end() || !found->first.starts_with(id)) {
        throw Error(fmt::format("no changes are pending for run \"{}\"", printable(id)), remedy);
    }
    if (const auto next = std::next(found); found->first != id && next != runs_.end() && next->first.starts_with(id)) {
        throw Error(fmt::format("\"{}\" could be {} or {}", id, found->first, next->first), "give more of the id");
    }
    return found->first;
}

void ChangeStore::remember(const rpc::PendingChanges& summary) {
    const std::scoped_lock lock(listing_);
    runs_[summary.runId] = summary;
}

rpc::PendingChanges ChangeStore::forget(const std::string& runId) {
    const HostPath partial = root_ / (runId + partialSuffix);
    if (::rename((root_ / runId).c_str(), partial.c_str()) < 0 && errno != ENOENT) {
        throwErrno("remove the changes of", runId);
    }
    removeFolder(partial);
    const std::scoped_lock lock(listing_);
    return runs_.extract(runId).mapped();
}

} // namespace sandboxd::files
