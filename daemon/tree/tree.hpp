#pragma once

#include "daemon/tree/node.hpp"
#include "daemon/tree/progress.hpp"

#include <map>

namespace sandboxd::files {

inline constexpr std::size_t maxTreeEntries = 500'000;
inline constexpr std::size_t maxTreeNameBytes = 64 << 20;
inline constexpr std::size_t maxPathBytes = 4000;
inline constexpr std::size_t maxPathDepth = 256;

struct DirectoryEntry {
    std::string name;
    /// False only when it is known, without a further call, to be something else.
    bool mayBeDirectory = false;
    bool mayBeLink = false;
};

/// The entries of an open directory, sorted. Stops after `limit`.
std::vector<DirectoryEntry> readDirectory(Fd directory, std::size_t limit = maxTreeEntries);

struct Tree {
    /// By relative path, so a directory comes before what it holds.
    std::map<std::string, Node, std::less<>> nodes;
    /// Directories whose modes keep us out.
    std::vector<std::string> closed;
    /// Directories with entries past `maxPathBytes` or `maxPathDepth`.
    std::vector<std::string> tooDeep;
    /// The listing stopped at the limit of entries, or at `maxTreeNameBytes`.
    bool cut = false;
};

struct ListOptions {
    Owner owner = Owner::Host;
    /// Lists only what is below this directory.
    std::string below;
    /// Listed, but not entered.
    std::vector<std::string> unentered;
    std::size_t limit = maxTreeEntries;
    Progress* progress = nullptr;
};

/// Needs one descriptor and no recursion, whatever the depth.
Tree listTree(int root, const ListOptions& options);

/// For messages: what `tooDeep` means.
std::string tooDeepRemark();

} // namespace sandboxd::files
