#include "daemon/tree/node.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/random.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::files {
namespace {

constexpr std::int64_t nanosecondsPerSecond = 1'000'000'000;

std::int64_t nanosecondsOf(const timespec& time) {
    constexpr std::int64_t latest = (INT64_MAX / nanosecondsPerSecond) - 1; // a workload can set any time
    return (std::clamp<std::int64_t>(time.tv_sec, 0, latest) * nanosecondsPerSecond) + time.tv_nsec;
}

FileKind kindOfMode(mode_t mode) {
    switch (mode & S_IFMT) {
    case S_IFREG:
        return FileKind::File;
    case S_IFDIR:
        return FileKind::Directory;
    case S_IFLNK:
        return FileKind::Link;
    default:
        return FileKind::Special;
    }
}

} // namespace

bool isUntouched(const std::optional<Node>& then, const std::optional<Node>& now) {
    if (!then || !now) {
        return !then && !now;
    }
    if (then->kind != now->kind || then->mode != now->mode) {
        return false;
    }
    // Replacing one name of a file moves the ctime of its other names.
    return then->kind == FileKind::Directory ||
           (then->inode == now->inode && then->bytes == now->bytes && then->modified == now->modified &&
            then->target == now->target && (then->links > 1 || then->touched == now->touched));
}

Unlocked::Unlocked(Fd entry, std::uint32_t bits)
    : entry_(std::move(entry)), bits_(bits), mode_(grantOwner(entry_.get(), bits)) {}

Unlocked::~Unlocked() {
    if ((mode_ & bits_) != bits_) {
        std::ignore = ::chmod(procPath(entry_.get()).c_str(), mode_);
    }
}

Fd openUnlocking(int root, std::string_view path, int flags, Owner owner) {
    try {
        return openBeneath(root, path, flags);
    } catch (const SystemError& error) {
        if (error.code() != EACCES || owner == Owner::Host) {
            throw;
        }
    }
    Fd entry = duplicate(root);
    for (const auto& name : HostPath(path)) {
        const Unlocked directory(std::move(entry), S_IXUSR);
        entry = openBeneath(directory.get(), name, O_PATH);
    }
    const Unlocked readable(std::move(entry), (flags & O_PATH) != 0 ? 0 : S_IRUSR);
    return Fd(checked(::open(procPath(readable.get()).c_str(), flags | O_CLOEXEC), "open", path));
}

std::optional<Node> nodeIn(int directory, const std::string& name) {
    struct stat status{};
    if (::fstatat(directory, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) < 0) {
        if (errno == ENOENT || errno == ENOTDIR) {
            return std::nullopt;
        }
        throwErrno("examine", name);
    }
    Node node{.kind = kindOfMode(status.st_mode),
              .mode = status.st_mode & 0777,
              .bytes = static_cast<std::uint64_t>(status.st_size),
              .allocatedBytes = static_cast<std::uint64_t>(status.st_blocks) * S_BLKSIZE,
              .inode = status.st_ino,
              .links = status.st_nlink,
              .modified = nanosecondsOf(status.st_mtim),
              .touched = nanosecondsOf(status.st_ctim)};
    if (node.kind == FileKind::Link) {
        node.target = readLink(directory, name);
    }
    return node;
}

std::optional<Node> nodeAt(int root, std::string_view path, Owner owner) {
    try {
        Fd parent = openUnlocking(root, parentOf(path), O_PATH | O_DIRECTORY, owner);
        const std::string name = path.empty() ? "." : leafOf(path);
        return owner == Owner::Host ? nodeIn(parent.get(), name)
                                    : nodeIn(Unlocked(std::move(parent), S_IXUSR).get(), name);
    } catch (const SystemError& error) {
        if (error.code() == ENOENT || error.code() == ENOTDIR || error.code() == ELOOP) {
            return std::nullopt;
        }
        throw;
    }
}

std::optional<std::int64_t> birthOf(int fd) {
    struct statx status{};
    checked(::statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status), "examine a descriptor");
    if ((status.stx_mask & STATX_BTIME) == 0) {
        return std::nullopt;
    }
    return nanosecondsOf({status.stx_btime.tv_sec, status.stx_btime.tv_nsec});
}

std::int64_t nanosecondsNow() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

Fd openParent(int root, std::string_view path) {
    return openBeneath(root, parentOf(path), O_PATH | O_DIRECTORY);
}

Fd openRegular(int root, std::string_view path, Owner owner) {
    Fd file = openUnlocking(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, owner);
    if (!S_ISREG(statOf(file.get()).st_mode)) {
        throw Error(std::string(path) + " is no longer a regular file");
    }
    return file;
}

std::uint32_t grantOwner(int fd, std::uint32_t bits) {
    const std::uint32_t mode = statOf(fd).st_mode & ALLPERMS;
    if ((mode & bits) != bits) {
        setMode(fd, mode | bits);
    }
    return mode;
}

void setMode(int fd, std::uint32_t mode) {
    checked(::chmod(procPath(fd).c_str(), mode), "change a mode");
}

void setModified(int directory, const std::string& name, std::int64_t nanoseconds) {
    const std::array<timespec, 2> times{
        {{0, UTIME_OMIT}, {nanoseconds / nanosecondsPerSecond, nanoseconds % nanosecondsPerSecond}}};
    checked(::utimensat(directory, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW), "set the time of", name);
}

std::string_view parentOf(std::string_view path) {
    const auto slash = path.rfind('/');
    return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string leafOf(std::string_view path) {
    return std::string(path.substr(path.rfind('/') + 1));
}

std::string joined(std::string_view directory, std::string_view name) {
    return directory.empty() ? std::string(name) : fmt::format("{}/{}", directory, name);
}

bool isAtOrBelow(std::string_view path, std::string_view directory) {
    return directory.empty() || isWithin(path, directory);
}

bool isAtOrBelowAny(std::string_view path, const std::vector<std::string>& directories) {
    return std::ranges::any_of(directories, [&](const auto& directory) { return isAtOrBelow(path, directory); });
}

std::string unguessableWord() {
    return randomHex(16);
}

} // namespace sandboxd::files
