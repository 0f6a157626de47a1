#include "daemon/tree/whole_tree.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/tree/contents.hpp"
#include "daemon/tree/tree.hpp"

#include <array>
#include <cerrno>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace sandboxd::files {
namespace {

/// A walk with one descriptor. The directories that it is in are unlocked.
class TreeWalk {
public:
    TreeWalk(int root, std::uint32_t bits) : directory_(duplicate(root)), bits_(bits) {}
    TreeWalk(const TreeWalk&) = delete;
    TreeWalk& operator=(const TreeWalk&) = delete;
    ~TreeWalk() {
        try {
            while (!levels_.empty()) {
                leave();
            }
        } catch (const Error&) {
            return; // the tree has gone
        }
    }

    [[nodiscard]] int directory() const { return directory_.get(); }
    [[nodiscard]] bool isOver() const { return levels_.empty(); }

    void enter(const std::string& name) {
        Fd inner = openBeneath(directory(), name, O_PATH | O_DIRECTORY);
        levels_.push_back({name, grantOwner(inner.get(), bits_), {}});
        directory_ = std::move(inner);
        levels_.back().left = readDirectory(openBeneath(directory(), ".", O_RDONLY), SIZE_MAX);
    }

    std::optional<DirectoryEntry> next() {
        auto& left = levels_.back().left;
        if (left.empty()) {
            return std::nullopt;
        }
        DirectoryEntry entry = std::move(left.back());
        left.pop_back();
        return entry;
    }

    /// Returns the name of the directory that it left.
    std::string leave() {
        const Level level = std::move(levels_.back());
        levels_.pop_back();
        Fd outer = openOuter(directory());
        if ((level.mode & bits_) != bits_) {
            setMode(directory(), level.mode);
        }
        directory_ = std::move(outer);
        return level.name;
    }

    static Fd openOuter(int directory) {
        return Fd(checked(::openat(directory, "..", O_PATH | O_DIRECTORY | O_CLOEXEC), "leave a directory"));
    }

private:
    struct Level {
        std::string name;
        std::uint32_t mode = 0;
        std::vector<DirectoryEntry> left;
    };
    Fd directory_;
    std::uint32_t bits_;
    std::vector<Level> levels_;
};

struct stat statusIn(int directory, const std::string& name) {
    struct stat status{};
    checked(::fstatat(directory, name.c_str(), &status, AT_SYMLINK_NOFOLLOW), "examine", name);
    return status;
}

void copyUserAttributes(int from, int to, const std::string& name) {
    const Unlocked source(openBeneath(from, name, O_PATH), S_IRUSR);
    const std::string path = procPath(source.get());
    if (::listxattr(path.c_str(), nullptr, 0) <= 0) {
        return;
    }
    const Fd copy = openBeneath(to, name, O_RDONLY);
    std::vector<char> keys(XATTR_LIST_MAX);
    std::vector<char> value(XATTR_SIZE_MAX);
    const auto length = checked(::listxattr(path.c_str(), keys.data(), keys.size()), "read the attributes of", name);
    for (const char* key = keys.data(); key < keys.data() + length; key += std::string_view(key).size() + 1) {
        if (std::string_view(key).starts_with("user.")) {
            const auto size = checked(::getxattr(path.c_str(), key, value.data(), value.size()), "read", name);
            checked(::fsetxattr(copy.get(), key, value.data(), static_cast<std::size_t>(size), 0), "copy", name);
        }
    }
}

void copyMetadata(int from, int to, const std::string& name, const struct stat& status) {
    if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) {
        copyUserAttributes(from, to, name);
    }
    const std::array<timespec, 2> times{status.st_atim, status.st_mtim};
    checked(::utimensat(to, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW), "set the time of", name);
    if (!S_ISLNK(status.st_mode)) {
        checked(::fchmodat(to, name.c_str(), status.st_mode & ALLPERMS, 0), "set the mode of", name);
    }
}

void copyLeaf(int from, int to, const std::string& name, const struct stat& status) {
    if (S_ISREG(status.st_mode)) {
        copyContents(openRegular(from, name, Owner::Workload).get(),
                     openBeneath(to, name, O_WRONLY | O_CREAT | O_EXCL, 0600).get(),
                     static_cast<std::uint64_t>(status.st_size), name);
    } else if (S_ISLNK(status.st_mode)) {
        checked(::symlinkat(nodeIn(from, name).value().target.c_str(), to, name.c_str()), "copy", name);
    } else {
        checked(::mknodat(to, name.c_str(), status.st_mode & S_IFMT, status.st_rdev), "copy", name);
    }
    copyMetadata(from, to, name, status);
}

} // namespace

bool removeTree(int directory, const std::string& name, const std::function<bool()>& stop) {
    TreeWalk walk(directory, S_IRWXU);
    const auto removeOrEnter = [&](const std::string& entry) {
        if (::unlinkat(walk.directory(), entry.c_str(), 0) == 0 || errno == ENOENT) {
            return;
        }
        if (errno != EISDIR) {
            throwErrno("remove", entry);
        }
        walk.enter(entry);
    };
    removeOrEnter(name);
    while (!walk.isOver()) {
        if (stop && stop()) {
            return false;
        }
        if (const auto entry = walk.next()) {
            removeOrEnter(entry->name);
        } else {
            const std::string emptied = walk.leave();
            checked(::unlinkat(walk.directory(), emptied.c_str(), AT_REMOVEDIR), "remove", emptied);
        }
    }
    return true;
}

void copyTree(int from, int to, Progress& progress) {
    // A file with several names gets one more here, where a later name can reach it from any depth.
    const std::string linksName = unguessableWord();
    checked(::mkdirat(to, linksName.c_str(), 0700), "start a copy");
    const Fd links = openBeneath(to, linksName, O_PATH | O_DIRECTORY);
    Fd destination = duplicate(to);
    TreeWalk walk(from, S_IRUSR | S_IXUSR);
    for (walk.enter(".");; progress.advance()) {
        const auto entry = walk.next();
        if (!entry) {
            const std::string name = walk.leave();
            if (walk.isOver()) {
                break;
            }
            destination = TreeWalk::openOuter(destination.get());
            copyMetadata(walk.directory(), destination.get(), name, statusIn(walk.directory(), name));
            continue;
        }
        const char* name = entry->name.c_str();
        const struct stat status = statusIn(walk.directory(), name);
        const std::string inode = std::to_string(status.st_ino);
        if (S_ISDIR(status.st_mode)) {
            checked(::mkdirat(destination.get(), name, 0700), "copy", name);
            destination = openBeneath(destination.get(), name, O_PATH | O_DIRECTORY);
            walk.enter(name);
        } else if (status.st_nlink == 1 || ::linkat(links.get(), inode.c_str(), destination.get(), name, 0) < 0) {
            copyLeaf(walk.directory(), destination.get(), name, status);
            if (status.st_nlink > 1) { // a whiteout that cannot be linked is as good made anew
                std::ignore = ::linkat(destination.get(), name, links.get(), inode.c_str(), 0);
            }
        }
    }
    removeTree(to, linksName);
}

} // namespace sandboxd::files
