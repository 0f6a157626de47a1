#pragma once

#include "daemon/plan/host.hpp"

#include <map>

namespace sandboxd {

/// A sandbox's root while it is being planned: one entry for each path.
class Layout {
public:
    void put(RootEntry entry);
    /// Also drops what was planned below it.
    void putOver(RootEntry entry);

    /// The mount that a path lies on, or null for the made-up skeleton.
    [[nodiscard]] const RootEntry* mountOf(const SandboxPath& path) const;
    [[nodiscard]] bool has(const SandboxPath& path) const { return entries_.contains(path); }
    [[nodiscard]] bool hasBelow(const SandboxPath& path) const;
    /// These two give null if there is none.
    [[nodiscard]] const RootEntry* at(const SandboxPath& path) const;
    [[nodiscard]] const RootEntry* above(const SandboxPath& path) const;
    /// Whether the host's own `path` is at that same path inside.
    [[nodiscard]] bool shows(const HostPath& path) const;
    [[nodiscard]] const std::map<SandboxPath, RootEntry>& all() const { return entries_; }
    [[nodiscard]] std::vector<RootEntry> entries() const;

private:
    std::map<SandboxPath, RootEntry> entries_;
};

RootEntry madeUp(EntryKind kind, std::string_view inside, std::string source = {});
RootEntry fromHost(EntryKind kind, const SandboxPath& inside, const HostFile& source, bool writable = false);

bool isMount(const RootEntry& entry);
/// Whether the workload sees the host's files through it.
bool showsHost(const RootEntry& entry);
/// Whether the workload changes the host's files through it.
bool writesHost(const RootEntry& entry);

} // namespace sandboxd
