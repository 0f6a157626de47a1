#pragma once

#include "common/sys/fd.hpp"
#include "daemon/git/git_baseline.hpp"
#include "daemon/tree/progress.hpp"
#include "daemon/workspace/host_listing.hpp"
#include "daemon/workspace/overlay_copy.hpp"
#include "daemon/workspace/overlay_spec.hpp"
#include "daemon/workspace/shown_versions.hpp"

#include <memory>
#include <optional>

// A workspace on disk:
//
//     workspace              its manifest
//     lock                   held by whoever mounts or edits it
//     overlays/N/files       the upper directory, or a copy
//     overlays/N/work        the kernel's
//     overlays/N/baseline    exists once `files` is a whole copy, and `copying` until then
//     overlays/N/listing     a HostListing
//     overlays/N/git         a GitBaseline
//     overlays/N/shown       ShownVersions
//     scratch/HASH/files     a home, or another scratch path
namespace sandboxd::files {

struct WorkspaceManifest {
    int version = 1;
    /// Stays when the workspace gets another id.
    std::string key;
    bool named = false;
    /// An overlay keeps its position for good.
    std::vector<OverlaySpec> overlays;
    std::uint64_t mounts = 0;
    /// A path that the workload first changed in the newest mount is in conflict if the host's changed after this.
    std::int64_t since = 0;
    /// `since` as it first was, for when what the earlier mounts changed is no longer known.
    std::int64_t created = 0;
    /// When the git baselines were taken. With 0, the next mount takes them anew.
    std::int64_t gitSince = 0;
    /// The kernel's boot id at the newest mount.
    std::string boot;
};

const std::string& currentBoot();

/// A folder whose name ends in this is not yet whole, or is being removed.
inline constexpr const char* partialSuffix = ".partial";

/// What the workload wrote to one overlay, and what that has to be held against.
struct OverlayLayer {
    /// The upper directory of a `userxattr` overlay or, with a baseline, the copy. Empty if there is none.
    Fd files;
    std::shared_ptr<const CopyBaseline> baseline;
    std::shared_ptr<const HostListing> listing;
    std::shared_ptr<const GitBaseline> git;
    ShownVersions shown;
};

class WorkspaceFolder {
public:
    explicit WorkspaceFolder(HostPath path) : path_(std::move(path)) {}

    [[nodiscard]] const HostPath& path() const { return path_; }
    /// It has no manifest, and nothing that a workload or an older sandboxd could have written.
    [[nodiscard]] bool isUnused() const;
    [[nodiscard]] WorkspaceManifest readManifest() const;
    void writeManifest(const WorkspaceManifest& manifest) const;

    /// Waits for an earlier mount to go. The lock lasts as long as the descriptor, and its copies in other processes.
    [[nodiscard]] Fd lock(const Progress& progress = Progress::unwatched()) const;

    [[nodiscard]] HostPath overlays() const { return path_ / "overlays"; }
    [[nodiscard]] HostPath overlay(std::size_t number) const { return overlays() / std::to_string(number); }
    [[nodiscard]] HostPath gitBaseline(std::size_t number) const { return overlay(number) / "git"; }
    [[nodiscard]] HostPath scratch() const { return path_ / "scratch"; }
    [[nodiscard]] bool holdsCopy(std::size_t number) const;
    /// The layer of the overlay with that number or, with none, of the scratch at `inside`. It is made if need be.
    [[nodiscard]] HostPath layer(std::optional<std::size_t> number, const SandboxPath& inside, mode_t mode) const;
    /// Makes `files` and `work` in `layer`, if need be.
    static void makeLayer(const HostPath& layer, mode_t mode);
    /// Empty if there are none, or only the start of a copy.
    [[nodiscard]] Fd openFiles(std::size_t number) const;
    [[nodiscard]] OverlayLayer openLayer(std::size_t number, std::int64_t since) const;
    /// For a fork of `original`: its copies' files have other inodes, and are still as untouched as they were.
    void noteCopiesMoved(const WorkspaceFolder& original) const;
    /// Removes all that the workload wrote to an overlay.
    void clearLayer(std::size_t number) const;

private:
    HostPath path_;
};

} // namespace sandboxd::files
