#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <optional>
#include <string>
#include <sys/types.h>
#include <vector>

namespace sandboxd {

struct SpawnOptions {
    /// The first word is a path, or a name to look up in PATH.
    std::vector<std::string> command;
    /// "NAME=value" entries; without any list, the caller's own.
    std::optional<std::vector<std::string>> environment;
    /// The child's descriptor N is `descriptors[N]`, or /dev/null for -1. It gets no others.
    std::vector<int> descriptors{-1, -1, -1};
    std::optional<HostPath> directory;
    bool newSession = false;
};

/// The one owner of a child process. One that was not waited for is killed and reaped.
class Process {
public:
    /// The child starts with default signal handling and an empty mask.
    explicit Process(const SpawnOptions& options);
    Process(Process&& other) noexcept = default;
    Process& operator=(Process&&) = delete;
    ~Process();

    [[nodiscard]] pid_t pid() const { return pid_; }
    /// Readable once the child has ended.
    [[nodiscard]] int pidfd() const { return pidfd_.get(); }
    void signal(int number) const;
    /// Blocks until the end. Returns the exit code, or 128+N for signal N.
    int wait();
    /// Lets the child outlive this object and this process.
    void disown() { pidfd_.reset(); }

private:
    pid_t pid_ = -1;
    Fd pidfd_;
};

Fd openPidfd(pid_t pid);
/// A process that is already gone is no failure.
void signalPidfd(int pidfd, int number);

/// The null-terminated array that `exec` wants. It points into `words`.
std::vector<char*> execArray(const std::vector<std::string>& words);

std::optional<HostPath> findProgram(const std::string& name);

/// Unset and empty are the same.
std::optional<std::string> environmentVariable(const char* name);

} // namespace sandboxd
