#include "daemon/changes/diff.hpp"

#include "common/sys/error.hpp"
#include "daemon/git/git_ignore.hpp"

#include <algorithm>
#include <set>

namespace sandboxd::files {
namespace {

class Diff {
public:
    Diff(const PendingSet& pending, const DiffRequest& request, Progress& progress)
        : pending_(pending),
          set_(pending.set),
          request_(request),
          progress_(progress),
          plan_(set_, Dependencies::Purpose::Apply),
          hosts_(set_, false),
          result_{.id = pending.id, .notices = set_.header.notices} {}

    DiffResult run() {
        plan_.select(request_.paths, pending_.id);
        plan_.assess({.includeFlagged = true}, progress_);
        examineUnits();
        if (request_.details && request_.onChange) {
            findIgnored();
        }
        if (request_.patch) {
            const PatchRoot root = patchRootOf(set_.header.pendingDirectories);
            result_.patchRoot = root.directory;
            patch_.emplace(*request_.patch, root);
        }
        const PlanDescription description(plan_);
        progress_.begin("reading", plan_.size());
        for (std::size_t position = 0; position < plan_.size(); ++position) {
            progress_.advance();
            if (plan_[position].status != Edit::Status::Unselected) {
                show(position, description);
            }
        }
        if (patch_) {
            request_.onPatch(patch_->take());
            std::ranges::move(patch_->notices(), std::back_inserter(result_.notices));
        }
        if (pending_.owner == Owner::Workload && !set_.header.digest.empty() && set_.header.pendingFiles > 0) {
            result_.digest = set_.header.digest;
        }
        return std::move(result_);
    }

private:
    void examineUnits() {
        for (const auto& [number, parts] : plan_.units()) {
            const GitUnit unit = pending_.gitUnit(number);
            GitSummary summary = examineGit(pending_.stateDirectory, unit, progress_.stop());
            progress_.check();
            if (summary.conflict) {
                plan_.refuse(parts.front(), *summary.conflict);
            }
            unitFlags_[number] = summary.flagged;
            std::ranges::move(summary.paths, std::back_inserter(tracked_));
            std::ranges::copy(summary.notices, std::back_inserter(result_.notices));
            const std::string& directory = unit.capture.directory;
            result_.repositories.emplace_back(directory.empty() ? unit.host : unit.host / directory,
                                              std::move(summary));
        }
    }

    /// All pending paths are asked about, since a changed file of patterns counts even if it is not selected.
    void findIgnored() {
        ignored_.resize(plan_.size());
        for (std::size_t overlay = 0; overlay < set_.header.workspace.overlays.size(); ++overlay) {
            std::vector<std::string> paths;
            std::vector<std::size_t> positions;
            for (std::size_t position = 0; position < plan_.size(); ++position) {
                const Change& change = set_.changes[position];
                if (change.overlay == overlay && change.isPending() && !change.unit) {
                    const bool directory = isA(change.after ? change.after : change.before, FileKind::Directory);
                    paths.push_back(directory ? change.path + "/" : change.path);
                    positions.push_back(position);
                }
            }
            if (paths.empty()) {
                continue;
            }
            const auto lengths =
                ignoredByGit(pending_.stateDirectory, set_.directoryOf(overlay), paths, tracked_, progress_.stop());
            for (std::size_t at = 0; at < positions.size(); ++at) {
                ignored_[positions[at]] = lengths.at(at);
            }
        }
    }

    void show(std::size_t position, const PlanDescription& description) {
        ReviewedChange reviewed = description.of(position);
        Change& change = reviewed.change;
        if (change.unit) {
            change.flagged = unitFlags_[*change.unit];
        }
        if (!ignored_.empty() && ignored_[position] > 0 && !change.flagged) {
            reviewed.ignored = change.path.substr(0, ignored_[position]);
        }
        const auto source = description.sourceOf(position);
        if (request_.details && request_.onChange && !reviewed.ignored && !change.unit && !change.isRename()) {
            reviewed.lines = countLines(entryOf(source && !plan_[position].from ? *source : position, position));
        }
        if (patch_) {
            addToPatch(position, source);
        }
        if (request_.onChange) {
            request_.onChange(std::move(reviewed));
        }
    }

    void addToPatch(std::size_t position, std::optional<std::size_t> source) {
        constexpr std::size_t pieceBytes = 64 << 10;
        const Change& change = set_.changes[position];
        const auto isWhole = [&](std::size_t from, std::size_t to) {
            return plan_.isWantedFile(from) && plan_.isWantedFile(to) && !plan_[to].from;
        };
        const auto target = change.isRename() ? set_.positionOf(change.overlay, change.movedTo) : std::nullopt;
        if (plan_[position].status == Edit::Status::Needless || (source && isWhole(*source, position))) {
            return;
        }
        patch_->add(entryOf(position, target && isWhole(position, *target) ? *target : position));
        if (patch_->size() >= pieceBytes) {
            request_.onPatch(patch_->take());
        }
    }

    /// From the host's entry at one change to the workload's at another.
    PatchEntry entryOf(std::size_t from, std::size_t to) {
        const Change& old = set_.changes[from];
        const Change& change = set_.changes[to];
        const auto nameOf = [&](const Change& one) {
            return patch_ ? patch_->nameOf(set_.directoryOf(one.overlay), one.path) : std::string();
        };
        PatchEntry entry{.conflicting = plan_[to].status == Edit::Status::Refused, .flagged = change.flagged};
        if (const auto& node = old.unit ? old.before : plan_[from].from) {
            entry.from = {nameOf(old), *node,
                          [this, &old] { return openRegular(hosts_.of(old.overlay).root(), old.path, Owner::Host); }};
        }
        if (change.after) {
            entry.to = {nameOf(change), *change.after,
                        [this, &change] { return pending_.openWritten(change.overlay, change.path); }};
        }
        return entry;
    }

    const PendingSet& pending_;
    const ChangeSet& set_;
    const DiffRequest& request_;
    Progress& progress_;
    EditPlan plan_;
    HostDirectories hosts_;
    std::optional<Patch> patch_;
    std::map<std::uint32_t, std::optional<std::string>> unitFlags_;
    std::vector<std::string> tracked_;
    std::vector<std::size_t> ignored_;
    DiffResult result_;
};

} // namespace

DiffResult diffChanges(const PendingSet& pending, const DiffRequest& request, Progress& progress) {
    return Diff(pending, request, progress).run();
}

PlanDescription::PlanDescription(const EditPlan& plan) : plan_(plan) {
    for (std::size_t position = 0; position < plan.size(); ++position) {
        const Change& change = plan.set().changes[position];
        if (change.isRename() && plan[position].status != Edit::Status::Unselected) {
            if (const auto target = plan.set().positionOf(change.overlay, change.movedTo);
                target && plan[*target].status != Edit::Status::Unselected) {
                sources_[*target] = position;
            }
        }
    }
}

std::optional<std::size_t> PlanDescription::sourceOf(std::size_t position) const {
    const auto found = sources_.find(position);
    return found == sources_.end() ? std::nullopt : std::optional(found->second);
}

ReviewedChange PlanDescription::of(std::size_t position) const {
    const ChangeSet& set = plan_.set();
    ReviewedChange reviewed{.directory = set.directoryOf(set.changes[position].overlay),
                            .change = set.changes[position]};
    Change& change = reviewed.change;
    if (const Edit& edit = plan_[position]; edit.status == Edit::Status::Refused) {
        reviewed.conflict = edit.problem;
    } else if (edit.status == Edit::Status::Held) {
        change.flagged = edit.problem;
    }
    if (const auto source = sourceOf(position)) {
        reviewed.renamedFrom = set.changes[*source].path;
    }
    if (!change.movedTo.empty() &&
        sourceOf(set.positionOf(change.overlay, change.movedTo).value_or(position)) != position) {
        change.movedTo.clear();
    }
    return reviewed;
}

void PlanDescription::addTo(EditResult& result) const {
    std::set<std::uint32_t> units;
    for (std::size_t position = 0; position < plan_.size(); ++position) {
        const Edit::Status status = plan_[position].status;
        if (status == Edit::Status::Held || status == Edit::Status::Refused) {
            (status == Edit::Status::Held ? result.held : result.refused).push_back(of(position));
        } else if (status != Edit::Status::Unselected) {
            const auto unit = plan_.set().changes[position].unit;
            result.done += !unit || units.insert(*unit).second ? 1 : 0;
        }
    }
}

} // namespace sandboxd::files
