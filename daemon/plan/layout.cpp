#include "daemon/plan/layout.hpp"
#include <algorithm>

namespace sandboxd {

void Layout::put(RootEntry entry) {
    const SandboxPath inside = entry.inside;
    entries_.insert_or_assign(inside, std::move(entry));
}

void Layout::putOver(RootEntry entry) {
    std::erase_if(entries_, [&](const auto& planned) { return planned.first.isWithin(entry.inside); });
    put(std::move(entry));
}

const RootEntry* Layout::at(const SandboxPath& path) const {
    const auto found = entries_.find(path);
    return found == entries_.end() ? nullptr : &found->second;
}

const RootEntry* Layout::above(const SandboxPath& path) const {
    const RootEntry* found = nullptr;
    for (std::string_view rest = path.string(); found == nullptr && rest.size() > 1;) {
        rest = rest.substr(0, std::max<std::size_t>(rest.rfind('/'), 1));
        found = at(SandboxPath(rest));
    }
    return found;
}

const RootEntry* Layout::mountOf(const SandboxPath& path) const {
    const RootEntry* nearest = has(path) ? at(path) : above(path);
    while (nearest != nullptr && !isMount(*nearest)) {
        nearest = above(nearest->inside);
    }
    return nearest;
}

bool Layout::hasBelow(const SandboxPath& path) const {
    // Between a directory and what it holds sort only names that start like it.
    for (auto next = entries_.upper_bound(path);
         next != entries_.end() && next->first.string().starts_with(path.string()); ++next) {
        if (next->first.isWithin(path)) {
            return true;
        }
    }
    return false;
}

bool Layout::shows(const HostPath& path) const {
    const RootEntry* mount = mountOf(SandboxPath(path.native()));
    return mount != nullptr && showsHost(*mount) && mount->source == mount->inside.string();
}

std::vector<RootEntry> Layout::entries() const {
    std::vector<RootEntry> ordered;
    ordered.reserve(entries_.size());
    for (const auto& [inside, entry] : entries_) {
        ordered.push_back(entry);
    }
    return ordered;
}

RootEntry madeUp(EntryKind kind, std::string_view inside, std::string source) {
    return {.kind = kind, .inside = SandboxPath(inside), .source = std::move(source)};
}

RootEntry fromHost(EntryKind kind, const SandboxPath& inside, const HostFile& source, bool writable) {
    return {kind, inside, source.path.native(), source.identity, writable};
}

bool isMount(const RootEntry& entry) {
    return showsHost(entry) || entry.kind == EntryKind::Scratch || entry.kind == EntryKind::Mask;
}

bool showsHost(const RootEntry& entry) {
    return entry.kind == EntryKind::Bind || entry.kind == EntryKind::View || entry.kind == EntryKind::Overlay;
}

bool writesHost(const RootEntry& entry) {
    return entry.kind == EntryKind::Bind && entry.writable;
}

} // namespace sandboxd
