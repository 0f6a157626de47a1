#include "daemon/tree/tree.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <algorithm>
#include <cerrno>
#include <deque>
#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <memory>

namespace sandboxd::files {
namespace {

class TreeLister {
public:
    TreeLister(int root, const ListOptions& options) : root_(root), options_(options), waiting_{options.below} {}

    Tree list() {
        // Breadth first, so that a limit costs the deepest entries.
        for (; !waiting_.empty() && !tree_.cut; waiting_.pop_front()) {
            try {
                enter(waiting_.front());
            } catch (const SystemError& error) {
                if (error.code() == EACCES) {
                    tree_.closed.push_back(waiting_.front());
                } else if (error.code() != ENOENT && error.code() != ENOTDIR && error.code() != ELOOP) {
                    throw;
                }
            }
        }
        return std::move(tree_);
    }

private:
    void enter(const std::string& path) {
        const Unlocked directory(openUnlocking(root_, path, O_PATH | O_DIRECTORY, options_.owner),
                                 options_.owner == Owner::Workload ? S_IRUSR | S_IXUSR : 0);
        const bool deepest = static_cast<std::size_t>(std::ranges::count(path, '/')) + 1 >= maxPathDepth;
        bool leftOut = false;
        for (const auto& entry : readDirectory(openBeneath(directory.get(), ".", O_RDONLY), options_.limit + 1)) {
            if (options_.progress != nullptr) {
                options_.progress->advance();
            }
            std::string child = joined(path, entry.name);
            if (deepest || child.size() > maxPathBytes) {
                leftOut = true;
                continue;
            }
            nameBytes_ += child.size();
            if (tree_.nodes.size() >= options_.limit || nameBytes_ > maxTreeNameBytes) {
                tree_.cut = true;
                break;
            }
            if (auto node = nodeIn(directory.get(), entry.name)) {
                nameBytes_ += node->target.size();
                if (node->kind == FileKind::Directory && !isAtOrBelowAny(child, options_.unentered)) {
                    waiting_.push_back(child);
                }
                tree_.nodes.emplace(std::move(child), std::move(*node));
            }
        }
        if (leftOut) {
            tree_.tooDeep.push_back(path);
        }
    }

    int root_;
    const ListOptions& options_;
    std::deque<std::string> waiting_;
    std::size_t nameBytes_ = 0;
    Tree tree_;
};

} // namespace

std::vector<DirectoryEntry> readDirectory(Fd directory, std::size_t limit) {
    const auto close = [](DIR* open) { ::closedir(open); };
    const std::unique_ptr<DIR, decltype(close)> stream(::fdopendir(directory.get()), close);
    if (!stream) {
        throwErrno("list a directory");
    }
    static_cast<void>(directory.release());
    std::vector<DirectoryEntry> entries;
    while (entries.size() < limit) {
        errno = 0;
        const dirent* entry = ::readdir(stream.get());
        if (entry == nullptr) {
            if (errno != 0) {
                throwErrno("list a directory");
            }
            break;
        }
        if (const std::string_view name = entry->d_name; name != "." && name != "..") {
            const bool unknown = entry->d_type == DT_UNKNOWN;
            entries.push_back(
                {std::string(name), unknown || entry->d_type == DT_DIR, unknown || entry->d_type == DT_LNK});
        }
    }
    std::ranges::sort(entries, {}, &DirectoryEntry::name);
    return entries;
}

Tree listTree(int root, const ListOptions& options) {
    return TreeLister(root, options).list();
}

std::string tooDeepRemark() {
    return fmt::format("holds paths past the limit of {} levels or {} bytes", maxPathDepth, maxPathBytes);
}

} // namespace sandboxd::files
