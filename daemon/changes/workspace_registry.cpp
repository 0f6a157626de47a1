#include "daemon/changes/workspace_registry.hpp"

#include "common/sys/error.hpp"
#include "common/text/text.hpp"

#include <fmt/format.h>

namespace sandboxd::files {

void WorkspaceEntry::note(const ChangeHeader& header) {
    summary = {summary.id,          header.timestamp,    header.pendingDirectories,
               header.pendingFiles, header.pendingBytes, header.workspace.named};
    key = header.workspace.key;
}

WorkspaceRegistry::Claim::~Claim() {
    WorkspaceEntry former; // a workspace is not destroyed under the lock
    const std::scoped_lock lock(registry_.mutex_);
    const auto listed = registry_.entries_.find(id());
    registry_.claimed_.erase(id());
    former = std::exchange(listed->second, entry);
    if (erased_) {
        registry_.entries_.erase(listed);
    }
    registry_.freed_.notify_all();
}

void WorkspaceRegistry::Claim::publish() {
    const std::scoped_lock lock(registry_.mutex_);
    registry_.entries_.at(id()) = entry;
}

void WorkspaceRegistry::Claim::rename(const std::string& newId) {
    const std::scoped_lock lock(registry_.mutex_);
    registry_.requireFree(newId);
    registry_.entries_.erase(id());
    registry_.claimed_.erase(id());
    entry.summary.id = newId;
    registry_.entries_[newId] = entry;
    registry_.claimed_.insert(newId);
    registry_.freed_.notify_all();
}

WorkspaceRegistry::Claim WorkspaceRegistry::claim(const std::string& id, Progress& progress) {
    progress.begin("waiting");
    std::unique_lock lock(mutex_);
    if (!freed_.wait(lock, progress.stop(), [&] { return !claimed_.contains(id); })) {
        throw Cancelled();
    }
    const auto found = entries_.find(id);
    if (found == entries_.end()) {
        throwNothingPending(id);
    }
    claimed_.insert(id);
    return {*this, found->second};
}

WorkspaceRegistry::Claim WorkspaceRegistry::add(WorkspaceEntry entry) {
    const std::scoped_lock lock(mutex_);
    requireFree(entry.summary.id);
    entries_[entry.summary.id] = entry;
    claimed_.insert(entry.summary.id);
    return {*this, std::move(entry)};
}

void WorkspaceRegistry::requireFree(const std::string& id) const {
    if (entries_.contains(id)) {
        throw Error(fmt::format("there is a workspace called {} already", printable(id)));
    }
}

std::optional<WorkspaceEntry> WorkspaceRegistry::find(const std::string& id) const {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(id);
    return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<WorkspaceEntry> WorkspaceRegistry::all() const {
    const std::scoped_lock lock(mutex_);
    std::vector<WorkspaceEntry> entries;
    entries.reserve(entries_.size());
    for (const auto& [id, entry] : entries_) {
        entries.push_back(entry);
    }
    return entries;
}

void throwNothingPending(const std::string& id) {
    throw Error(fmt::format("no changes are pending for run \"{}\"", printable(id)),
                "to see the runs that have some: sandboxctl changes list");
}

} // namespace sandboxd::files
