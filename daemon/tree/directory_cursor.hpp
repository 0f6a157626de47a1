#pragma once

#include "daemon/tree/node.hpp"

namespace sandboxd::files {

/// Keeps the directory of the last path open, since paths come in order and a lookup costs as much as the work.
class DirectoryCursor {
public:
    /// The owner has `bits` on the directory while it is the open one.
    DirectoryCursor(Fd root, Owner owner, std::uint32_t bits = 0)
        : root_(std::move(root)), owner_(owner), bits_(bits) {}

    [[nodiscard]] int root() const { return root_.get(); }
    /// The directory that holds `path`, until the next call. -1 if it is missing, or a link or a file is in its place.
    int holderOf(std::string_view path);
    /// Of the directory that `holderOf` gave, or 0.
    [[nodiscard]] std::uint64_t holderInode() const { return inode_; }
    std::optional<Node> nodeAt(std::string_view path);
    /// Lets go of the directory, so that it has its own mode again and is looked up anew.
    void close();

private:
    Fd root_;
    Owner owner_;
    std::uint32_t bits_;
    std::optional<std::string> path_;
    std::optional<Unlocked> directory_;
    std::uint64_t inode_ = 0;
};

} // namespace sandboxd::files
