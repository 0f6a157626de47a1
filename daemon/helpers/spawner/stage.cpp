#include "daemon/helpers/spawner/stage.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/helpers/isolation.hpp"
#include "daemon/helpers/mount_calls.hpp"

#include <algorithm>
#include <array>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sched.h>
#include <unistd.h>

namespace sandboxd::jail {
namespace {

Fd makeNode(int parent, const std::string& name, mode_t mode) {
    checked(S_ISDIR(mode) ? ::mkdirat(parent, name.c_str(), mode & ALLPERMS) : ::mknodat(parent, name.c_str(), mode, 0),
            "create", name);
    return openBeneath(parent, name, O_PATH);
}

std::string standInName(std::size_t index) {
    return "stand-in-" + std::to_string(index);
}

} // namespace

void enterStagingNamespaces() {
    // Any id but 0, so that bubblewrap starts without capabilities whoever the daemon is.
    constexpr std::uint32_t stagingId = 1000;
    enterUserNamespace(CLONE_NEWNS, stagingId, stagingId);
    makeMountsPrivate();
}

Stage::Stage(std::uint64_t scratchBytes)
    : skeleton_(newFileSystem("tmpfs", {"mode=755"}, writableMount)),
      scratch_(newFileSystem("tmpfs",
                             {"mode=700", "size=" + std::to_string(scratchBytes),
                              "nr_inodes=" + std::to_string(scratchBytes / leastBytesPerFile)},
                             writableMount)) {
    attach(skeleton_.get(), openFile("/tmp", O_PATH | O_DIRECTORY).get());
    attach(scratch_.get(), makeNode(skeleton_.get(), "scratch", S_IFDIR | 0700).get());
    // Only a mount can become a root.
    const Fd place = makeNode(skeleton_.get(), "root", S_IFDIR | 0755);
    root_ = copyTree(place.get(), writableMount);
    attach(root_.get(), place.get());
    makeNode(skeleton_.get(), "hidden-directory", S_IFDIR);
    makeNode(skeleton_.get(), "hidden-file", S_IFREG);
    makeNode(skeleton_.get(), "empty-directory", S_IFDIR | 0755);
}

Fd Stage::step(int parent, const std::string& name, bool directory) const {
    Fd found(::openat(parent, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (!found) {
        if (errno != ENOENT) {
            throwErrno("open", name);
        }
        const dev_t device = statOf(parent).st_dev;
        if (device != statOf(skeleton_.get()).st_dev && device != statOf(scratch_.get()).st_dev &&
            !ownMounts_.contains(mountIdOf(parent))) {
            throw Error("\"" + name + "\" does not exist in the host directory that is mounted above it",
                        "create it there, or choose another path inside");
        }
        return makeNode(parent, name, directory ? S_IFDIR | 0755 : S_IFREG | 0644);
    }
    if (S_ISLNK(statOf(found.get()).st_mode)) {
        throw Error("\"" + name + "\" is a symbolic link", "choose a path inside that passes through none");
    }
    return found;
}

std::string Stage::draw(const SandboxPath& path, mode_t type) {
    const std::string& text = path.string();
    for (std::size_t end = 0; end < text.size();) {
        end = std::min(text.find('/', end + 1), text.size());
        const mode_t wanted = end == text.size() ? type : S_IFDIR;
        const auto [node, isNew] = drawn_.try_emplace(text.substr(1, end - 1), wanted == S_IFDIR);
        const char* relative = node->first.c_str();
        if (!isNew && !node->second) {
            throw Error("/" + node->first + " is a file or a symbolic link",
                        "choose a path inside that passes through none");
        }
        if (isNew && wanted != 0) {
            checked(wanted == S_IFDIR ? ::mkdirat(root_.get(), relative, 0755)
                                      : ::mknodat(root_.get(), relative, wanted | 0644, 0),
                    "create", relative);
        }
    }
    return stagedRoot + text;
}

Fd Stage::find(const SandboxPath& path) const {
    return tryOpenResolving(root_.get(), &path.string()[1], O_PATH, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

bool Stage::has(const SandboxPath& path) const {
    const Fd found = find(path);
    if (!found && errno != ENOENT && errno != ENOTDIR && errno != ELOOP) {
        throwErrno("open", path.string());
    }
    return static_cast<bool>(found);
}

Fd Stage::reach(const SandboxPath& path, bool directory) const {
    if (Fd found = find(path)) {
        return found;
    }
    Fd current = duplicate(root_.get());
    const HostPath relative = HostPath(path.string()).relative_path();
    for (auto part = relative.begin(); part != relative.end(); ++part) {
        current = step(current.get(), part->native(), directory || std::next(part) != relative.end());
    }
    return current;
}

Fd Stage::newScratch(mode_t mode) {
    const std::string name = std::to_string(scratchCount_++);
    checked(::mkdirat(scratch_.get(), name.c_str(), mode), "create scratch");
    return openBeneath(scratch_.get(), name, O_RDONLY | O_DIRECTORY);
}

void Stage::own(int mount) {
    ownMounts_.insert(mountIdOf(mount));
}

void Stage::drawStandIn(std::size_t index, const StandIn& standIn) {
    const Fd file =
        openBeneath(skeleton_.get(), standInName(index), O_WRONLY | O_CREAT, standIn.executable ? 0755 : 0644);
    writeAll(file.get(), standIn.contents, "its stand-in");
    if (standIn.modified) {
        const std::array<timespec, 2> times{{{*standIn.modified, 0}, {*standIn.modified, 0}}};
        checked(::futimens(file.get(), times.data()), "set the time of its stand-in");
    }
}

Fd Stage::mask(const RootEntry& entry, std::size_t index, bool directory) {
    std::string name = directory ? "hidden-directory" : "hidden-file";
    if (entry.standIn) {
        name = directory ? "empty-directory" : standInName(index);
    }
    return copyTree(openFile("/tmp/" + name, O_PATH).get(), readOnlyMount);
}

void Stage::seal() const {
    makeReadOnly(root_.get());
}

} // namespace sandboxd::jail
