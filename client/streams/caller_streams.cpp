#include "client/streams/caller_streams.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <algorithm>
#include <charconv>
#include <fcntl.h>
#include <fmt/format.h>
#include <optional>
#include <unistd.h>

namespace sandboxd::client {
namespace {

/// A word with a space is a script, which may mean a descriptor that it opens itself.
std::optional<int> descriptorNamedBy(std::string_view word) {
    const std::size_t digits = word.find_last_not_of("0123456789") + 1;
    const std::string_view directory = word.substr(0, digits);
    int number = 0;
    if (word.find_first_of(" \t\n;") != std::string_view::npos ||
        (!directory.ends_with("/dev/fd/") && !directory.ends_with("/proc/self/fd/")) ||
        std::from_chars(word.data() + digits, word.data() + word.size(), number).ec != std::errc()) {
        return std::nullopt;
    }
    return number;
}

/// All of our own are close-on-exec.
bool isInherited(int descriptor) {
    return descriptor > STDERR_FILENO && ::fcntl(descriptor, F_GETFD) == 0;
}

} // namespace

bool outputIsOneFile() {
    const struct stat out = statOf(STDOUT_FILENO);
    const struct stat err = statOf(STDERR_FILENO);
    const bool discards = S_ISCHR(out.st_mode) && ::isatty(STDOUT_FILENO) == 0;
    return out.st_dev == err.st_dev && out.st_ino == err.st_ino && !discards;
}

std::vector<rpc::PipeRequest> pipesNamedIn(const std::vector<std::string>& words) {
    std::vector<rpc::PipeRequest> pipes;
    for (const std::string& word : words) {
        const std::optional<int> number = descriptorNamedBy(word);
        if (!number || !isInherited(*number) ||
            std::ranges::count(pipes, *number, &rpc::PipeRequest::descriptor) != 0) {
            continue;
        }
        const int flags = ::fcntl(*number, F_GETFL);
        if ((flags & O_ACCMODE) == O_RDWR || (flags & O_PATH) != 0 || S_ISDIR(statOf(*number).st_mode)) {
            throw Error(fmt::format("cannot pass {} in: only a stream that is open for reading or for writing, and not "
                                    "for both, can go through a pipe",
                                    word),
                        "open it with < or >, or mount the file with --ro or --rw");
        }
        pipes.push_back({.descriptor = *number, .output = (flags & O_ACCMODE) == O_WRONLY});
    }
    return pipes;
}

} // namespace sandboxd::client
