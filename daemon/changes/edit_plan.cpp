#include "daemon/changes/edit_plan.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"
#include "daemon/tree/contents.hpp"
#include "daemon/tree/tree.hpp"

#include <algorithm>
#include <fcntl.h>
#include <fmt/format.h>

namespace sandboxd::files {

using Status = Edit::Status;

DirectoryCursor& HostDirectories::of(std::size_t overlay) {
    if (const auto found = cursors_.find(overlay); found != cursors_.end()) {
        return found->second;
    }
    Fd root = openWithoutLinks(set_.directoryOf(overlay), O_PATH | O_DIRECTORY);
    return cursors_.try_emplace(overlay, std::move(root), Owner::Host, writing_ ? S_IWUSR : 0).first->second;
}

bool HostDirectories::hasVersionOf(const Change& change, const std::optional<Node>& now, const Progress& progress) {
    const auto& wanted = change.after;
    if (!now || !wanted || now->kind != wanted->kind) {
        return !now && !wanted;
    }
    if (now->kind == FileKind::Directory) {
        return !isA(change.before, FileKind::Directory) || now->mode == wanted->mode;
    }
    if (now->kind == FileKind::Link || now->mode != wanted->mode || now->bytes != wanted->bytes) {
        return now->kind == FileKind::Link && now->target == wanted->target;
    }
    if ((now->mode & S_IRUSR) == 0) {
        return now->modified == wanted->modified;
    }
    const Fd file = openRegular(of(change.overlay).root(), change.path, Owner::Host);
    return fingerprintContents(file.get(), now->bytes, progress) == change.fingerprint;
}

void HostDirectories::close() {
    for (auto& [overlay, cursor] : cursors_) {
        cursor.close();
    }
}

EditPlan::EditPlan(const ChangeSet& set, Dependencies::Purpose purpose)
    : set_(set), purpose_(purpose), dependencies_(set, purpose), hosts_(set, false), edits_(set.changes.size()) {}

const std::optional<Node>& EditPlan::target(std::size_t position) const {
    return purpose_ == Dependencies::Purpose::Undo ? set_.changes[position].before : set_.changes[position].after;
}

bool EditPlan::isWantedFile(std::size_t position) const {
    return edits_[position].status == Status::Wanted && !set_.changes[position].unit;
}

bool EditPlan::anyIs(Status status) const {
    return std::ranges::find(edits_, status, &Edit::status) != edits_.end();
}

std::optional<std::size_t> EditPlan::makerOfHolder(std::size_t position) const {
    const Change& change = set_.changes[position];
    const auto parent = set_.positionOf(change.overlay, parentOf(change.path));
    return parent && edits_[*parent].status != Status::Unselected &&
                   makesDirectory(edits_[*parent].from, target(*parent))
               ? parent
               : std::nullopt;
}

std::map<std::uint32_t, std::vector<std::size_t>> EditPlan::units() const {
    std::map<std::uint32_t, std::vector<std::size_t>> units;
    for (std::size_t position = 0; position < size(); ++position) {
        if (const auto unit = set_.changes[position].unit; unit && edits_[position].status != Status::Unselected) {
            units[*unit].push_back(position);
        }
    }
    return units;
}

void EditPlan::select(const std::vector<HostPath>& paths, const std::string& id) {
    std::map<std::string, bool, std::less<>> matched;
    for (const HostPath& path : paths) {
        if (!path.is_absolute()) {
            throw Error(path.native() + " is not an absolute path");
        }
        const HostPath normal = (path / "").lexically_normal().parent_path();
        matched.emplace(normal == "/" ? "" : normal.native(), false);
    }
    const auto isNamed = [&](const Change& change) {
        const std::string whole = joined(set_.directoryOf(change.overlay).native(), change.path);
        bool named = false;
        for (std::string_view path = whole;; path = parentOf(path)) {
            if (const auto found = matched.find(path); found != matched.end()) {
                named = found->second = true;
            }
            if (path.empty()) {
                return named;
            }
        }
    };
    const Dependencies::Visit choose = [&](std::size_t position, std::size_t) {
        return std::exchange(edits_[position].status, Status::Wanted) == Status::Unselected;
    };
    const ChangeState state = purpose_ == Dependencies::Purpose::Undo ? ChangeState::Applied : ChangeState::Pending;
    for (std::size_t position = 0; position < size(); ++position) {
        const Change& change = set_.changes[position];
        if (change.state != state || !(paths.empty() || isNamed(change)) || !choose(position, 0) || paths.empty()) {
            continue;
        }
        if (purpose_ == Dependencies::Purpose::Discard) {
            dependencies_.visitDependent(position, choose);
        } else {
            dependencies_.visitNeeded(position, choose);
        }
    }
    for (const auto& [path, found] : matched) {
        if (!found) {
            throw Error("no change is pending at " + printable(path),
                        "to see which are: sandboxctl changes diff " + id);
        }
    }
}

void EditPlan::assess(Permissions permissions, Progress& progress) {
    const auto forEachWanted = [&](const auto& step) {
        for (std::size_t position = 0; position < size(); ++position) {
            progress.check();
            try {
                if (isWantedFile(position)) {
                    step(position);
                }
            } catch (const Error& error) {
                edits_[position].status = Status::Refused;
                edits_[position].problem = error.what();
            }
        }
    };
    progress.begin("comparing", size());
    forEachWanted([&](std::size_t position) {
        progress.count();
        edits_[position].from = hosts_.of(set_.changes[position].overlay).nodeAt(set_.changes[position].path);
        if (purpose_ == Dependencies::Purpose::Undo) {
            assessUndo(position, progress);
        } else {
            assessApply(position, permissions, progress);
        }
    });
    forEachWanted([&](std::size_t position) { requireRoom(position); });
    for (std::size_t position = 0; position < size(); ++position) {
        if (edits_[position].status == Status::Refused || edits_[position].status == Status::Held) {
            refuseDependents(position);
        }
    }
    hosts_.close();
}

void EditPlan::assessApply(std::size_t position, Permissions permissions, const Progress& progress) {
    const Change& change = set_.changes[position];
    Edit& edit = edits_[position];
    const bool inSameDirectory =
        change.holderInode == 0 || change.holderInode == hosts_.of(change.overlay).holderInode();
    edit.forced = change.raced || !inSameDirectory || !isUntouched(change.before, edit.from);
    if (edit.forced && hosts_.hasVersionOf(change, edit.from, progress)) {
        edit.status = Status::Needless;
    } else if (change.flagged && !permissions.includeFlagged) {
        edit.status = Status::Held;
        edit.problem = *change.flagged;
    } else if (edit.forced && !permissions.overwrite) {
        throw Error(inSameDirectory ? "it changed on the host since the run started"
                                    : "its directory was moved or replaced on the host");
    }
}

void EditPlan::assessUndo(std::size_t position, const Progress& progress) {
    const Change& change = set_.changes[position];
    Edit& edit = edits_[position];
    const auto& now = edit.from;
    const auto& old = change.before;
    const bool restored =
        now && old ? now->kind == old->kind && now->mode == old->mode && now->target == old->target &&
                         (now->kind != FileKind::File || (now->bytes == old->bytes && now->modified == old->modified))
                   : !now && !old;
    // As an interruption leaves it, between removing one kind of entry and placing the other.
    const bool cleared = !now && (makesDirectory(old, change.after) || removesDirectory(old, change.after));
    if (cleared || ((now || old) && hosts_.hasVersionOf(change, now, progress))) {
        return;
    }
    if (!restored) {
        throw Error("it changed on the host since it was applied");
    }
    edit.status = Status::Needless;
}

void EditPlan::requireRoom(std::size_t position) {
    const Change& change = set_.changes[position];
    DirectoryCursor& host = hosts_.of(change.overlay);
    if (host.holderOf(change.path) < 0 && !makerOfHolder(position)) {
        throw Error("its directory is missing on the host, or a link or a file stands in its place");
    }
    if (!removesDirectory(edits_[position].from, target(position))) {
        return;
    }
    for (const auto& entry : readDirectory(openBeneath(host.root(), change.path, O_RDONLY | O_DIRECTORY))) {
        const auto inner = set_.positionOf(change.overlay, joined(change.path, entry.name));
        if (!inner || edits_[*inner].status == Status::Unselected || target(*inner)) {
            throw Error("it still holds files on the host");
        }
    }
}

void EditPlan::refuse(std::size_t position, const std::string& problem, Status status) {
    edits_[position].status = status;
    edits_[position].problem = problem;
    refuseDependents(position);
}

void EditPlan::refuseDependents(std::size_t position) {
    const Change& cause = set_.changes[position];
    dependencies_.visitDependent(position, [&](std::size_t dependent, std::size_t) {
        Edit& edit = edits_[dependent];
        if (edit.status != Status::Wanted) {
            return false;
        }
        edit.status = edits_[position].status;
        edit.problem = cause.unit && cause.unit == set_.changes[dependent].unit
                           ? edits_[position].problem
                           : fmt::format("it goes with {}, which is {}", printable(cause.path),
                                         edit.status == Status::Held ? "flagged" : "refused");
        return true;
    });
}

} // namespace sandboxd::files
