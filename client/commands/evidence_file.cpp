#include "client/commands/evidence_file.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <cerrno>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

bool leadsTo(const HostPath& path, int fd) {
    const struct stat opened = statOf(fd);
    struct stat named{};
    return ::stat(path.c_str(), &named) == 0 && named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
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
        file_ = openFile(path_, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | links, 0666);
    } catch (const SystemError& failure) {
        if (failure.code() == ELOOP) {
            throw Error(path_.native() + " is a symbolic link", "remove it, or give --evidence another file");
        }
        throw Error(failure.what(), "give --evidence a file that you can write");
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
