#pragma once

#include "daemon/changes/edit_plan.hpp"
#include "daemon/tree/progress.hpp"
#include "daemon/tree/syncer.hpp"

namespace sandboxd::files {

/// Carries out a plan's wanted edits in two steps. `stage` writes each new entry beside its place, under a draft's
/// name, and a new directory with all that it holds. `commit` then only renames and removes. What fails is refused in
/// the plan; a full disk or a cancellation is thrown, and leaves the drafts to `removeDrafts`.
class HostWriter {
public:
    /// Drafts' names start with `draft`.
    HostWriter(EditPlan& plan, std::string draft, Progress& progress);

    /// Makes the regular file `name` in `holder`, and hands it to `syncer()`.
    using MakeFile = std::function<void(std::size_t position, int holder, const std::string& name)>;
    void stage(const MakeFile& makeFile);
    /// Calls `keep` for each file of the host's that is to go, with the directory that holds it.
    void keepReplaced(const std::function<void(std::size_t position, int holder)>& keep);
    [[nodiscard]] Syncer& syncer() { return syncer_; }
    void sync();
    /// Cannot be cancelled. Syncs what it did.
    void commit();

private:
    template <typename Step>
    void attempt(std::size_t position, const Step& step);
    [[nodiscard]] std::string draftOf(std::size_t position) const;
    int holderOf(std::size_t position, const std::string& path);
    /// Throws if the host's entry is no longer the plan's.
    int checkedHolderOf(std::size_t position);
    [[nodiscard]] bool makesRoom(std::size_t position) const;
    void stageEntry(std::size_t position, const MakeFile& makeFile);
    void removeRefusedDrafts();
    void clear(std::size_t position);
    void place(std::size_t position);

    EditPlan& plan_;
    const std::vector<Change>& changes_;
    std::string draft_;
    Progress& progress_;
    HostDirectories hosts_;
    Syncer syncer_;
    std::uint64_t syncedHolder_ = 0;
    /// For each edit that has a draft, the edit whose rename puts that in place.
    std::vector<std::optional<std::uint32_t>> tops_;
};

/// Removes the drafts that an interrupted edit of `set` may have left.
void removeDrafts(const ChangeSet& set, const std::string& draft);

/// Whether two nodes are one file with the same contents, whatever names it has gained or lost.
bool isSameVersion(const std::optional<Node>& one, const std::optional<Node>& other);

bool isFullDisk(const std::exception& error);

} // namespace sandboxd::files
