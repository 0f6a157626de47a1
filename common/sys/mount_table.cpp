#include "common/sys/mount_table.hpp"

#include "common/sys/error.hpp"

#include <array>
#include <memory>
#include <mntent.h>

namespace sandboxd {

std::vector<MountEntry> mountsSeenBy(const HostPath& process) {
    const HostPath path = process / "mounts";
    const std::unique_ptr<FILE, int (*)(FILE*)> table(::setmntent(path.c_str(), "re"), ::endmntent);
    if (!table) {
        throwErrno("read", path.native());
    }
    std::vector<MountEntry> found;
    std::array<char, 16384> buffer{};
    for (mntent entry{}; ::getmntent_r(table.get(), &entry, buffer.data(), buffer.size()) != nullptr;) {
        found.push_back({entry.mnt_dir, entry.mnt_type, entry.mnt_opts});
    }
    return found;
}

} // namespace sandboxd
