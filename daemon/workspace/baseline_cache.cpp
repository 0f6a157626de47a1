#include "daemon/workspace/baseline_cache.hpp"

#include "common/sys/file.hpp"
#include "daemon/workspace/spare_folder.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <tuple>

namespace sandboxd::files {
namespace {

constexpr off_t fewestBytesCached = 256 << 10;
constexpr std::size_t maxBaselinesCached = 4;

/// Equal for two baselines that would be saved alike.
struct BaselineVersion {
    explicit BaselineVersion(const GitBaseline& baseline) {
        for (const auto& [path, directory] : baseline.directories) {
            texts[path] = directory.texts;
            for (const auto& [name, file] : directory.held) {
                const struct stat status = statOf(file->get());
                held.emplace_back(path, name, status.st_dev, status.st_ino, status.st_ctim.tv_sec,
                                  status.st_ctim.tv_nsec);
                heldBytes += status.st_size;
            }
        }
    }
    bool operator==(const BaselineVersion&) const = default;

    std::map<std::string, GitSnapshot> texts;
    std::vector<std::tuple<std::string, std::string, dev_t, ino_t, time_t, long>> held;
    off_t heldBytes = 0;
};

struct CachedBaseline {
    BaselineVersion version;
    std::shared_ptr<SpareFolder> copy;
};

bool linkFiles(const HostPath& from, const HostPath& to) {
    std::error_code failure;
    std::filesystem::remove_all(to, failure);
    std::filesystem::copy(
        from, to, std::filesystem::copy_options::recursive | std::filesystem::copy_options::create_hard_links, failure);
    return !failure;
}

} // namespace

void saveThroughCache(const GitBaseline& baseline, const HostPath& folder, const HostPath& stateDirectory) {
    BaselineVersion version(baseline);
    if (version.heldBytes < fewestBytesCached) {
        baseline.save(folder);
        return;
    }
    static std::mutex mutex;
    static std::deque<CachedBaseline> newestFirst;
    const std::scoped_lock lock(mutex);
    const auto found = std::ranges::find(newestFirst, version, &CachedBaseline::version);
    CachedBaseline cached{std::move(version), nullptr};
    if (found == newestFirst.end()) {
        cached.copy = std::make_shared<SpareFolder>(stateDirectory);
        baseline.save(cached.copy->folder().path());
    } else {
        cached.copy = found->copy;
        newestFirst.erase(found);
    }
    if (!linkFiles(cached.copy->folder().path(), folder)) {
        baseline.save(folder);
        return;
    }
    newestFirst.push_front(std::move(cached));
    if (newestFirst.size() > maxBaselinesCached) {
        newestFirst.pop_back();
    }
}

} // namespace sandboxd::files
