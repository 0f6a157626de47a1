#include "daemon/changes/change_set.hpp"

#include "common/evidence/sha256.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace sandboxd::files {
namespace {

std::pair<std::size_t, std::string_view> placeOf(const Change& change) {
    return {change.overlay, change.path};
}

} // namespace

std::optional<std::size_t> ChangeSet::positionOf(std::size_t overlay, std::string_view path) const {
    const std::pair wanted(overlay, path);
    const auto found = std::ranges::lower_bound(changes, wanted, {}, placeOf);
    if (found == changes.end() || placeOf(*found) != wanted) {
        return std::nullopt;
    }
    return static_cast<std::size_t>(found - changes.begin());
}

const Change* ChangeSet::find(std::size_t overlay, std::string_view path) const {
    const auto position = positionOf(overlay, path);
    return position ? &changes[*position] : nullptr;
}

const Change* ChangeSet::findPending(std::size_t overlay, std::string_view path) const {
    const Change* change = find(overlay, path);
    return change != nullptr && change->isPending() ? change : nullptr;
}

bool ChangeSet::hasPendingIn(std::size_t overlay) const {
    return std::ranges::any_of(changes,
                               [&](const Change& change) { return change.overlay == overlay && change.isPending(); });
}

bool ChangeSet::isReplacedAbove(std::size_t overlay, std::string_view path) const {
    while (!(path = parentOf(path)).empty()) {
        if (const Change* above = findPending(overlay, path); above != nullptr) {
            return !isA(above->after, FileKind::Directory);
        }
    }
    return false;
}

std::string ChangeSet::computeDigest() const {
    Sha256 hash;
    const auto addField = [&](std::string_view field) {
        hash.add(field);
        hash.add(std::string(1, '\0'));
    };
    for (const Change& change : changes) {
        if (change.state == ChangeState::Unchanged) {
            continue;
        }
        addField(directoryOf(change.overlay).native());
        addField(change.path);
        const auto& after = change.after;
        addField(after ? fmt::format("{} {:o} {}{}", static_cast<int>(after->kind), after->mode, change.fingerprint,
                                     after->target)
                       : "");
    }
    for (const StoredUnit& unit : header.units) {
        addField(unit.sha256);
    }
    return hash.hex();
}

void ChangeSet::sort() {
    if (!std::ranges::is_sorted(changes, {}, placeOf)) {
        std::ranges::sort(changes, {}, placeOf);
    }
}

void ChangeSet::tally() {
    header.entries = changes.size();
    header.pendingFiles = header.pendingBytes = 0;
    std::set<std::size_t> overlays;
    std::set<std::uint32_t> units; // each counts as one change
    for (const Change& change : changes) {
        if (change.isPending()) {
            header.pendingFiles += !change.unit || units.insert(*change.unit).second ? 1 : 0;
            header.pendingBytes += storedBytes(change.after);
            overlays.insert(change.overlay);
        }
    }
    header.pendingDirectories.clear();
    for (const std::size_t overlay : overlays) {
        header.pendingDirectories.push_back(directoryOf(overlay));
    }
}

std::uint64_t storedBytes(const std::optional<Node>& node) {
    return isA(node, FileKind::File) ? std::min(node->bytes, node->allocatedBytes) : 0;
}

} // namespace sandboxd::files
