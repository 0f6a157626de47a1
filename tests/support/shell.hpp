#pragma once

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"

#include <ctime>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <thread>

namespace sandboxd::test {

/// Runs `script` in `directory`, after the words of `wrapper`, and returns its output. Throws if it fails.
inline std::string shell(const HostPath& directory, const std::string& script, std::vector<std::string> wrapper = {}) {
    wrapper.insert(wrapper.end(), {"sh", "-ec", "umask 022\n" + script});
    Pipe output = makePipe();
    Process process({.command = wrapper,
                     .environment = std::vector<std::string>{"PATH=/usr/local/bin:/usr/bin:/bin", "LC_ALL=C",
                                                             "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=test",
                                                             "GIT_COMMITTER_NAME=test", "EMAIL=test@example.invalid"},
                     .descriptors = {-1, output.write.get(), output.write.get()},
                     .directory = directory});
    output.write.reset();
    std::string text = readAll(output.read.get(), "the script's output");
    if (process.wait() != 0) {
        throw Error("the script failed: " + text);
    }
    return text;
}

inline bool succeeds(const HostPath& directory, const std::string& script, std::vector<std::string> wrapper = {}) {
    try {
        shell(directory, script, std::move(wrapper));
        return true;
    } catch (const Error&) {
        return false;
    }
}

/// Whether a test may mount in namespaces of its own. Ubuntu 24.04, for one, does not let it.
inline bool canMount() {
    return succeeds("/", "unshare -rm mount -t tmpfs none /tmp");
}

/// Returns once new files get a later time than every file so far.
inline void awaitFileClock() {
    timespec precise{};
    timespec coarse{};
    ::clock_gettime(CLOCK_REALTIME, &precise);
    while (std::pair(coarse.tv_sec, coarse.tv_nsec) <= std::pair(precise.tv_sec, precise.tv_nsec)) {
        std::this_thread::yield();
        ::clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
    }
}

inline std::string asText(const std::vector<std::string>& lines) {
    return fmt::to_string(fmt::join(lines, "\n"));
}

/// Makes `deep/…/bottom`, deeper than PATH_MAX and the usual limit of descriptors.
inline const std::string makeDeepTree = R"sh(
    steps=$(printf 'dddd/%.0s' $(seq 300)); mkdir deep; echo x > deep/bottom
    for round in 1 2 3 4; do mkdir -p next/$steps; mv deep next/$steps; mv next deep; done
)sh";

} // namespace sandboxd::test
