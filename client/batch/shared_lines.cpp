#include "client/batch/shared_lines.hpp"

#include "client/batch/file_lock.hpp"
#include "client/batch/formats.hpp"
#include "common/json/json.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <algorithm>
#include <array>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::client {

SharedLines::SharedLines(HostPath path)
    : path_(std::move(path)), file_(openFile(path_, O_RDWR | O_CREAT | O_NOFOLLOW, 0666)) {}

off_t SharedLines::cutHalfLine() {
    const off_t size = checked(::lseek(fd(), 0, SEEK_END), "find the end of", path_.native());
    off_t end = size;
    std::array<char, 4096> block{};
    for (bool found = false; end > 0 && !found;) {
        const off_t start = std::max<off_t>(end - std::ssize(block), 0);
        const ssize_t count =
            checked(::pread(fd(), block.data(), static_cast<std::size_t>(end - start), start), "read", path_.native());
        const std::size_t last = std::string_view(block.data(), static_cast<std::size_t>(count)).find_last_of("\r\n");
        found = last != std::string_view::npos;
        end = found ? start + static_cast<off_t>(last) + 1 : start;
    }
    if (end == size) {
        return size;
    }
    checked(::lseek(fd(), end, SEEK_SET), "read", path_.native());
    if (Json::accept(readAll(fd(), path_.native(), maxResultBytes))) { // it lacks only its line feed
        writeAll(fd(), "\n", path_.native());
        return size + 1;
    }
    checked(::ftruncate(fd(), end), "cut a half line from", path_.native());
    return end;
}

void SharedLines::append(std::string_view lines) {
    {
        const FileLock lock(fd(), {}, path_.native());
        checked(::lseek(fd(), cutHalfLine(), SEEK_SET), "find the end of", path_.native());
        writeAll(fd(), lines, path_.native());
        // Under the lock, so that no other's lines can follow some that are lost.
        checked(::fdatasync(fd()), "sync", path_.native());
    }
    struct stat named{};
    if (::lstat(path_.c_str(), &named) < 0 || named.st_ino != statOf(fd()).st_ino) {
        throw Error(path_.native() + " was removed or replaced while the batch ran");
    }
}

std::uint64_t SharedLines::rewind() {
    const FileLock lock(fd(), {}, path_.native());
    const off_t size = cutHalfLine();
    checked(::lseek(fd(), 0, SEEK_SET), "rewind", path_.native());
    return static_cast<std::uint64_t>(size);
}

} // namespace sandboxd::client
