#include "client/batch/file_lock.hpp"

#include "common/sys/error.hpp"

#include <cerrno>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

struct flock lockOf(short type, ByteRange range) {
    return {.l_type = type,
            .l_whence = SEEK_SET,
            .l_start = static_cast<off_t>(range.start),
            .l_len = static_cast<off_t>(range.length)};
}

[[noreturn]] void throwLockFailure(std::string_view name) {
    throw Error(SystemError(errno, "lock", name).what(), "give --out a directory on a file system that has locks");
}

} // namespace

bool tryLock(int fd, ByteRange range, std::string_view name) {
    struct flock lock = lockOf(F_WRLCK, range);
    const bool taken = ::fcntl(fd, F_OFD_SETLK, &lock) == 0;
    if (!taken && errno != EAGAIN && errno != EACCES) {
        throwLockFailure(name);
    }
    return taken;
}

bool isLockedByAnother(int fd, ByteRange range, std::string_view name) {
    struct flock lock = lockOf(F_WRLCK, range);
    if (::fcntl(fd, F_OFD_GETLK, &lock) < 0) {
        throwLockFailure(name);
    }
    return lock.l_type != F_UNLCK;
}

FileLock::FileLock(int fd, ByteRange range, std::string_view name) : fd_(fd), range_(range) {
    struct flock lock = lockOf(F_WRLCK, range);
    if (TEMP_FAILURE_RETRY(::fcntl(fd, F_OFD_SETLKW, &lock)) < 0) {
        throwLockFailure(name);
    }
}

FileLock::~FileLock() {
    struct flock lock = lockOf(F_UNLCK, range_);
    ::fcntl(fd_, F_OFD_SETLK, &lock);
}

} // namespace sandboxd::client
