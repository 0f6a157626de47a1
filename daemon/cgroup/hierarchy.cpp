#include "daemon/cgroup/hierarchy.hpp"

#include "common/sys/file.hpp"
#include "daemon/cgroup/unavailable.hpp"
#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/task_group.hpp"

#include <array>
#include <cerrno>
#include <charconv>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace sandboxd::cgroup {
namespace {

std::optional<std::string> readFromStart(int file) {
    std::array<char, 4096> text{};
    const ssize_t size = ::pread(file, text.data(), text.size(), 0);
    if (size <= 0) {
        return std::nullopt;
    }
    return std::string(text.data(), static_cast<std::size_t>(size) - 1);
}

/// The rest of the line that starts with `start`.
std::optional<std::string> lineAfter(const std::string& text, const std::string& start) {
    const std::size_t line = ("\n" + text).find("\n" + start);
    if (line == std::string::npos) {
        return std::nullopt;
    }
    const std::size_t rest = line + start.size();
    return text.substr(rest, text.find('\n', rest) - rest);
}

bool isPopulated(int events) {
    return lineAfter(readFromStart(events).value_or(""), "populated ") == "1";
}

} // namespace

void requireUnifiedHierarchy() {
    struct statfs mount{};
    if (::statfs(hierarchyRoot, &mount) == 0 && mount.f_type == CGROUP2_SUPER_MAGIC) {
        return;
    }
    if (mount.f_type == TMPFS_MAGIC) {
        throw Unavailable("this host uses cgroup v1", bootWith("systemd.unified_cgroup_hierarchy=1"));
    }
    throw Unavailable(fmt::format("cgroup v2 is not mounted at {}", hierarchyRoot),
                      fmt::format("mount it with: sudo mount -t cgroup2 cgroup2 {}", hierarchyRoot));
}

bool hostRunsSystemd() {
    return ::access("/run/systemd/system", F_OK) == 0;
}

HostPath cgroupOf(pid_t pid) {
    const auto path = lineAfter(readFile(fmt::format("/proc/{}/cgroup", pid)), "0::");
    if (!path || path->starts_with("/..")) {
        throw Error(fmt::format("process {} is in no cgroup below {}", pid, hierarchyRoot));
    }
    return hierarchyRoot + (*path == "/" ? "" : *path);
}

std::optional<std::string> readControlFile(int directory, const HostPath& name) {
    const Fd file(::openat(directory, name.c_str(), O_RDONLY | O_CLOEXEC));
    return file ? readFromStart(file.get()) : std::nullopt;
}

std::optional<std::uint64_t> readFigure(int directory, const char* name, std::string_view key) {
    auto text = readControlFile(directory, name);
    if (text && !key.empty()) {
        text = lineAfter(*text, fmt::format("{} ", key));
    }
    std::uint64_t figure = 0;
    if (!text || std::from_chars(text->data(), text->data() + text->size(), figure).ec != std::errc()) {
        return std::nullopt;
    }
    return figure;
}

bool hasController(const HostPath& cgroup, std::string_view controller) {
    const std::string names = readControlFile(AT_FDCWD, cgroup / "cgroup.controllers").value_or("");
    return fmt::format(" {} ", names).find(fmt::format(" {} ", controller)) != std::string::npos;
}

void makeCgroup(const HostPath& cgroup) {
    checked(::mkdir(cgroup.c_str(), 0755), "create the cgroup", cgroup.native());
}

Task<> waitUntilEmpty(Loop& loop, HostPath cgroup) {
    Fd file(::open((cgroup / "cgroup.events").c_str(), O_RDONLY | O_CLOEXEC));
    if (!file && errno != ENOENT && errno != ENODEV) {
        throwErrno("watch the cgroup", cgroup.native());
    }
    if (!file || !isPopulated(file.get())) {
        co_return;
    }
    AsyncFd events(loop, std::move(file));
    const auto deadline = Clock::now() + std::chrono::seconds(30);
    while (isPopulated(events.get())) {
        if (Clock::now() > deadline) {
            throw Error(fmt::format("processes in {} do not end", cgroup.native()),
                        "look for a hung disk or network mount that they wait for");
        }
        // A change arrives as an error event. The kernel drops one that it was holding back when the cgroup is
        // removed, so no single wait is endless.
        co_await finishesWithin(std::chrono::seconds(1), events.hungUp());
    }
}

void removeCgroup(const HostPath& cgroup) {
    if (::rmdir(cgroup.c_str()) == 0) {
        return;
    }
    std::error_code gone;
    for (std::filesystem::directory_iterator entry(cgroup, gone), end; entry != end; entry.increment(gone)) {
        if (entry->is_directory(gone)) {
            removeCgroup(entry->path());
        }
    }
    ::rmdir(cgroup.c_str());
}

} // namespace sandboxd::cgroup
