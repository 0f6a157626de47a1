#include "daemon/workspace/workspace.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/tree/syncer.hpp"
#include "daemon/tree/whole_tree.hpp"
#include "daemon/workspace/baseline_cache.hpp"

#include <algorithm>
#include <fcntl.h>
#include <fmt/format.h>

namespace sandboxd::files {

Workspace::Workspace(std::string id) : id_(std::move(id)) {}

Workspace::Workspace(const WorkspaceFolder& folder, WorkspaceManifest manifest, std::set<std::size_t> changed,
                     TurnIntoCopy turnIntoCopy)
    : id_(folder.path().filename()),
      folder_(folder.path()),
      changed_(std::move(changed)),
      turnIntoCopy_(std::move(turnIntoCopy)),
      manifest_(std::move(manifest)) {}

Workspace::~Workspace() {
    stopListing();
}

Fd Workspace::beginMount(std::vector<OverlaySpec> overlays) {
    WorkspaceManifest next = manifest();
    next.overlays = merged(std::move(overlays));
    next.since = next.since != 0 ? next.since : nanosecondsNow();
    next.created = next.created != 0 ? next.created : next.since;
    ++next.mounts;
    next.boot = currentBoot();
    Fd lock;
    if (folder_) {
        lock = WorkspaceFolder(*folder_).lock();
        prepareLayers(next);
    }
    takeGitBaselines(next);
    if (folder_) {
        WorkspaceFolder(*folder_).writeManifest(next);
        syncDirectory(folder_->parent_path());
    }
    const std::scoped_lock guard(mutex_);
    manifest_ = std::move(next);
    baselines_.clear();
    if (!listings_.valid() && !manifest_.overlays.empty()) {
        startListing(manifest_);
    }
    return lock;
}

void Workspace::prepareLayers(const WorkspaceManifest& manifest) const {
    const WorkspaceFolder folder(*folder_);
    for (std::size_t number = 0; number < manifest.overlays.size(); ++number) {
        if (manifest.overlays[number].inside == SandboxPath() || !folder.openFiles(number)) {
            folder.clearLayer(number);
        } else {
            ::unlink((folder.overlay(number) / "shown").c_str());
        }
    }
}

void Workspace::takeGitBaselines(WorkspaceManifest& manifest) {
    const bool anew = manifest.gitSince == 0;
    manifest.gitSince = anew ? nanosecondsNow() : manifest.gitSince;
    std::vector<std::shared_ptr<const GitBaseline>> baselines;
    for (std::size_t number = 0; number < manifest.overlays.size(); ++number) {
        const OverlaySpec& overlay = manifest.overlays[number];
        if (!folder_) {
            baselines.push_back(std::make_shared<GitBaseline>(GitBaseline::take(overlay.host)));
        } else if ((anew || !changed_.contains(number)) && overlay.inside != SandboxPath()) {
            const WorkspaceFolder folder(*folder_);
            ensureOwnDirectory(folder.overlay(number));
            const HostPath stateDirectory = folder_->parent_path().parent_path();
            saveThroughCache(GitBaseline::take(overlay.host), folder.gitBaseline(number), stateDirectory);
        }
    }
    const std::scoped_lock guard(mutex_);
    gitBaselines_ = std::move(baselines);
}

std::vector<OverlaySpec> Workspace::merged(std::vector<OverlaySpec> overlays) const {
    std::vector<OverlaySpec> all = manifest().overlays;
    for (std::size_t number = 0; number < all.size(); ++number) {
        OverlaySpec& known = all[number];
        const auto same = std::ranges::find_if(overlays, [&](const OverlaySpec& overlay) {
            return overlay.host == known.host && (overlay.inside == known.inside || known.inside == SandboxPath());
        });
        if (same != overlays.end()) {
            known = std::move(*same);
            overlays.erase(same);
        } else if (changed_.contains(number)) {
            throw Error(fmt::format("{} has pending changes to {}, which would not have the same overlay now", id_,
                                    known.host.native()),
                        "start it as before, or apply or discard them: sandboxctl changes diff " + id_);
        } else {
            known.inside = {};
        }
    }
    std::ranges::move(overlays, std::back_inserter(all));
    return all;
}

void Workspace::startListing(const WorkspaceManifest& manifest) {
    listings_ = std::async(std::launch::async, [this, manifest] {
        Listings listings;
        for (const OverlaySpec& overlay : manifest.overlays) {
            auto listing = std::make_shared<HostListing>();
            if (overlay.inside != SandboxPath()) {
                *listing = HostListing::take(overlay, manifest.since, Progress(listingStop_.get_token()));
            }
            if (folder_) { // a failure leaves conflicts to be judged by file times alone
                const HostPath layer = WorkspaceFolder(*folder_).overlay(listings.size());
                ensureOwnDirectory(layer);
                std::exchange(listing, nullptr)->write(layer / "listing", manifest.since);
            }
            listings.push_back(std::move(listing));
        }
        return listings;
    });
}

void Workspace::stopListing() {
    listingStop_.request_stop();
    if (listings_.valid()) {
        listings_.wait();
    }
}

HostPath Workspace::layer(const SandboxPath& inside, mode_t mode) {
    return WorkspaceFolder(folder_.value()).layer(numberOf(inside), inside, mode);
}

bool Workspace::holdsCopy(const SandboxPath& inside) const {
    const auto number = numberOf(inside);
    return folder_ && number && WorkspaceFolder(*folder_).holdsCopy(*number);
}

void Workspace::fillWithCopy(const SandboxPath& inside, const std::stop_token& stop) {
    if (holdsCopy(inside)) {
        return;
    }
    const std::size_t number = numberOf(inside).value();
    const OverlaySpec overlay = manifest().overlays.at(number);
    if (changed_.contains(number) && turnIntoCopy_) {
        Progress progress(stop);
        turnIntoCopy_(number, progress);
        return;
    }
    if (changed_.contains(number)) {
        throw Error(fmt::format("{} has pending changes in an overlay of {}, and none can be mounted there now", id_,
                                overlay.host.native()),
                    "apply or discard them: sandboxctl changes diff " + id_);
    }
    if (!folder_) {
        auto baseline = copyForOverlay(overlay.host, directory(inside), overlay.hidden, Progress(stop));
        const std::scoped_lock guard(mutex_);
        baselines_[number] = std::move(baseline);
        return;
    }
    const HostPath layer = WorkspaceFolder(*folder_).overlay(number);
    replaceFile(layer / "copying", "");
    const auto baseline = copyForOverlay(overlay.host, directory(inside), overlay.hidden, Progress(stop));
    writeBaseline(layer / "baseline", *baseline);
}

void Workspace::noteShown(const SandboxPath& inside, const ShownVersions& shown) {
    const std::size_t number = numberOf(inside).value();
    if (folder_) {
        shown.appendTo(WorkspaceFolder(*folder_).overlay(number) / "shown");
        return;
    }
    const std::scoped_lock guard(mutex_);
    shown_[number].merge(shown);
}

void Workspace::adopt(const SandboxPath& inside, Fd directory) {
    const std::scoped_lock guard(mutex_);
    directories_[inside] = std::move(directory);
}

int Workspace::directory(const SandboxPath& inside) const {
    const std::scoped_lock guard(mutex_);
    return directories_.at(inside).get();
}

void Workspace::releaseDirectories() {
    std::map<SandboxPath, Fd> closed;
    const std::scoped_lock guard(mutex_);
    closed.swap(directories_);
}

WorkspaceManifest Workspace::manifest() const {
    const std::scoped_lock guard(mutex_);
    return manifest_;
}

OverlayLayer Workspace::openLayer(std::size_t number) const {
    if (folder_) {
        return WorkspaceFolder(*folder_).openLayer(number, manifest().since);
    }
    const std::scoped_lock guard(mutex_);
    OverlayLayer layer{.git = gitBaselines_.at(number)};
    if (const auto found = directories_.find(manifest_.overlays.at(number).inside); found != directories_.end()) {
        layer.files = duplicate(found->second.get());
    }
    if (const auto found = shown_.find(number); found != shown_.end()) {
        layer.shown = found->second;
    }
    if (const auto found = baselines_.find(number); found != baselines_.end()) {
        layer.baseline = found->second;
    }
    if (listings_.valid() && listings_.wait_for(std::chrono::seconds(0)) == std::future_status::ready &&
        number < listings_.get().size()) {
        layer.listing = listings_.get()[number];
    }
    return layer;
}

std::optional<std::size_t> Workspace::numberOf(const SandboxPath& inside) const {
    const std::scoped_lock guard(mutex_);
    const auto found = std::ranges::find(manifest_.overlays, inside, &OverlaySpec::inside);
    return found == manifest_.overlays.end()
               ? std::nullopt
               : std::optional(static_cast<std::size_t>(found - manifest_.overlays.begin()));
}

} // namespace sandboxd::files
