#include "daemon/changes/renames.hpp"

#include "common/sys/error.hpp"
#include "daemon/tree/contents.hpp"

#include <algorithm>
#include <map>

namespace sandboxd::files {
namespace {

/// One side of a possible rename. `contents` is a fingerprint or a link's target, and empty if it is not known.
struct RenameEnd {
    Change* change = nullptr;
    const Node* node = nullptr;
    std::string contents;
};

bool isMovable(const std::optional<Node>& node) {
    return isA(node, FileKind::File) || isA(node, FileKind::Link);
}

/// Pairs the ends that have the same key, and takes them off the lists. An empty key matches nothing.
template <typename KeyOf>
void pairBy(std::vector<RenameEnd>& sources, std::vector<RenameEnd>& targets, KeyOf keyOf) {
    std::multimap<std::string, RenameEnd*> waiting;
    for (RenameEnd& source : sources) {
        if (std::string key = keyOf(source); !key.empty()) {
            waiting.emplace(std::move(key), &source);
        }
    }
    for (auto target = targets.begin(); target != targets.end() && !waiting.empty(); ++target) {
        const std::string key = keyOf(*target);
        const auto found = waiting.lower_bound(key);
        if (found != waiting.end() && found->first == key && found->second->change != target->change) {
            std::exchange(found->second->change, nullptr)->movedTo = std::exchange(target->change, nullptr)->path;
            waiting.erase(found);
        }
    }
    const auto isPaired = [](const RenameEnd& end) { return end.change == nullptr; };
    std::erase_if(sources, isPaired);
    std::erase_if(targets, isPaired);
}

std::string contentsOnHost(const Change& change, int host, const Progress& progress) {
    if (change.before->kind == FileKind::Link) {
        return "link " + change.before->target;
    }
    try {
        return fingerprintContents(openRegular(host, change.path, Owner::Host).get(), change.before->bytes, progress);
    } catch (const Error&) {
        return {};
    }
}

/// The host's file is read only if some target has its size and, unless it is deleted, its time.
std::vector<RenameEnd> renameSources(std::vector<Change>& changes, int host, const Progress& progress) {
    std::vector<std::pair<std::uint64_t, std::int64_t>> sizesAndTimes;
    for (const Change& change : changes) {
        if (isMovable(change.after) && !change.unit) {
            sizesAndTimes.emplace_back(change.after->bytes, change.after->modified);
        }
    }
    std::ranges::sort(sizesAndTimes);
    std::vector<RenameEnd> sources;
    for (Change& change : changes) {
        if (!isMovable(change.before) || change.unit || sizesAndTimes.empty()) {
            continue;
        }
        const Node& node = *change.before;
        const bool hasTarget =
            change.after
                ? std::ranges::binary_search(sizesAndTimes, std::pair(node.bytes, node.modified))
                : std::ranges::binary_search(sizesAndTimes, node.bytes, {}, [](auto& one) { return one.first; });
        if (hasTarget || !change.after) {
            sources.push_back({&change, &node, hasTarget ? contentsOnHost(change, host, progress) : ""});
        }
    }
    return sources;
}

} // namespace

void findRenames(std::vector<Change>& changes, int host, const Progress& progress) {
    std::vector<RenameEnd> sources = renameSources(changes, host, progress);
    if (sources.empty()) {
        return;
    }
    std::vector<RenameEnd> targets;
    for (Change& change : changes) {
        if (isMovable(change.after) && !change.unit) {
            const bool link = change.after->kind == FileKind::Link;
            targets.push_back({&change, &*change.after, link ? "link " + change.after->target : change.fingerprint});
        }
    }
    // Among equal files, the one with the same name or time. Empty files are alike by chance.
    const auto byContents = [&](bool name, bool time) {
        pairBy(sources, targets, [&](const RenameEnd& end) {
            return end.contents.empty() || (end.node->bytes == 0 && !time)
                       ? std::string()
                       : end.contents + "/" + (name ? leafOf(end.change->path) : "") + "/" +
                             (time ? std::to_string(end.node->modified) : "");
        });
    };
    byContents(true, true);
    byContents(false, true);
    std::erase_if(sources, [](const RenameEnd& end) { return end.change->after.has_value(); });
    byContents(true, false);
    byContents(false, false);

    // A new name that was copied up is a rename even if either side edited the file.
    std::erase_if(targets, [](const RenameEnd& end) { return !end.change->copiedUp || end.change->before; });
    std::erase_if(sources, [](const RenameEnd& end) { return end.node->kind != FileKind::File; });
    pairBy(sources, targets, [](const RenameEnd& end) { return leafOf(end.change->path); });
    if (sources.size() == 1 && targets.size() == 1 && !targets[0].change->raced) {
        sources[0].change->movedTo = targets[0].change->path;
    }
}

} // namespace sandboxd::files
