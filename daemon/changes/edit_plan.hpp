#pragma once

#include "daemon/changes/dependencies.hpp"
#include "daemon/tree/directory_cursor.hpp"

#include <map>

namespace sandboxd::files {

/// What is to become of one change of a set.
struct Edit {
    /// `Needless`: the host has it already.
    enum class Status : std::uint8_t { Unselected, Wanted, Needless, Held, Refused, Made };
    Status status = Status::Unselected;
    /// It overwrites a conflict.
    bool forced = false;
    /// What the host had is gone, to make room for another kind of entry.
    bool cleared = false;
    /// What the host has.
    std::optional<Node> from;
    /// Why it is held or refused.
    std::string problem;
};

/// The overlaid directories on the host. No link in or above one is followed.
class HostDirectories {
public:
    /// With `writing`, the directory in use is writable to its owner: the workload could make it so too.
    HostDirectories(const ChangeSet& set, bool writing) : set_(set), writing_(writing) {}
    DirectoryCursor& of(std::size_t overlay);
    /// Whether `now`, the host's entry at the path of `change`, has the kind, mode and contents of its `after`.
    bool hasVersionOf(const Change& change, const std::optional<Node>& now, const Progress& progress);
    void close();

private:
    const ChangeSet& set_;
    bool writing_;
    std::map<std::size_t, DirectoryCursor> cursors_;
};

/// Decides, for each change of a set, whether it can be applied to the host as it is now, or be undone.
class EditPlan {
public:
    EditPlan(const ChangeSet& set, Dependencies::Purpose purpose);

    [[nodiscard]] const ChangeSet& set() const { return set_; }
    [[nodiscard]] std::size_t size() const { return edits_.size(); }
    [[nodiscard]] Edit& operator[](std::size_t position) { return edits_[position]; }
    [[nodiscard]] const Edit& operator[](std::size_t position) const { return edits_[position]; }
    /// What the host is to have.
    [[nodiscard]] const std::optional<Node>& target(std::size_t position) const;
    /// Wanted, and no part of a git unit.
    [[nodiscard]] bool isWantedFile(std::size_t position) const;
    [[nodiscard]] bool anyIs(Edit::Status status) const;
    /// The edit that makes the directory for this one, if any does.
    [[nodiscard]] std::optional<std::size_t> makerOfHolder(std::size_t position) const;
    /// The selected parts of each git unit.
    [[nodiscard]] std::map<std::uint32_t, std::vector<std::size_t>> units() const;

    /// Selects what is at or below the absolute `paths`, or all if there are none, and what goes with that.
    void select(const std::vector<HostPath>& paths, const std::string& id);

    struct Permissions {
        bool includeFlagged = false;
        bool overwrite = false;
    };
    /// Holds the selected changes against the host. Git units stay wanted.
    void assess(Permissions permissions, Progress& progress);
    /// Also refuses what cannot do without it.
    void refuse(std::size_t position, const std::string& problem, Edit::Status status = Edit::Status::Refused);

private:
    void assessApply(std::size_t position, Permissions permissions, const Progress& progress);
    void assessUndo(std::size_t position, const Progress& progress);
    void requireRoom(std::size_t position);
    void refuseDependents(std::size_t position);

    const ChangeSet& set_;
    Dependencies::Purpose purpose_;
    Dependencies dependencies_;
    HostDirectories hosts_;
    std::vector<Edit> edits_;
};

} // namespace sandboxd::files
