#pragma once

#include "daemon/workspace/workspace_folder.hpp"

#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <set>

namespace sandboxd::files {

/// The files that a workload may change, for as long as a sandbox uses them: its overlays' upper directories, its
/// scratch and its home. `ChangeStore` hands one out, and takes it back. Calls block unless they say otherwise.
class Workspace {
public:
    /// In memory.
    explicit Workspace(std::string id);
    /// Makes a copy of the host around the pending changes that an overlay holds as an upper directory.
    using TurnIntoCopy = std::function<void(std::size_t number, Progress& progress)>;
    /// On disk. `changed` has the positions of the overlays whose changes are pending.
    Workspace(const WorkspaceFolder& folder, WorkspaceManifest manifest, std::set<std::size_t> changed = {},
              TurnIntoCopy turnIntoCopy = {});
    Workspace(const Workspace&) = delete;
    Workspace& operator=(const Workspace&) = delete;
    ~Workspace();

    /// A run's id, or a named sandbox's name. Does not block.
    [[nodiscard]] const std::string& id() const { return id_; }
    /// All that the workload writes lies below it. None in memory. Does not block.
    [[nodiscard]] const std::optional<HostPath>& folder() const { return folder_; }

    /// Notes the overlays before a mount. Throws if changes are pending for one that is not among them. On disk it
    /// returns the lock that keeps a second mount out. In memory it returns nothing, and with no overlays it
    /// does not block.
    Fd beginMount(std::vector<OverlaySpec> overlays);

    /// On disk: the directory for a scratch path or an overlay. It holds `files`, made with `mode`, and `work`.
    HostPath layer(const SandboxPath& inside, mode_t mode);
    /// An earlier mount made this overlay a copy, so it stays one.
    [[nodiscard]] bool holdsCopy(const SandboxPath& inside) const;
    /// Fills `directory(inside)` with a copy, where no overlay can be mounted. Does nothing if it holds one.
    void fillWithCopy(const SandboxPath& inside, const std::stop_token& stop = {});

    void noteShown(const SandboxPath& inside, const ShownVersions& shown);

    /// Takes the spawner's descriptor of `files`, or of the directory in memory. These three do not block.
    void adopt(const SandboxPath& inside, Fd directory);
    [[nodiscard]] int directory(const SandboxPath& inside) const;
    void releaseDirectories();

    // For the store.
    [[nodiscard]] WorkspaceManifest manifest() const;
    [[nodiscard]] OverlayLayer openLayer(std::size_t number) const;
    /// Ends the listing of the host where it has got to.
    void stopListing();

private:
    using Listings = std::vector<std::shared_ptr<const HostListing>>;

    [[nodiscard]] std::optional<std::size_t> numberOf(const SandboxPath& inside) const;
    [[nodiscard]] std::vector<OverlaySpec> merged(std::vector<OverlaySpec> overlays) const;
    void prepareLayers(const WorkspaceManifest& manifest) const;
    void takeGitBaselines(WorkspaceManifest& manifest);
    void startListing(const WorkspaceManifest& manifest);

    std::string id_;
    std::optional<HostPath> folder_;
    std::set<std::size_t> changed_;
    TurnIntoCopy turnIntoCopy_;
    /// Guards what follows, which a `diff` reads while the sandbox is live.
    mutable std::mutex mutex_;
    WorkspaceManifest manifest_;
    std::map<SandboxPath, Fd> directories_;
    std::map<std::size_t, std::shared_ptr<const CopyBaseline>> baselines_;
    std::vector<std::shared_ptr<const GitBaseline>> gitBaselines_;
    /// In memory.
    std::map<std::size_t, ShownVersions> shown_;
    std::stop_source listingStop_;
    std::shared_future<Listings> listings_;
};

} // namespace sandboxd::files
