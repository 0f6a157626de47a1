#include "daemon/helpers/init/rebuild.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/random.hpp"

#include <array>
#include <csignal>
#include <fcntl.h>
#include <tuple>
#include <unistd.h>
#include <vector>

namespace sandboxd::jail {
namespace {

struct TreeNode {
    /// Empty for the top, and else beginning with a slash.
    std::string path;
    struct stat status;

    [[nodiscard]] bool isDirectory() const { return S_ISDIR(status.st_mode); }
};

/// A directory comes before what it holds.
std::vector<TreeNode> nodesOf(int parent, const std::string& name) {
    std::vector<TreeNode> nodes{{}};
    for (std::size_t index = 0; index < nodes.size(); ++index) {
        const std::string path = nodes[index].path;
        const Fd file = openBeneath(parent, name + path, O_PATH | O_NOFOLLOW);
        struct statx facts{};
        checked(::statx(file.get(), "", AT_EMPTY_PATH, 0, &facts), "examine", name + path);
        if ((facts.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) {
            throw Error(name + path + " is hidden, protected or mounted, and so cannot move");
        }
        nodes[index].status = statOf(file.get());
        if (nodes[index].isDirectory()) {
            for (const auto& entry : std::filesystem::directory_iterator(procPath(file.get()))) {
                nodes.push_back({path + '/' + entry.path().filename().native()});
            }
        }
    }
    return nodes;
}

/// Goes on after a failure, and returns whether all is gone.
bool removeNodes(int parent, const std::string& top, const std::vector<TreeNode>& nodes) {
    for (const TreeNode& node : nodes) {
        if (node.isDirectory() && (node.status.st_mode & S_IWUSR) == 0) {
            std::ignore = ::fchmodat(parent, (top + node.path).c_str(), S_IRWXU, 0);
        }
    }
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
        ::unlinkat(parent, (top + node->path).c_str(), node->isDirectory() ? AT_REMOVEDIR : 0);
    }
    return ::faccessat(parent, top.c_str(), F_OK, 0) < 0;
}

/// With `overExisting`, what is there already stays.
void linkNodes(int parent, const std::string& from, const std::string& to, const std::vector<TreeNode>& nodes,
               bool overExisting) {
    for (const TreeNode& node : nodes) {
        const std::string path = to + node.path;
        const int result = node.isDirectory() ? ::mkdirat(parent, path.c_str(), S_IRWXU)
                                              : ::linkat(parent, (from + node.path).c_str(), parent, path.c_str(), 0);
        if (result < 0 && (errno != EEXIST || !overExisting)) {
            throwErrno("copy up", from + node.path);
        }
    }
}

void restoreDirectories(int parent, const std::string& top, const std::vector<TreeNode>& nodes) {
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
        if (node->isDirectory()) {
            const std::array times{node->status.st_atim, node->status.st_mtim};
            ::utimensat(parent, (top + node->path).c_str(), times.data(), 0);
            std::ignore = ::fchmodat(parent, (top + node->path).c_str(), node->status.st_mode & ALLPERMS, 0);
        }
    }
}

} // namespace

void rebuildDirectory(int parent, const std::string& name) {
    std::ignore = std::signal(SIGTERM, SIG_IGN); // a sandbox that stops sends it to all
    const std::string twin = ".sandboxd-rename-" + randomHex(16);
    if (::renameat(parent, name.c_str(), parent, twin.c_str()) == 0) {
        checked(::renameat(parent, twin.c_str(), parent, name.c_str()), "give its name back to", twin);
        return;
    }
    if (errno != EXDEV) {
        return; // the workload's own call will be told
    }
    const std::vector<TreeNode> nodes = nodesOf(parent, name);
    try {
        linkNodes(parent, name, twin, nodes, false);
    } catch (const Error&) {
        removeNodes(parent, twin, nodes);
        throw;
    }
    if (!removeNodes(parent, name, nodes)) {
        linkNodes(parent, twin, name, nodes, true);
        restoreDirectories(parent, name, nodes);
        removeNodes(parent, twin, nodes);
        throw Error("it was written to meanwhile");
    }
    restoreDirectories(parent, twin, nodes);
    checked(::renameat(parent, twin.c_str(), parent, name.c_str()), "give its name back to", twin);
}

} // namespace sandboxd::jail
