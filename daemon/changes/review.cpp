#include "daemon/changes/review.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/changes/flagging.hpp"
#include "daemon/changes/patch.hpp"

#include <algorithm>
#include <fcntl.h>
#include <fmt/format.h>
#include <set>

namespace sandboxd::files {
namespace {

constexpr const char* changedOnHost = "it changed on the host since the run started";
/// Exists while an `apply` is under way.
constexpr const char* applyingMark = "applying";

std::optional<rpc::FileVersion> versionOf(const std::optional<Node>& node) {
    if (!node) {
        return std::nullopt;
    }
    return rpc::FileVersion{.kind = static_cast<rpc::FileKind>(node->kind),
                            .mode = fmt::format("{:03o}", node->mode),
                            .bytes = node->kind == FileKind::File ? std::optional(node->bytes) : std::nullopt,
                            .target = node->kind == FileKind::Link ? std::optional(node->target) : std::nullopt};
}

} // namespace

Review::Review(HostPath folder)
    : folder_(std::move(folder)), set_(readIndex(folder_)), blobs_(openFile(folder_, O_PATH | O_DIRECTORY)) {}

rpc::ChangesDiff Review::diff(const rpc::ChangesDiffRequest& request) {
    rpc::ChangesDiff result{.runId = set_.header.summary.runId, .notices = set_.header.notices};
    const PatchRoot root = patchRootOf(set_.header.summary.directories);
    Patch patch(request.patch == rpc::PatchForm::Exact ? PatchStyle::Exact : PatchStyle::Readable, root);
    for (const Change* change : select(request.paths)) {
        std::optional<std::string> conflict;
        try {
            if (hostOf(*change).standingOf(*change) == HostTree::Standing::Conflicting) {
                conflict = changedOnHost;
            }
        } catch (const Error& error) {
            conflict = error.what();
        }
        if (request.patch != rpc::PatchForm::None) {
            const std::string name = patch.nameOf(set_.directoryOf(*change), change->path);
            const int host = hostOf(*change).root();
            PatchEntry entry{.conflicting = conflict.has_value(), .flagged = change->flagged};
            if (const auto now = nodeAt(host, change->path)) {
                entry.from = {name, *now, [&] { return openRegular(host, change->path, Owner::Host); }};
            }
            if (const auto& after = change->after) {
                entry.to = {name, *after, [&] { return openBlob(blobs_.get(), change->overlay, *after); }};
            }
            patch.add(entry);
        }
        result.changes.push_back(describe(*change, conflict));
    }
    if (request.patch != rpc::PatchForm::None) {
        std::ranges::copy(patch.notices(), std::back_inserter(result.notices));
        result.patch = patch.take();
        result.patchRoot = root.directory;
    }
    return result;
}

rpc::ChangesApplied Review::apply(const rpc::ChangesApplyRequest& request) {
    rpc::ChangesApplied result{.runId = set_.header.summary.runId, .notices = set_.header.notices};
    auto selected = select(request.paths);
    sweep();
    openFile(folder_ / applyingMark, O_WRONLY | O_CREAT, 0600);

    std::set<const Change*> done;
    std::map<const Change*, std::string> refused;
    // The host is examined again before each step, since a long `apply` gives it time to change.
    const auto attempt = [&](const Change* change, void (HostTree::*step)(const Change&) const) {
        try {
            const HostTree& host = hostOf(*change);
            const auto standing = host.standingOf(*change);
            if (standing == HostTree::Standing::Applied) {
                done.insert(change);
            } else if (standing == HostTree::Standing::Conflicting && !request.overwrite) {
                refused.emplace(change, changedOnHost);
            } else {
                (host.*step)(*change);
                return true;
            }
        } catch (const Error& error) {
            refused.emplace(change, error.what());
        }
        return false;
    };
    std::erase_if(selected, [&](const Change* change) {
        if (change->flagged && !request.includeFlagged) {
            result.held.push_back(describe(*change, std::nullopt));
            return true;
        }
        return false;
    });
    std::vector<const Change*> cleared;
    std::copy_if(selected.rbegin(), selected.rend(), std::back_inserter(cleared),
                 [&](const Change* change) { return attempt(change, &HostTree::clear); });
    std::for_each(cleared.rbegin(), cleared.rend(), [&](const Change* change) {
        if (!change->after || attempt(change, &HostTree::place)) {
            done.insert(change);
        }
    });

    for (const auto& [change, reason] : refused) {
        result.refused.push_back(describe(*change, reason));
    }
    ChangeSet rest{.header = set_.header};
    std::ranges::copy_if(set_.changes, std::back_inserter(rest.changes),
                         [&](const Change& change) { return !done.contains(&change); });
    result.applied = done.size();
    result.remaining = rest.header.summary.files = rest.changes.size();
    writeIndex(folder_, rest);
    std::filesystem::remove(folder_ / applyingMark);
    set_ = std::move(rest);
    return result;
}

void Review::sweep() {
    if (!nodeIn(blobs_.get(), applyingMark)) {
        return;
    }
    for (const Change& change : set_.changes) {
        try {
            hostOf(change).sweep(change);
        } catch (const Error&) {
            continue; // out of reach for `apply` too, which says why
        }
    }
}

const HostTree& Review::hostOf(const Change& change) {
    return hosts_.try_emplace(change.overlay, set_.directoryOf(change), blobs_.get(), set_.header.draft).first->second;
}

std::vector<const Change*> Review::select(const std::vector<HostPath>& paths) const {
    std::vector<std::string> wanted;
    for (const auto& path : paths) {
        if (!path.is_absolute()) {
            throw Error(path.native() + " is not an absolute path");
        }
        wanted.push_back((path / "").lexically_normal().parent_path());
    }
    std::set<std::string> unmatched(wanted.begin(), wanted.end());
    std::vector<const Change*> selected;
    for (const Change& change : set_.changes) {
        const std::string path = joined(set_.directoryOf(change).native(), change.path);
        const bool makesDirectory = isA(change.after, FileKind::Directory) && !isA(change.before, FileKind::Directory);
        bool chosen = wanted.empty();
        for (const auto& one : wanted) {
            if (isWithin(path, one)) {
                unmatched.erase(one);
            }
            chosen = chosen || isWithin(path, one) || (makesDirectory && isWithin(one, path));
        }
        if (chosen) {
            selected.push_back(&change);
        }
    }
    if (!unmatched.empty()) {
        throw Error("no change is pending at " + *unmatched.begin(),
                    "to see which are: sandboxctl changes diff " + set_.header.summary.runId);
    }
    return selected;
}

rpc::ChangedPath Review::describe(const Change& change, std::optional<std::string> conflict) const {
    const auto unlessAdded = change.after ? rpc::ChangeKind::Changed : rpc::ChangeKind::Deleted;
    return {.directory = set_.directoryOf(change),
            .path = change.path,
            .change = change.before ? unlessAdded : rpc::ChangeKind::Added,
            .before = versionOf(change.before),
            .after = versionOf(change.after),
            .flagged = change.flagged,
            .conflict = std::move(conflict)};
}

} // namespace sandboxd::files
