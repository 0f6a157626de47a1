#include "daemon/changes/host_tree.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/changes/change_index.hpp"
#include "daemon/tree/contents.hpp"

#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::files {
namespace {

/// The directory that holds a path, writable for as long as this lives: the workload could make it so too.
class WritableParent {
public:
    WritableParent(int root, const std::string& path) {
        try {
            fd_ = openParent(root, path);
        } catch (const SystemError& error) {
            if (error.code() == ELOOP || error.code() == ENOTDIR || error.code() == ENOENT) {
                throw Error(error.code() == ENOENT ? "its directory is missing on the host"
                                                   : "a link or a file stands in place of its directory on the host");
            }
            throw;
        }
        mode_ = grantOwner(fd_.get(), S_IWUSR);
    }
    WritableParent(const WritableParent&) = delete;
    WritableParent& operator=(const WritableParent&) = delete;
    ~WritableParent() {
        if ((mode_ & S_IWUSR) == 0) {
            std::ignore = ::fchmodat(fd_.get(), ".", mode_, 0);
        }
    }
    [[nodiscard]] int get() const { return fd_.get(); }

private:
    Fd fd_;
    std::uint32_t mode_ = 0;
};

/// Keeps the setgid and sticky bits that the host gave the directory.
void setDirectoryMode(int parent, const std::string& name, std::uint32_t mode) {
    const Fd directory = openBeneath(parent, name, O_PATH | O_DIRECTORY);
    setMode(directory.get(), (statOf(directory.get()).st_mode & (S_ISGID | S_ISVTX)) | mode);
}

} // namespace

HostTree::HostTree(const HostPath& directory, int blobs, std::string draft)
    : root_(openWithoutLinks(directory, O_PATH | O_DIRECTORY)), blobs_(blobs), draft_(std::move(draft)) {}

HostTree::Standing HostTree::standingOf(const Change& change) const {
    const auto now = nodeAt(root(), change.path);
    const bool untouched = isUntouched(change.before, now);
    if (untouched && !change.raced) {
        return Standing::Applicable;
    }
    if (!change.after) {
        return now ? Standing::Conflicting : Standing::Applied;
    }
    const Node& wanted = *change.after;
    const bool wasDirectory = isA(change.before, FileKind::Directory);
    if (!now) { // as an interruption between `clear` and `place` leaves it
        const bool cleared = !change.raced && wasDirectory != (wanted.kind == FileKind::Directory);
        return cleared ? Standing::Applicable : Standing::Conflicting;
    }
    if (now->kind != wanted.kind) {
        return Standing::Conflicting;
    }
    const bool same = wanted.kind == FileKind::Directory
                          ? !wasDirectory || now->mode == wanted.mode
                          : now->mode == wanted.mode && hasContentsOf(change, *now, wanted);
    return same ? Standing::Applied : Standing::Conflicting;
}

bool HostTree::hasContentsOf(const Change& change, const Node& now, const Node& wanted) const {
    if (now.kind == FileKind::Link || now.bytes != wanted.bytes) {
        return now.kind == FileKind::Link && now.target == wanted.target;
    }
    if ((now.mode & S_IRUSR) == 0) {
        return now.modified == wanted.modified;
    }
    return sameContents(openRegular(root(), change.path, Owner::Host).get(),
                        openBlob(blobs_, change.overlay, wanted).get(), now.bytes);
}

void HostTree::clear(const Change& change) const {
    const auto now = nodeAt(root(), change.path);
    const bool directory = isA(now, FileKind::Directory);
    if (!now || (change.after && directory == isA(change.after, FileKind::Directory))) {
        return;
    }
    const WritableParent parent(root(), change.path);
    if (::unlinkat(parent.get(), leafOf(change.path).c_str(), directory ? AT_REMOVEDIR : 0) < 0) {
        if (errno == ENOTEMPTY) {
            throw Error("it still holds files on the host");
        }
        throwErrno("remove it");
    }
}

void HostTree::place(const Change& change) const {
    if (!change.after) {
        return;
    }
    const std::string name = leafOf(change.path);
    const WritableParent parent(root(), change.path);
    const auto replaced = nodeIn(parent.get(), name);
    if (isA(replaced, FileKind::Directory) && change.after->kind == FileKind::Directory) {
        setDirectoryMode(parent.get(), name, change.after->mode);
        return;
    }
    try {
        prepare(parent.get(), change.overlay, *change.after, replaced.has_value());
        if (!isUntouched(replaced, nodeIn(parent.get(), name))) {
            throw Error("it changed on the host just now");
        }
        checked(::renameat(parent.get(), draft_.c_str(), parent.get(), name.c_str()), "put it in place");
    } catch (const Error&) {
        removeDraft(parent.get());
        throw;
    }
}

void HostTree::prepare(int parent, std::size_t overlay, const Node& wanted, bool replacing) const {
    if (wanted.kind == FileKind::Directory) {
        checked(::mkdirat(parent, draft_.c_str(), 0700), "create it");
        setDirectoryMode(parent, draft_, wanted.mode);
    } else if (wanted.kind == FileKind::Link) {
        checked(::symlinkat(wanted.target.c_str(), parent, draft_.c_str()), "create it");
    } else {
        const Fd file = openBeneath(parent, draft_, O_WRONLY | O_CREAT | O_EXCL, 0600);
        copyContents(openBlob(blobs_, overlay, wanted).get(), file.get(), wanted.bytes, "it");
        checked(::fchmod(file.get(), wanted.mode & ACCESSPERMS), "set its mode");
        setModified(parent, draft_, wanted.modified); // build tools compare sources with what was made of them
        if (replacing) {
            checked(::fsync(file.get()), "sync it");
        }
    }
}

void HostTree::sweep(const Change& change) const {
    if (nodeAt(root(), joined(parentOf(change.path), draft_))) {
        removeDraft(WritableParent(root(), change.path).get());
    }
}

void HostTree::removeDraft(int parent) const {
    if (::unlinkat(parent, draft_.c_str(), 0) < 0 && errno == EISDIR) {
        ::unlinkat(parent, draft_.c_str(), AT_REMOVEDIR);
    }
}

} // namespace sandboxd::files
