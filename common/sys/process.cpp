#include "common/sys/process.hpp"

#include "common/sys/error.hpp"

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fcntl.h>
#include <memory>
#include <spawn.h>
#include <sstream>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace sandboxd {
namespace {

void arrangeDescriptors(posix_spawn_file_actions_t& actions, const std::vector<int>& wanted, std::vector<Fd>& moved) {
    const int count = static_cast<int>(wanted.size());
    int target = 0;
    for (int source : wanted) {
        if (source < 0) {
            ::posix_spawn_file_actions_addopen(&actions, target++, "/dev/null", O_RDWR, 0);
            continue;
        }
        if (source < count) { // an earlier dup2 could overwrite it
            source = moved.emplace_back(duplicate(source, count)).get();
        }
        ::posix_spawn_file_actions_adddup2(&actions, source, target++);
    }
    ::posix_spawn_file_actions_addclosefrom_np(&actions, count);
}

} // namespace

Process::Process(const SpawnOptions& options) {
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
        &actions, ::posix_spawn_file_actions_destroy);
    std::vector<Fd> moved;
    arrangeDescriptors(actions, options.descriptors, moved);
    if (options.directory) {
        ::posix_spawn_file_actions_addchdir_np(&actions, options.directory->c_str());
    }

    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    ::posix_spawnattr_setflags(&attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                               (options.newSession ? POSIX_SPAWN_SETSID : 0)));

    const auto arguments = execArray(options.command);
    const auto variables = options.environment ? execArray(*options.environment) : std::vector<char*>();
    if (const int failure = ::posix_spawnp(&pid_, arguments.front(), &actions, &attributes, arguments.data(),
                                           options.environment ? variables.data() : environ)) {
        throw SystemError(failure, "start", options.command.front());
    }
    try {
        pidfd_ = openPidfd(pid_);
    } catch (const Error&) {
        ::kill(pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
        throw;
    }
}

Process::~Process() {
    if (pidfd_) {
        signal(SIGKILL);
        TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
    }
}

void Process::signal(int number) const {
    signalPidfd(pidfd_.get(), number);
}

int Process::wait() {
    int status = 0;
    checked(TEMP_FAILURE_RETRY(::waitpid(pid_, &status, 0)), "wait for a process");
    pidfd_.reset();
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Fd openPidfd(pid_t pid) {
    return Fd(static_cast<int>(checked(::syscall(SYS_pidfd_open, pid, 0), "open a process descriptor")));
}

void signalPidfd(int pidfd, int number) {
    ::syscall(SYS_pidfd_send_signal, pidfd, number, nullptr, 0);
}

std::vector<char*> execArray(const std::vector<std::string>& words) {
    std::vector<char*> array;
    array.reserve(words.size() + 1);
    for (const auto& word : words) {
        array.push_back(const_cast<char*>(word.c_str()));
    }
    array.push_back(nullptr);
    return array;
}

std::optional<HostPath> findProgram(const std::string& name) {
    std::istringstream folders(environmentVariable("PATH").value_or("/usr/local/bin:/usr/bin:/bin"));
    for (std::string folder; std::getline(folders, folder, ':');) {
        HostPath candidate = HostPath(folder) / name;
        if (std::error_code ignored; candidate.is_absolute() && ::access(candidate.c_str(), X_OK) == 0 &&
                                     !std::filesystem::is_directory(candidate, ignored)) {
            return candidate;
        }
    }
    return std::nullopt;
}

std::optional<std::string> environmentVariable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

} // namespace sandboxd
