#include "client/batch/scratch_file.hpp"

#include "common/sys/error.hpp"
#include "common/sys/process.hpp"

#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

[[noreturn]] void throwScratchFailure(std::string_view action) {
    throw Error(SystemError(errno, action).what(), "set TMPDIR to a directory with room, that you can write");
}

} // namespace

ScratchFile::ScratchFile() {
    const auto chosen = environmentVariable("TMPDIR");
    // /tmp is often memory, and so comes last.
    std::string name = chosen.value_or(::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp") + "/sandboxctl-XXXXXX";
    file_.reset(::mkostemp(name.data(), O_CLOEXEC));
    if (!file_) {
        throwScratchFailure("make a temporary file");
    }
    ::unlink(name.c_str());
}

void ScratchFile::read(std::uint64_t offset, std::span<char> bytes) const {
    checked(TEMP_FAILURE_RETRY(::pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset))),
            "read a temporary file");
}

void ScratchFile::write(std::uint64_t offset, std::span<const char> bytes) {
    while (!bytes.empty()) {
        const ssize_t count =
            TEMP_FAILURE_RETRY(::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)));
        if (count < 0) {
            throwScratchFailure("write a temporary file");
        }
        offset += static_cast<std::uint64_t>(count);
        bytes = bytes.subspan(static_cast<std::size_t>(count));
    }
}

} // namespace sandboxd::client
