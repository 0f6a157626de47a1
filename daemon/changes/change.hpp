#pragma once

#include "daemon/tree/node.hpp"

namespace sandboxd::files {

/// One path that differs between the host and what the workload saw. A deleted tree is one change for each entry.
struct Change {
    /// Index into the set's directories.
    std::size_t overlay = 0;
    std::string path;
    /// The host's, when the run ended.
    std::optional<Node> before;
    /// The workload's. Never a special file.
    std::optional<Node> after;
    /// The host's changed while the run was under way.
    bool raced = false;
    std::optional<std::string> flagged;
};

/// The name under which a changed file's contents are stored. Hard links share it.
inline std::string blobName(std::size_t overlay, const Node& file) {
    return std::to_string(overlay) + "-" + std::to_string(file.inode);
}

} // namespace sandboxd::files
