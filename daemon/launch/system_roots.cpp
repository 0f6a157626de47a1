#include "daemon/launch/system_roots.hpp"

#include "daemon/helpers/system_entries.hpp"

#include <algorithm>

namespace sandboxd {
namespace {

constexpr std::size_t keptSystemRoots = 4;

bool canBeShared(const RootEntry& entry) {
    const bool isTop = entry.inside.string().rfind('/') == 0;
    switch (entry.kind) {
    case EntryKind::Directory:
        return true;
    case EntryKind::File:
    case EntryKind::Link:
    case EntryKind::Device:
        return !isTop && !entry.writable;
    case EntryKind::Bind:
        // A mount of the user's own files would keep their file system busy after the run.
        return !isTop && !entry.writable &&
               (jail::isInSystemDirectory(entry.source) || entry.source.starts_with("/usr/"));
    case EntryKind::Scratch:
    case EntryKind::Terminals:
        return !isTop;
    default:
        return false;
    }
}

bool canUseSystemRoot(const std::vector<RootEntry>& root) {
    return std::ranges::all_of(root, [&](const RootEntry& entry) {
        // A sandbox's own mount would cover what the clone has below it.
        const auto isBelow = [&](const RootEntry& other) {
            return &other != &entry && other.inside.isWithin(entry.inside);
        };
        return !jail::isInSystemDirectory(entry.inside.string()) ||
               (canBeShared(entry) && (jail::isSystemEntry(entry) || std::ranges::none_of(root, isBelow)));
    });
}

} // namespace

std::shared_ptr<SystemRoot> SystemRoots::find(const std::vector<RootEntry>& root) {
    if (!canUseSystemRoot(root)) {
        return nullptr;
    }
    std::vector<RootEntry> entries = jail::systemEntries(root);
    const auto known = std::ranges::find_if(roots_, [&](const auto& kept) { return kept->entries == entries; });
    if (known != roots_.end()) {
        roots_.splice(roots_.begin(), roots_, known);
    } else {
        roots_.push_front(std::make_shared<SystemRoot>(SystemRoot{.entries = std::move(entries)}));
        roots_.resize(std::min(roots_.size(), keptSystemRoots));
    }
    return roots_.front();
}

} // namespace sandboxd
