#pragma once

#include "daemon/changes/change_set.hpp"

#include <functional>
#include <map>
#include <mutex>
#include <set>

namespace sandboxd::files {

/// What one apply replaced, in the folder `undo/NUMBER` of the state directory:
///
///     index         the workspace's changes. Those in effect are `Applied`, and their `before` is what they replaced
///     kept/N        the host's file that change N replaced
///     git/N         what undoes git unit N, and `baselines/N` overlay N's git baseline
///     applied/HASH  the workload's file, once the workspace no longer holds it
///     workspace     the whole workspace, once nothing is pending in it
///     staging, committing, undoing    one exists while the apply or an undo is unfinished
struct UndoRecord {
    std::uint64_t number = 0;
    HostPath folder;
    /// The workspace's key, and the id that it had.
    std::string key;
    std::string owner;
    bool named = false;
    std::uint64_t bytes = 0;

    enum class Step { Staging, Committing, Undoing, Finished };
    [[nodiscard]] Step step() const;
    void setStep(Step next) const;
    /// How the names of its drafts on the host start.
    [[nodiscard]] std::string draft() const;
    [[nodiscard]] HostPath gitUndoFile(std::uint32_t unit) const { return folder / "git" / std::to_string(unit); }
    [[nodiscard]] HostPath gitBaseline(std::size_t overlay) const {
        return folder / "baselines" / std::to_string(overlay);
    }
    [[nodiscard]] HostPath appliedFile(const Change& change) const;
};

/// The applies that can be undone. Safe to call from several threads.
class UndoLog {
public:
    /// Takes a folder out of sight, to be removed.
    using Dispose = std::function<void(const HostPath& folder)>;
    UndoLog(HostPath root, Dispose dispose);

    /// Makes the folder, at the step `Staging`.
    UndoRecord add(const WorkspaceManifest& workspace, const std::string& owner, std::uint64_t bytes);
    void remove(const UndoRecord& record);
    /// Oldest first.
    [[nodiscard]] std::vector<UndoRecord> all() const;
    [[nodiscard]] std::vector<UndoRecord> ofWorkspace(const std::string& key) const;

    /// Removes the oldest until the rest is within both bounds. It spares the newest, and what is unfinished or held.
    void prune(std::uint64_t maxApplies, std::uint64_t maxBytes);
    /// Holds a workspace's records until the result goes.
    [[nodiscard]] std::shared_ptr<void> hold(const std::string& key);

    /// Moves the applied files of a workspace, whose index `set` is current, to the records that will want them.
    void takeAppliedFiles(const WorkspaceFolder& folder, const ChangeSet& set) const;

private:
    HostPath root_;
    Dispose dispose_;
    mutable std::mutex mutex_;
    std::map<std::uint64_t, UndoRecord> records_;
    std::multiset<std::string> held_;
};

} // namespace sandboxd::files
