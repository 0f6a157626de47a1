#include "client/commands/evidence_file.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <cerrno>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

bool isSameFile(const struct stat& one, const struct stat& other) {
    return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

bool leadsTo(const HostPath& path, int fd) {
    const struct stat opened = statOf(fd);
    struct stat named{};
    return ::stat(path.c_str(), &named) == 0 && isSameFile(opened, named);
}

} // namespace

EvidenceFile::EvidenceFile(HostPath path) : path_(std::move(path)) {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
        if (leadsTo(path_, stream)) {
            file_ = duplicate(stream);
            shared_ = true;
            return;
        }
    }
    // An earlier run may have left a link. Those in /dev/fd are the shell's.
    const int links = path_.parent_path() == "/dev/fd" || path_.parent_path() == "/proc/self/fd" ? 0 : O_NOFOLLOW;
    try {
        created_ = ::access(path_.c_str(), F_OK) != 0;
        file_ = openFile(path_, O_WRONLY | O_CREAT | O_NOCTTY | links, 0666);
    } catch (const SystemError& failure) {
        if (failure.code() == ELOOP) {
            throw Error(path_.native() + " is a symbolic link", "remove it, or give --evidence another file");
        }
        throw Error(failure.what(), "give --evidence a file that you can write");
    }
}

EvidenceFile::~EvidenceFile() {
    struct stat opened{};
    struct stat named{};
    if (created_ && ::fstat(file_.get(), &opened) == 0 && opened.st_size == 0 && ::lstat(path_.c_str(), &named) == 0 &&
        isSameFile(opened, named)) {
        ::unlink(path_.c_str());
    }
}

void EvidenceFile::write(std::string_view record) const {
    if (!shared_ && S_ISREG(statOf(file_.get()).st_mode)) {
        checked(::ftruncate(file_.get(), 0), "empty", path_.native());
    }
    writeAll(file_.get(), record, path_.native());
    if (!leadsTo(path_, file_.get())) {
        throw Error(path_.native() + " was removed or replaced during the run, and does not hold the evidence");
    }
}

} // namespace sandboxd::client
