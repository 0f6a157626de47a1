#include "daemon/changes/layer_edit.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/tree/tree.hpp"
#include "daemon/tree/whole_tree.hpp"

#include <cerrno>
#include <fcntl.h>
#include <ranges>
#include <sys/xattr.h>
#include <unistd.h>

namespace sandboxd::files {
namespace {

Fd openHostIfThere(const HostPath& host) {
    try {
        return openWithoutLinks(host, O_PATH | O_DIRECTORY);
    } catch (const SystemError&) {
        return {};
    }
}

Fd openOrMakeLayer(const HostPath& layer, const HostPath& host) {
    const Fd directory = openHostIfThere(host);
    WorkspaceFolder::makeLayer(layer, directory ? statOf(directory.get()).st_mode & ACCESSPERMS : 0755);
    return openFile(layer / "files", O_PATH | O_DIRECTORY | O_NOFOLLOW);
}

bool isWhiteout(int holder, const std::string& name) {
    return S_ISCHR(statOf(openBeneath(holder, name, O_PATH).get()).st_mode);
}

} // namespace

LayerEditor::LayerEditor(const WorkspaceFolder& folder, const ChangeSet& set, std::size_t overlay)
    : set_(set),
      overlay_(overlay),
      spec_(set.header.workspace.overlays.at(overlay)),
      layer_(folder.overlay(overlay)),
      copy_(folder.holdsCopy(overlay)),
      files_(openOrMakeLayer(layer_, spec_.host), Owner::Workload, S_IRWXU),
      host_(openHostIfThere(spec_.host)) {}

int LayerEditor::makeRoomFor(const std::string& path) {
    const int holder = makeHolder(path);
    removeTree(holder, leafOf(path));
    return holder;
}

int LayerEditor::makeHolder(std::string_view path) {
    if (const int holder = files_.holderOf(path); holder >= 0) {
        return holder;
    }
    const std::string directory(parentOf(path));
    checked(::mkdirat(makeRoomFor(directory), leafOf(directory).c_str(), 0700), "store", directory);
    mergeDirectory(directory);
    return files_.holderOf(path);
}

void LayerEditor::conform(Progress& progress) {
    files_.close();
    progress.begin("reading");
    std::vector<std::string> directories;
    const Tree tree = listTree(files_.root(), {.owner = Owner::Workload, .progress = &progress});
    for (const auto& [path, node] : std::views::reverse(tree.nodes)) {
        progress.check();
        // The workload may have written to a path before it became hidden.
        const bool isMountPoint = isAtOrBelowAny(path, spec_.hidden) && set_.find(overlay_, path) == nullptr;
        if (!isMountPoint && removeUnlessWanted(path, node) && node.kind == FileKind::Directory) {
            directories.push_back(path);
        }
    }
    for (const Change& change : set_.changes) {
        if (change.overlay == overlay_ && change.isPending() && !isA(change.after, FileKind::File)) {
            progress.check();
            place(change);
        }
    }
    for (const std::string& path : directories) { // only now do whiteouts stand for what an opaque one hid
        mergeDirectory(path);
    }
    files_.close();
    if (copy_) {
        refreshCopy(progress);
    }
}

bool LayerEditor::stays(const Change& change) const {
    return change.isPending() ||
           (change.state == ChangeState::Unchanged && isUntouched(change.before, onHost(change.path)));
}

bool LayerEditor::removeUnlessWanted(const std::string& path, const Node& node) {
    const Change* change = set_.find(overlay_, path);
    const std::string name = leafOf(path);
    if (change != nullptr && stays(*change)) {
        if (change->after ? change->after->kind == node.kind : node.kind == FileKind::Special && !copy_) {
            return true;
        }
        removeTree(files_.holderOf(path), name);
        return false;
    }
    if (copy_ || (node.kind == FileKind::Special && change == nullptr && !isWhiteout(files_.holderOf(path), name))) {
        return true;
    }
    if (::unlinkat(files_.holderOf(path), name.c_str(), node.kind == FileKind::Directory ? AT_REMOVEDIR : 0) < 0 &&
        errno != ENOENT) {
        if (errno == ENOTEMPTY) {
            return true;
        }
        throwErrno("remove the stored", path);
    }
    return false;
}

void LayerEditor::place(const Change& change) {
    if ((!change.after && copy_) || set_.isReplacedAbove(overlay_, change.path) || files_.nodeAt(change.path)) {
        return;
    }
    const int holder = makeHolder(change.path);
    const std::string name = leafOf(change.path);
    if (!change.after) {
        checked(::mknodat(holder, name.c_str(), S_IFCHR, 0), "store the deletion of", change.path);
    } else if (change.after->kind == FileKind::Link) {
        checked(::symlinkat(change.after->target.c_str(), holder, name.c_str()), "store", change.path);
    } else {
        checked(::mkdirat(holder, name.c_str(), 0700), "store", change.path);
        mergeDirectory(change.path);
    }
}

void LayerEditor::mergeDirectory(const std::string& path) {
    const Change* change = set_.findPending(overlay_, path);
    const bool changed = change != nullptr && isA(change->after, FileKind::Directory);
    const auto lower = onHost(path);
    const bool merges = isA(lower, FileKind::Directory);
    const Fd directory = openBeneath(files_.holderOf(path), leafOf(path), O_PATH | O_DIRECTORY);
    if (!copy_) {
        const Unlocked writable(duplicate(directory.get()), S_IRWXU);
        const std::string handle = procPath(directory.get());
        if (::removexattr(handle.c_str(), "user.overlay.opaque") < 0 && errno != ENODATA && errno != ENOTSUP) {
            throwErrno("merge", path);
        }
        if (merges) { // without this mark the kernel lists its whiteouts, should the host's directory go
            std::ignore = ::setxattr(handle.c_str(), "user.overlay.origin", "", 0, XATTR_CREATE);
        }
    }
    if (const std::uint32_t mode = statOf(directory.get()).st_mode & ALLPERMS; changed || merges) {
        setMode(directory.get(), (mode & ~ACCESSPERMS) | (changed ? change->after->mode : lower->mode));
    }
}

std::optional<Node> LayerEditor::onHost(std::string_view path) const {
    try {
        return nodeAt(host_.get(), path);
    } catch (const SystemError&) {
        return std::nullopt;
    }
}

void LayerEditor::turnIntoCopy(Progress& progress) {
    CopyBaseline baseline; // of a copy that has only the changes yet
    for (const auto& [path, original] : keptPaths()) {
        if (original) {
            baseline.copied[path].original = *original;
        }
    }
    writeBaseline(layer_ / "baseline", baseline);
    copy_ = true;
    conform(progress);
}

KeptPaths LayerEditor::keptPaths() const {
    KeptPaths kept;
    for (const Change& change : set_.changes) {
        if (change.overlay == overlay_ && stays(change)) {
            kept.emplace(change.path, change.before);
        }
    }
    return kept;
}

void LayerEditor::refreshCopy(const Progress& progress) {
    const auto earlier = readBaseline(layer_ / "baseline");
    writeBaseline(layer_ / "baseline",
                  *copyForOverlay(spec_.host, files_.root(), spec_.hidden, progress, *earlier, keptPaths()));
}

} // namespace sandboxd::files
