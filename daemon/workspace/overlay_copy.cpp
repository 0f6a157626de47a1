#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/tree/contents.hpp"
#include "daemon/tree/tree.hpp"
#include "daemon/workspace/copy_baseline.hpp"

#include <cerrno>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::files {
namespace {

/// False for what a copy cannot hold: sockets, FIFOs, and files that are unreadable or gone.
bool copyEntry(int host, int destination, const std::string& path, const Node& node, bool hidden) {
    const Fd parent = openParent(destination, path);
    const std::string name = leafOf(path);
    if (node.kind == FileKind::Directory) {
        checked(::mkdirat(parent.get(), name.c_str(), 0700), "copy", path);
    } else if (node.kind == FileKind::Link) {
        checked(::symlinkat(node.target.c_str(), parent.get(), name.c_str()), "copy", path);
    } else if (hidden) {
        openBeneath(parent.get(), name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    } else if (node.kind == FileKind::Special) {
        return false;
    } else {
        Fd original;
        try {
            original = openRegular(host, path, Owner::Host);
        } catch (const SystemError& error) {
            if (error.code() == EACCES || error.code() == ENOENT) {
                return false;
            }
            throw;
        }
        const Fd copy = openBeneath(parent.get(), name, O_WRONLY | O_CREAT | O_EXCL, 0600);
        copyContents(original.get(), copy.get(), node.bytes, path);
    }
    return true;
}

/// Times are kept so that build tools don't take everything for new.
Node finishEntry(int destination, const std::string& path, const Node& node) {
    const Fd parent = openParent(destination, path);
    const std::string name = leafOf(path);
    setModified(parent.get(), name, node.modified);
    if (node.kind != FileKind::Link) {
        checked(::fchmodat(parent.get(), name.c_str(), node.mode, 0), "set the mode of", path);
    }
    return nodeIn(parent.get(), name).value_or(Node{});
}

} // namespace

std::shared_ptr<const CopyBaseline> copyForOverlay(const HostPath& host, int destination,
                                                   const std::vector<std::string>& hidden) {
    const Fd root = openWithoutLinks(host, O_PATH | O_DIRECTORY);
    const Tree tree = listTree(root.get(), {.unentered = hidden});
    if (tree.cut || !tree.tooDeep.empty()) {
        throw Error(fmt::format("cannot copy {} in place of an overlay: it {}", host.native(),
                                tree.cut ? fmt::format("holds more than the limit of {} entries", maxTreeEntries)
                                         : tooDeepRemark()),
                    "use a smaller directory, or leave parts out with filesystem.hide");
    }
    auto baseline = std::make_shared<CopyBaseline>();
    try {
        for (const auto& [path, node] : tree.nodes) {
            if (copyEntry(root.get(), destination, path, node, isAtOrBelowAny(path, hidden))) {
                baseline->copied[path].original = node;
            }
        }
    } catch (const SystemError& error) {
        if (error.code() != ENOSPC) {
            throw;
        }
        throw Error("a copy of " + host.native() + " has to stand in for an overlay, and does not fit in the workspace",
                    "raise filesystem.maxWorkspaceMb, or leave parts out with filesystem.hide");
    }
    // Backwards, since a directory's mode may close it.
    for (auto entry = baseline->copied.rbegin(); entry != baseline->copied.rend(); ++entry) {
        entry->second.copy = finishEntry(destination, entry->first, entry->second.original);
    }
    return baseline;
}

} // namespace sandboxd::files
