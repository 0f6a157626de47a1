#pragma once

#include "daemon/changes/change_set.hpp"
#include "daemon/workspace/workspace.hpp"

#include <condition_variable>

namespace sandboxd::files {

/// What one run or named sandbox has pending.
struct PendingSummary {
    std::string id;
    std::string timestamp;
    std::vector<HostPath> directories;
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;
    bool named = false;
};

struct WorkspaceEntry {
    /// As it was last known. One whose changes cannot be read counts no files.
    PendingSummary summary;
    std::string key;
    /// While it is handed out.
    std::shared_ptr<Workspace> live;
    /// Its index is known to be current.
    bool settled = false;
    /// For one that was resumed: its id, and its count of mounts, before.
    std::string formerId;
    std::uint64_t formerMounts = 0;

    void note(const ChangeHeader& header);
};

/// The workspaces by id, and who is at work on which. Safe to call from several threads.
class WorkspaceRegistry {
public:
    /// The right to work on one workspace. Others see what is done to `entry` once it is published, or the claim goes.
    class Claim {
    public:
        Claim(const Claim&) = delete;
        Claim& operator=(const Claim&) = delete;
        ~Claim();

        [[nodiscard]] const std::string& id() const { return entry.summary.id; }
        void publish();
        /// Takes the entry off the list when the claim goes.
        void erase() { erased_ = true; }
        /// Throws if `id` is taken.
        void rename(const std::string& id);

        WorkspaceEntry entry;

    private:
        friend class WorkspaceRegistry;
        Claim(WorkspaceRegistry& registry, WorkspaceEntry claimed) : entry(std::move(claimed)), registry_(registry) {}
        WorkspaceRegistry& registry_;
        bool erased_ = false;
    };

    /// Waits for its turn. Throws if there is no such workspace, or no longer.
    [[nodiscard]] Claim claim(const std::string& id, Progress& progress);
    /// Throws if its id is taken.
    [[nodiscard]] Claim add(WorkspaceEntry entry);

    [[nodiscard]] std::optional<WorkspaceEntry> find(const std::string& id) const;
    [[nodiscard]] std::vector<WorkspaceEntry> all() const;

private:
    void requireFree(const std::string& id) const;

    mutable std::mutex mutex_;
    std::condition_variable_any freed_;
    std::map<std::string, WorkspaceEntry> entries_;
    std::set<std::string> claimed_;
};

/// The error for an id that has nothing pending.
[[noreturn]] void throwNothingPending(const std::string& id);

} // namespace sandboxd::files
