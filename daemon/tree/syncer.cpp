#include "daemon/tree/syncer.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <cerrno>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::files {
namespace {

constexpr std::size_t maxSingleSyncs = 64;

} // namespace

void Syncer::add(int fd) {
    Fd& fileSystem = fileSystems_[statOf(fd).st_dev];
    if (many_ && fileSystem) {
        return;
    }
    Fd readable(::open(procPath(fd).c_str(), O_RDONLY | O_CLOEXEC));
    if (readable && !fileSystem) {
        fileSystem = duplicate(readable.get());
    }
    many_ = many_ || !readable || few_.size() == maxSingleSyncs;
    if (many_) {
        few_.clear();
    } else {
        few_.push_back(std::move(readable));
    }
}

void Syncer::addFileSystemOf(int fd) {
    many_ = true;
    add(fd);
}

void Syncer::finish() {
    for (const Fd& file : few_) { // started together, they share one commit of the journal
        ::sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    for (const Fd& file : few_) {
        if (::fsync(file.get()) < 0 && errno != EINVAL) { // some file systems cannot sync a directory
            throwErrno("sync a file");
        }
    }
    for (const auto& [device, fileSystem] : fileSystems_) {
        if (many_ && fileSystem) {
            checked(::syncfs(fileSystem.get()), "sync a file system");
        }
    }
    *this = {};
}

void syncDirectory(const HostPath& directory) {
    checked(::fsync(openFile(directory, O_RDONLY | O_DIRECTORY).get()), "sync", directory.native());
}

} // namespace sandboxd::files
