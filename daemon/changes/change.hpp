#pragma once

#include "daemon/tree/node.hpp"

namespace sandboxd::files {

/// An `Unchanged` file differs in its time alone. It is no change, but a build tool inside may rely on that time.
enum class ChangeState : std::uint8_t { Pending, Applied, Dropped, Unchanged };

/// One path that differs between the host and what the workload saw. A deleted tree is one change for each entry.
struct Change {
    /// A position among the workspace's overlays.
    std::size_t overlay = 0;
    std::string path;
    /// The host's, when the change was found.
    std::optional<Node> before;
    /// The workload's. Never a special file.
    std::optional<Node> after;
    /// Of the contents of `after`, if that is a file.
    std::string fingerprint;
    /// Of the host's directory that held it then. 0 if there was none.
    std::uint64_t holderInode = 0;
    std::optional<std::string> flagged;
    /// Where the workload moved `before`, in the same overlay. It may have put something else here.
    std::string movedTo;
    /// The git unit that stands for it, by position.
    std::optional<std::uint32_t> unit;
    /// The number of the apply that wrote it to the host.
    std::uint64_t appliedBy = 0;
    ChangeState state = ChangeState::Pending;
    /// The host's changed after the version that the workload started from.
    bool raced = false;
    /// Not stored: the kernel copied `after` up from some file of the host's.
    bool copiedUp = false;
    /// Not stored: `after` equals `before`, so it counts only as part of a git unit.
    bool same = false;

    [[nodiscard]] bool isPending() const { return state == ChangeState::Pending; }
    [[nodiscard]] bool isRename() const { return !movedTo.empty() && !after; }
    /// Neither side is anything but a directory.
    [[nodiscard]] bool isOfDirectory() const {
        return (!before || isA(before, FileKind::Directory)) && (!after || isA(after, FileKind::Directory));
    }
};

inline bool makesDirectory(const std::optional<Node>& from, const std::optional<Node>& to) {
    return isA(to, FileKind::Directory) && !isA(from, FileKind::Directory);
}

inline bool removesDirectory(const std::optional<Node>& from, const std::optional<Node>& to) {
    return isA(from, FileKind::Directory) && !isA(to, FileKind::Directory);
}

} // namespace sandboxd::files
