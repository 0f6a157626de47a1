#include "daemon/helpers/system_entries.hpp"

#include <algorithm>

namespace sandboxd::jail {

bool isInSystemDirectory(std::string_view path) {
    return std::ranges::any_of(systemDirectories,
                               [path](std::string_view directory) { return isWithin(path, directory); });
}

bool isSystemEntry(const RootEntry& entry) {
    return isInSystemDirectory(entry.inside.string()) && entry.kind != EntryKind::Scratch &&
           entry.kind != EntryKind::Terminals;
}

std::vector<RootEntry> systemEntries(const std::vector<RootEntry>& root) {
    std::vector<RootEntry> entries;
    entries.reserve(root.size() + systemDirectories.size());
    for (const char* directory : systemDirectories) {
        entries.push_back({.inside = SandboxPath(directory)});
    }
    for (const RootEntry& entry : root) {
        if (isInSystemDirectory(entry.inside.string())) {
            entries.push_back(isSystemEntry(entry) ? entry : RootEntry{.inside = entry.inside});
        }
    }
    return entries;
}

} // namespace sandboxd::jail
