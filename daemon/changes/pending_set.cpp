#include "daemon/changes/pending_set.hpp"

#include "common/evidence/sha256.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"
#include "daemon/changes/change_scan.hpp"
#include "daemon/changes/dependencies.hpp"
#include "daemon/changes/flagging.hpp"
#include "daemon/changes/renames.hpp"
#include "daemon/tree/contents.hpp"
#include "daemon/tree/tree.hpp"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <ranges>
#include <set>

namespace sandboxd::files {
namespace {

/// Each name of a file becomes a copy on the host, which the workload's quota did not pay for.
constexpr std::uint64_t maxRelinkedBytes = std::uint64_t{4} << 30;

void takeFingerprints(std::vector<Change>& changes, const OverlayScan& scan) {
    std::map<std::uint64_t, std::string> ofLinked;
    scan.progress.begin("reading", changes.size());
    for (Change& change : changes) {
        scan.progress.advance();
        if (!isA(change.after, FileKind::File)) {
            continue;
        }
        const Node& file = *change.after;
        const Change* earlier = scan.earlier.findPending(scan.number, change.path);
        if (earlier != nullptr && isUntouched(earlier->after, file) && earlier->after->touched == file.touched) {
            change.fingerprint = earlier->fingerprint;
        } else if (const auto known = ofLinked.find(file.inode); known != ofLinked.end()) {
            change.fingerprint = known->second;
        } else {
            try {
                change.fingerprint = fingerprintContents(
                    openRegular(scan.layer.files.get(), change.path, scan.owner).get(), file.bytes, scan.progress);
            } catch (const Error&) {
                if (scan.owner == Owner::Workload) { // a live workload may lock or remove anything
                    throw;
                }
            }
        }
        if (file.links > 1) {
            ofLinked.emplace(file.inode, change.fingerprint);
        }
    }
}

void flagExcessLinks(std::vector<Change>& changes) {
    std::set<std::uint64_t> seen;
    std::uint64_t relinked = 0;
    for (Change& change : changes) {
        if (isA(change.after, FileKind::File) && change.after->links > 1 && !change.unit &&
            !seen.insert(change.after->inode).second && (relinked += storedBytes(change.after)) > maxRelinkedBytes &&
            !change.flagged) {
            change.flagged = "hard links become copies, and these are past " + humanBytes(maxRelinkedBytes);
        }
    }
}

/// Hands the changes in git directories to their units.
void assignUnits(PendingSet& pending, ScannedOverlay& scanned, const OverlayScan& scan) {
    scanned.written.open = [&](const std::string& path) { return pending.openWritten(scan.number, path); };
    auto& units = pending.set.header.units;
    for (GitCapture& capture :
         captureGit(scan.spec.host, *scan.layer.git, pending.set.header.workspace.gitSince, scanned.written)) {
        std::set<std::string_view> needed; // directories that an ordinary change lies in
        for (Change& change : std::views::reverse(scanned.changes)) {
            const bool directory = !change.same && change.isOfDirectory();
            if (change.unit || !isAtOrBelow(change.path, capture.directory)) {
                continue;
            }
            if (!needed.contains(change.path) &&
                belongsToGitUnit(capture, change.path, isA(change.after, FileKind::Link), directory)) {
                change.unit = static_cast<std::uint32_t>(units.size());
            } else if (change.after && !change.same) {
                needed.insert(parentOf(change.path));
            }
        }
        std::string sha256 = sha256Hex(capture.state);
        units.push_back({scan.number, std::move(capture.directory), std::move(sha256), std::move(capture.state)});
    }
}

/// Takes what is no change out of `changes`, and returns the files of it that have a time of their own.
std::vector<Change> takeUnchanged(std::vector<Change>& changes) {
    const auto isNoChange = [](const Change& change) { return change.same && !change.unit; };
    std::vector<Change> retimed;
    for (const Change& change : changes) {
        if (isNoChange(change) && isA(change.after, FileKind::File) &&
            change.before->modified != change.after->modified) {
            retimed.emplace_back(change).state = ChangeState::Unchanged;
        }
    }
    std::erase_if(changes, isNoChange);
    return retimed;
}

/// A run that only looked at a repository leaves nothing of it pending.
void dropEmptyUnits(PendingSet& pending, const Progress& progress) {
    auto& units = pending.set.header.units;
    for (auto number = static_cast<std::uint32_t>(units.size()); number-- > 0;) {
        const GitSummary summary = examineGit(pending.stateDirectory, pending.gitUnit(number), progress.stop());
        progress.check();
        if (!summary.empty || summary.conflict) {
            continue;
        }
        std::erase_if(pending.set.changes, [&](const Change& change) { return change.unit == number; });
        for (Change& change : pending.set.changes) {
            change.unit = change.unit > number ? *change.unit - 1 : change.unit;
        }
        units.erase(units.begin() + number);
    }
}

void flagDependents(ChangeSet& set) {
    const Dependencies dependencies(set, Dependencies::Purpose::Apply);
    for (std::size_t position = 0; position < set.changes.size(); ++position) {
        if (!set.changes[position].flagged) {
            continue;
        }
        dependencies.visitDependent(position, [&](std::size_t dependent, std::size_t) {
            auto& flagged = set.changes[dependent].flagged;
            const bool fresh = !flagged;
            if (fresh) {
                flagged = "it goes with " + printable(set.changes[position].path) + ", which is flagged";
            }
            return fresh;
        });
    }
}

void addOverlay(PendingSet& pending, const OverlayScan& scan) {
    if (!scan.layer.baseline && listTree(scan.layer.files.get(), {.owner = scan.owner, .limit = 1}).nodes.empty()) {
        return; // so the host's directory need not even exist any more
    }
    ScannedOverlay scanned = scanOverlay(scan);
    assignUnits(pending, scanned, scan);
    auto& changes = scanned.changes;
    std::vector<Change> unchanged = takeUnchanged(changes);
    takeFingerprints(changes, scan);
    findRenames(changes, openWithoutLinks(scan.spec.host, O_PATH | O_DIRECTORY).get(), scan.progress);
    flagChanges(changes, scan.spec);
    flagExcessLinks(changes);
    std::ranges::move(unchanged, std::back_inserter(changes));
    if (pending.set.changes.empty()) {
        pending.set.changes = std::move(changes);
    } else {
        std::ranges::move(changes, std::back_inserter(pending.set.changes));
    }
}

} // namespace

Fd PendingSet::openWritten(std::size_t overlay, const std::string& path) const {
    try {
        return openRegular(layers.at(overlay).get(), path, owner);
    } catch (const SystemError& error) {
        if (error.code() == ENOENT || error.code() == EBADF) {
            throw Error("its stored contents are damaged: the file is missing");
        }
        throw;
    }
}

GitUnit PendingSet::gitUnit(std::uint32_t number) const {
    const StoredUnit& stored = set.header.units.at(number);
    GitUnit unit{.host = set.directoryOf(stored.overlay),
                 .capture = {.directory = stored.directory, .state = stored.state},
                 .open = [this, &stored](const std::string& path) { return openWritten(stored.overlay, path); },
                 .owner = id};
    for (const Change& change : set.changes) {
        if (change.unit == number && isA(change.after, FileKind::File)) {
            unit.files.push_back(change.path);
        }
    }
    for (const OverlaySpec& overlay : set.header.workspace.overlays) {
        for (const auto* paths : {&overlay.hidden, &overlay.sensitive}) {
            for (const std::string& path : *paths) {
                unit.guarded.push_back(overlay.host / path);
            }
        }
    }
    return unit;
}

void findChanges(PendingSet& pending, const OpenLayer& openLayer, const ChangeSet& earlier, Progress& progress) {
    ChangeHeader& header = pending.set.header;
    const WorkspaceManifest& workspace = header.workspace;
    Notices notices;
    pending.layers.resize(workspace.overlays.size());
    for (std::size_t number = 0; number < workspace.overlays.size(); ++number) {
        if (const OverlayLayer layer = openLayer(number); layer.files) {
            pending.layers[number] = duplicate(layer.files.get());
            addOverlay(pending, {number, workspace.overlays[number], layer, pending.owner, workspace.since, earlier,
                                 workspace.boot != currentBoot(), notices, progress});
        }
    }
    pending.set.sort();
    dropEmptyUnits(pending, progress);
    flagDependents(pending.set);
    header.notices = notices.lines();
    header.timestamp = timestampOf();
    header.digest = pending.set.computeDigest();
    pending.set.tally();
}

} // namespace sandboxd::files
