#include "daemon/plan/layout.hpp"

namespace sandboxd {

void Layout::put(RootEntry entry) {
    const SandboxPath inside = entry.inside;
    entries_.insert_or_assign(inside, std::move(entry));
}

void Layout::putOver(RootEntry entry) {
    std::erase_if(entries_, [&](const auto& planned) { return planned.first.isWithin(entry.inside); });
    put(std::move(entry));
}

const RootEntry* Layout::mountOf(const SandboxPath& path) const {
    const RootEntry* nearest = nullptr;
    for (const auto& [inside, entry] : entries_) {
        const bool isMount = showsHost(entry) || entry.kind == EntryKind::Scratch || entry.kind == EntryKind::Mask;
        if (isMount && path.isWithin(inside)) {
            nearest = &entry;
        }
    }
    return nearest;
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

bool showsHost(const RootEntry& entry) {
    return entry.kind == EntryKind::Bind || entry.kind == EntryKind::View || entry.kind == EntryKind::Overlay;
}

bool writesHost(const RootEntry& entry) {
    return entry.kind == EntryKind::Bind && entry.writable;
}

} // namespace sandboxd
