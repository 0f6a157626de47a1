#include "daemon/helpers/spawner/disk_usage.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/helpers/helper.hpp"
#include "daemon/helpers/spawner/open_files.hpp"

#include <algorithm>
#include <array>
#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <memory>
#include <set>
#include <sys/vfs.h>
#include <unistd.h>

namespace sandboxd::jail {
namespace {

/// Adds up files, each of them once.
class Tally {
public:
    void add(const struct stat& file) {
        if (S_ISDIR(file.st_mode) || file.st_nlink == 1 || seen_.emplace(file.st_dev, file.st_ino).second) {
            bytes_ += std::max(static_cast<std::uint64_t>(file.st_blocks) * S_BLKSIZE, leastBytesPerFile);
        }
    }

    void addTree(const Fd& top) {
        checked(::fchdir(top.get()), "enter the workspace");
        std::string here = ".";
        std::array<char*, 2> roots{here.data(), nullptr};
        const auto close = [](FTS* open) { ::fts_close(open); };
        const std::unique_ptr<FTS, decltype(close)> walk(::fts_open(roots.data(), FTS_PHYSICAL, nullptr), close);
        while (const FTSENT* entry = walk ? ::fts_read(walk.get()) : nullptr) {
            const bool vanished = entry->fts_errno == ENOENT || entry->fts_errno == ENOTDIR;
            if (entry->fts_errno != 0 && !vanished) {
                throw SystemError(entry->fts_errno, "walk the workspace");
            }
            if (!vanished && entry->fts_info != FTS_DP) {
                add(*entry->fts_statp);
            }
        }
        if (errno != 0) {
            throwErrno("walk the workspace");
        }
    }

    /// Those on `device` or in an overlay that have no name left, and that a process holds open.
    void addDeleted(int processes, dev_t device) {
        for (const std::string& path : openFilesOf(processes)) {
            struct stat file{};
            struct statfs system{};
            if (::stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink == 0 &&
                (file.st_dev == device ||
                 (::statfs(path.c_str(), &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC))) {
                add(file);
            }
        }
    }

    [[nodiscard]] int mebibytes() const {
        return static_cast<int>(std::min<std::uint64_t>((bytes_ + (1U << 20U) - 1) >> 20U, INT32_MAX));
    }

private:
    std::uint64_t bytes_ = 0;
    std::set<std::pair<dev_t, ino_t>> seen_;
};

} // namespace

void DiskUsage::open(const JailSpec& spec) {
    for (const RootEntry& entry : spec.root) {
        if (!entry.layer.empty()) {
            (entry.onDisk ? workspace_ : keptHome_).push_back(openFile(entry.layer, O_PATH | O_DIRECTORY));
        }
    }
}

void DiskUsage::report(int processes) const {
    Tally workspace;
    Tally home;
    try {
        std::ranges::for_each(workspace_, [&](const Fd& layer) { workspace.addTree(layer); });
        std::ranges::for_each(keptHome_, [&](const Fd& layer) { home.addTree(layer); });
        workspace.addDeleted(processes, statOf((workspace_.empty() ? keptHome_ : workspace_).at(0).get()).st_dev);
    } catch (const std::exception&) {
        send(channelDescriptor, MessageType::Measured, 0, -1);
        return;
    }
    send(channelDescriptor, MessageType::Measured, static_cast<std::uint32_t>(workspace.mebibytes()), home.mebibytes());
}

} // namespace sandboxd::jail
