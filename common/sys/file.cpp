#include "common/sys/file.hpp"

#include "common/sys/error.hpp"

#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace sandboxd {
namespace {

Fd openResolving(int directory, const HostPath& path, int flags, mode_t mode, std::uint64_t resolve) {
    Fd file = tryOpenResolving(directory, path.empty() ? "." : path.c_str(), flags, resolve, mode);
    checked(file.get(), "open", path.native());
    return file;
}

} // namespace

Fd tryOpenResolving(int directory, const char* path, int flags, std::uint64_t resolve, mode_t mode) {
    const open_how how{.flags = static_cast<std::uint64_t>(flags | O_CLOEXEC), .mode = mode, .resolve = resolve};
    return Fd(static_cast<int>(::syscall(SYS_openat2, directory, path, &how, sizeof how)));
}

Fd openFile(const HostPath& path, int flags, mode_t mode) {
    return Fd(checked(::open(path.c_str(), flags | O_CLOEXEC, mode), "open", path.native()));
}

Fd openBeneath(int directory, const HostPath& relative, int flags, mode_t mode) {
    return openResolving(directory, relative, flags, mode, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

Fd openWithoutLinks(const HostPath& path, int flags) {
    return openResolving(AT_FDCWD, path, flags, 0, RESOLVE_NO_SYMLINKS);
}

struct stat statOf(int fd) {
    struct stat status{};
    checked(::fstat(fd, &status), "examine a descriptor");
    return status;
}

std::uint64_t mountIdOf(int fd) {
    struct statx status{};
    checked(::statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status), "examine a mount");
    return status.stx_mnt_id;
}

std::string readLink(int directory, const std::string& name) {
    std::array<char, PATH_MAX> target; // only what is filled is used
    const ssize_t length =
        checked(::readlinkat(directory, name.c_str(), target.data(), target.size()), "read the link", name);
    return {target.data(), static_cast<std::size_t>(length)};
}

std::string readAll(int fd, std::string_view name, std::size_t limit) {
    std::string bytes;
    std::array<char, 8192> block{};
    while (const ssize_t count = checked(TEMP_FAILURE_RETRY(::read(fd, block.data(), block.size())), "read", name)) {
        bytes.append(block.data(), static_cast<std::size_t>(count));
        if (bytes.size() > limit) {
            throw Error(std::string(name) + " is larger than the limit of " + std::to_string(limit) + " bytes");
        }
    }
    return bytes;
}

std::string readFile(const HostPath& path, std::size_t limit) {
    return readAll(openFile(path, O_RDONLY).get(), path.native(), limit);
}

void writeAll(int fd, std::string_view bytes, std::string_view name) {
    while (!bytes.empty()) {
        const ssize_t count = checked(TEMP_FAILURE_RETRY(::write(fd, bytes.data(), bytes.size())), "write", name);
        bytes.remove_prefix(static_cast<std::size_t>(count));
    }
}

void writeControlFile(int directory, const HostPath& name, std::string_view value) {
    const Fd file(checked(::openat(directory, name.c_str(), O_WRONLY | O_CLOEXEC), "open", name.native()));
    writeAll(file.get(), value, name.native());
}

void replaceFile(const HostPath& path, std::string_view bytes, mode_t mode) {
    const HostPath draft = path.native() + ".new";
    const Fd file = openFile(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, mode);
    writeAll(file.get(), bytes, draft.native());
    checked(::fsync(file.get()), "sync", draft.native());
    checked(::rename(draft.c_str(), path.c_str()), "replace", path.native());
    checked(::fsync(openFile(path.parent_path(), O_RDONLY | O_DIRECTORY).get()), "sync the folder of", path.native());
}

Fd memoryFile(std::string_view bytes) {
    Fd file(checked(::memfd_create("sandboxd", MFD_CLOEXEC), "make a file in memory"));
    writeAll(file.get(), bytes, "a file in memory");
    checked(::lseek(file.get(), 0, SEEK_SET), "rewind a file in memory");
    return file;
}

void ensureOwnDirectory(const HostPath& path) {
    std::error_code ignored; // mkdir below names the cause
    std::filesystem::create_directories(path.parent_path(), ignored);
    if (::mkdir(path.c_str(), 0700) < 0 && errno != EEXIST) {
        throwErrno("create", path.native());
    }
    if (statOf(openFile(path, O_PATH | O_DIRECTORY).get()).st_uid != ::geteuid()) {
        throw Error(path.native() + " belongs to another user", "remove it, or choose another directory");
    }
}

} // namespace sandboxd
