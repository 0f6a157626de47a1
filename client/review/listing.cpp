#include "client/review/listing.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <string_view>
#include <tuple>
#include <unordered_set>

namespace sandboxd::client {
namespace {

using Change = rpc::ChangedPath;
using Kind = ListingEntry::Kind;

std::string pathIn(const std::string& directory, std::string_view path) {
    return path.empty() ? directory : (directory + (directory.ends_with('/') ? "" : "/")).append(path);
}

bool isWholeDirectory(const Change& change, rpc::ChangeKind how) {
    const auto& version = how == rpc::ChangeKind::Added ? change.after : change.before;
    return change.change == how && version && version->kind == rpc::FileKind::Directory;
}

/// The kind, directory and path of the entry that an ignored change is folded into.
using Fold = std::tuple<Kind, std::string, std::string>;

Fold foldOf(const Change& change) {
    const auto& version = change.after ? change.after : change.before;
    const bool alone = *change.ignored == change.path && (!version || version->kind != rpc::FileKind::Directory);
    return {alone ? Kind::IgnoredFiles : Kind::IgnoredTree, change.directory.native(),
            alone ? std::string(parentOf(change.path)) : *change.ignored};
}

/// Sorts each change into one entry, or finds that others imply it.
class Grouping {
public:
    Grouping(const std::vector<Change>& changes, const std::vector<rpc::ChangedRepository>& repositories,
             const Unfolding& unfolding)
        : unfolding_(unfolding) {
        for (const Change& change : changes) {
            byPath_.emplace(absolutePath(change), &change);
        }
        // A submodule's git directory lies within its parent's, so the inner one takes its files first.
        std::map<std::string, const rpc::ChangedRepository*, std::greater<>> innerFirst;
        for (const auto& repository : repositories) {
            innerFirst.emplace(repository.gitDirectory.native(), &repository);
        }
        for (const auto& [path, repository] : innerFirst) {
            addRepository(*repository);
        }
        for (const auto& [path, change] : byPath_) {
            if (!unfolding.all && !taken_.contains(change)) {
                addIfMovedDirectory(path, *change);
            }
        }
        for (const auto& [path, change] : byPath_) {
            if (!taken_.contains(change)) {
                add(path, *change);
            }
        }
    }

    std::vector<ListingEntry> entries;
    std::vector<std::string> implied;

private:
    [[nodiscard]] const Change* find(const Change& beside, std::string_view path) const {
        const auto found = byPath_.find(pathIn(beside.directory.native(), path));
        return found == byPath_.end() ? nullptr : found->second;
    }

    [[nodiscard]] std::vector<const Change*> below(const std::string& path) const {
        std::vector<const Change*> found;
        const std::string prefix = path + '/';
        for (auto next = byPath_.lower_bound(prefix); next != byPath_.end() && next->first.starts_with(prefix);
             ++next) {
            found.push_back(next->second);
        }
        return found;
    }

    void take(ListingEntry entry) {
        taken_.insert(entry.changes.begin(), entry.changes.end());
        entries.push_back(std::move(entry));
    }

    void addRepository(const rpc::ChangedRepository& repository) {
        const std::string& path = repository.gitDirectory.native();
        ListingEntry entry{.kind = Kind::Repository, .directory = path, .repository = &repository};
        std::vector<const Change*> changes = below(path);
        if (const auto own = byPath_.find(path); own != byPath_.end()) {
            changes.push_back(own->second);
        }
        for (const Change* change : changes) {
            if (isWithin(path, change->directory.native())) {
                entry.directory = change->directory.native();
                entry.path = pathBelow(path, entry.directory);
            }
            const bool hasOwnFlag = change->flagged && change->flagged != repository.flagged;
            if (change->inRepository.value_or(false) && !hasOwnFlag && !unfolding_.all && !taken_.contains(change)) {
                entry.changes.push_back(change);
            }
        }
        take(std::move(entry));
    }

    void add(const std::string& path, const Change& change) {
        if (isImplied(path, change)) {
            implied.push_back(path);
        } else if (isFolded(change)) {
            addIgnored(change);
        } else if (!change.renamedTo || otherHalf(change) == nullptr) {
            addFile(change);
        }
    }

    [[nodiscard]] const Change* otherHalf(const Change& change) const {
        const auto& name = change.renamedFrom ? change.renamedFrom : change.renamedTo;
        return name ? find(change, *name) : nullptr;
    }

    [[nodiscard]] bool isImplied(const std::string& path, const Change& change) const {
        if (!isWholeDirectory(change, rpc::ChangeKind::Added) && !isWholeDirectory(change, rpc::ChangeKind::Deleted)) {
            return false;
        }
        const auto first = byPath_.lower_bound(path + '/');
        return first != byPath_.end() && first->first.starts_with(path + '/') &&
               (!change.flagged || change.flagged == first->second->flagged) &&
               (!change.conflict || change.conflict == first->second->conflict);
    }

    /// The halves of a rename take one answer, so it is folded only if both fall into the same entry.
    [[nodiscard]] bool isFolded(const Change& change) const {
        const auto folds = [&](const Change& half) {
            if (unfolding_.all || !half.ignored || half.flagged) {
                return false;
            }
            const std::string top = pathIn(half.directory.native(), *half.ignored);
            return std::ranges::none_of(unfolding_.paths,
                                        [&](const HostPath& named) { return isWithin(named.native(), top); });
        };
        const Change* other = otherHalf(change);
        return folds(change) && (other == nullptr || (folds(*other) && foldOf(*other) == foldOf(change)));
    }

    void addIgnored(const Change& change) {
        const auto [fold, isNew] = folds_.try_emplace(foldOf(change), entries.size());
        if (isNew) {
            const auto& [kind, directory, path] = fold->first;
            entries.push_back({.kind = kind, .directory = directory, .path = path});
        }
        entries[fold->second].changes.push_back(&change);
    }

    void addFile(const Change& change) {
        ListingEntry entry{.directory = change.directory.native(),
                           .path = change.renamedTo.value_or(change.path),
                           .renamedFrom = change.renamedTo ? change.path : change.renamedFrom.value_or(""),
                           .changes = {&change}};
        if (const Change* source = otherHalf(change)) {
            entry.changes.push_back(source);
        }
        entries.push_back(std::move(entry));
    }

    /// Whether `target` is the same as the change at `sourcePath`, which is gone, and nothing else is to say of either.
    [[nodiscard]] bool onlyMoved(const Change& target, const std::string& sourcePath) const {
        const Change* source = find(target, sourcePath);
        const auto isPlain = [&](const Change& half) {
            return !half.flagged && !half.conflict && !taken_.contains(&half) &&
                   (!half.lines || half.lines->added + half.lines->removed == 0 || &half == source);
        };
        if (source == nullptr || target.before || !target.after || source->after || !source->before) {
            return false;
        }
        const rpc::FileVersion& was = *source->before;
        const rpc::FileVersion& is = *target.after;
        return isPlain(target) && isPlain(*source) && !isFolded(target) &&
               std::tie(was.kind, was.mode, was.bytes, was.target) == std::tie(is.kind, is.mode, is.bytes, is.target) &&
               (is.kind == rpc::FileKind::Directory || target.renamedFrom == sourcePath);
    }

    void addIfMovedDirectory(const std::string& path, const Change& directory) {
        if (!isWholeDirectory(directory, rpc::ChangeKind::Added)) {
            return;
        }
        std::vector<const Change*> targets = below(path);
        const auto moved =
            std::ranges::find_if(targets, [](const Change* one) { return one->renamedFrom.has_value(); });
        if (moved == targets.end()) {
            return;
        }
        const std::string tail = (*moved)->path.substr(directory.path.size());
        const std::string& sample = *(*moved)->renamedFrom;
        if (!sample.ends_with(tail)) {
            return;
        }
        const std::string from = sample.substr(0, sample.size() - tail.size());
        const std::vector<const Change*> sources = below(pathIn(directory.directory.native(), from));
        const auto came = [&](const Change* one) {
            return onlyMoved(*one, from + one->path.substr(directory.path.size()));
        };
        if (sources.size() != targets.size() || !came(&directory) || !std::ranges::all_of(targets, came)) {
            return;
        }
        targets.insert(targets.end(), sources.begin(), sources.end());
        targets.insert(targets.end(), {&directory, find(directory, from)});
        take({.kind = Kind::MovedDirectory,
              .directory = directory.directory.native(),
              .path = directory.path,
              .renamedFrom = from,
              .changes = std::move(targets)});
    }

    const Unfolding& unfolding_;
    std::map<std::string, const Change*> byPath_;
    std::unordered_set<const Change*> taken_;
    std::map<Fold, std::size_t> folds_;
};

} // namespace

std::string absolutePath(const Change& change) {
    return pathIn(change.directory.native(), change.path);
}

std::string_view parentOf(std::string_view path) {
    const std::size_t slash = path.rfind('/');
    return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

bool ListingEntry::isFlagged() const {
    return (repository != nullptr && repository->flagged) ||
           std::ranges::any_of(changes, [](const Change* change) { return change->flagged.has_value(); });
}

bool ListingEntry::hasConflict() const {
    return (repository != nullptr && repository->conflict) ||
           std::ranges::any_of(changes, [](const Change* change) { return change->conflict.has_value(); });
}

Listing::Listing(const std::vector<Change>& changes, const std::vector<rpc::ChangedRepository>& repositories,
                 const Unfolding& unfolding)
    : named_(unfolding.paths) {
    Grouping grouping(changes, repositories, unfolding);
    entries_ = std::move(grouping.entries);
    implied_ = std::move(grouping.implied);
    std::ranges::sort(entries_, {}, [](const ListingEntry& entry) {
        const bool ignored = entry.isIgnored() || (entry.kind == Kind::File && entry.changes.front()->ignored &&
                                                   entry.changes.back()->ignored);
        return std::tuple(ignored, entry.kind == Kind::Repository, std::string_view(entry.directory),
                          std::string_view(entry.path), entry.kind);
    });
}

std::vector<HostPath> Listing::pathsOf(const std::function<bool(const ListingEntry&)>& chosen) const {
    std::set<std::string, std::less<>> usable(implied_.begin(), implied_.end());
    std::set<std::string, std::less<>> tooWide;
    std::vector<std::string> wanted;
    for (const ListingEntry& entry : entries_) {
        std::vector<std::string> paths;
        std::ranges::transform(entry.changes, std::back_inserter(paths),
                               [](const Change* change) { return absolutePath(*change); });
        if (entry.kind == Kind::Repository || entry.kind == Kind::IgnoredTree) {
            paths.push_back(pathIn(entry.directory, entry.path));
        }
        if (chosen(entry)) {
            usable.insert(paths.begin(), paths.end());
            wanted.insert(wanted.end(), paths.begin(), paths.end());
            continue;
        }
        for (std::string_view path : paths) {
            while (!path.empty() && tooWide.emplace(path).second) {
                path = parentOf(path);
            }
        }
    }
    // A directory that is listed only for the sake of a named path may hold changes that are not listed.
    const auto isListedWhole = [this](std::string_view directory) {
        return named_.empty() ||
               std::ranges::any_of(named_, [&](const HostPath& named) { return isWithin(directory, named.native()); });
    };
    for (const std::string& path : wanted) {
        for (std::string_view step = parentOf(path); !step.empty() && !tooWide.contains(step); step = parentOf(step)) {
            if (!isListedWhole(step)) {
                tooWide.emplace(step);
            }
        }
    }
    std::set<std::string_view> widest;
    for (const std::string& path : wanted) {
        std::string_view best;
        for (std::string_view step = path; !step.empty() && !tooWide.contains(step); step = parentOf(step)) {
            best = usable.contains(step) ? step : best;
        }
        widest.insert(best);
    }
    widest.erase(std::string_view());
    return {widest.begin(), widest.end()};
}

} // namespace sandboxd::client
