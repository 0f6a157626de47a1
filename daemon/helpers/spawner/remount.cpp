#include "daemon/helpers/spawner/remount.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/helpers/mount_calls.hpp"
#include "daemon/helpers/spawner/stage.hpp"

#include <fcntl.h>
#include <sched.h>

namespace sandboxd::jail {
namespace {

/// Empty if the path is still a mount point, or is not there.
Fd openIfBare(int root, const SandboxPath& path) {
    try {
        Fd file = openBeneath(root, HostPath(path.string()).relative_path(), O_PATH);
        struct statx status{};
        checked(::statx(file.get(), "", AT_EMPTY_PATH, 0, &status), "examine", path.string());
        return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0 ? std::move(file) : Fd();
    } catch (const SystemError& error) {
        if (error.code() == ENOENT || error.code() == ENOTDIR) {
            return {};
        }
        throw;
    }
}

void enterMounts(int target) {
    checked(::setns(target, CLONE_NEWNS), "enter a mount namespace");
}

} // namespace

void coverAgain(const JailSpec& spec, int init) {
    const Fd own = openFile("/proc/self/ns/mnt", O_RDONLY);
    enterMounts(init);
    const Fd root = openFile("/", O_PATH);
    for (std::size_t index = 0; index < spec.root.size(); ++index) {
        const RootEntry& entry = spec.root[index];
        const bool covers = entry.kind == EntryKind::Mask || entry.kind == EntryKind::Bind;
        const Fd bare = covers ? openIfBare(root.get(), entry.inside) : Fd();
        if (bare && entry.kind == EntryKind::Mask) {
            enterMounts(own.get());
            const Fd mask = Stage::mask(entry, index, S_ISDIR(statOf(bare.get()).st_mode));
            enterMounts(init);
            attach(mask.get(), bare.get());
        } else if (bare) {
            attach(copyTree(bare.get(), entry.writable ? writableMount : readOnlyMount).get(), bare.get());
        }
    }
    enterMounts(own.get());
}

} // namespace sandboxd::jail
