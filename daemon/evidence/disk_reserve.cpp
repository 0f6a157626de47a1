#include "daemon/evidence/disk_reserve.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

namespace sandboxd::evidence {
namespace {

constexpr off_t reserveBytes = 4 << 20;

} // namespace

DiskReserve::DiskReserve(HostPath file) : file_(std::move(file)) {
    ensureOwnDirectory(file_.parent_path());
    if (diskIsFull()) {
        release();
    }
}

bool DiskReserve::diskIsFull() const {
    return freeBytes() < roomForARecord;
}

void DiskReserve::take() {
    if (held_ || freeBytes() < reserveBytes + (2 * roomForARecord)) {
        return;
    }
    const Fd file(::open(file_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    held_ = file && ::posix_fallocate(file.get(), 0, reserveBytes) == 0;
}

void DiskReserve::release() {
    ::unlink(file_.c_str());
    held_ = false;
}

std::uint64_t DiskReserve::freeBytes() const {
    struct statvfs disk{};
    checked(::statvfs(file_.parent_path().c_str(), &disk), "examine the disk of", file_.parent_path().native());
    return disk.f_blocks == 0 ? UINT64_MAX : disk.f_bavail * disk.f_frsize;
}

} // namespace sandboxd::evidence
