#pragma once

#include "common/rpc/changes_messages.hpp"

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::client {

std::string absolutePath(const rpc::ChangedPath& change);
/// Empty at the top.
std::string_view parentOf(std::string_view path);

/// What a person reads as one thing, and decides on as one.
struct ListingEntry {
    enum class Kind {
        /// One change, or the target and then the source of a rename.
        File,
        /// Files that moved with their directory, and are otherwise the same.
        MovedDirectory,
        Repository,
        /// What git ignores at or below `path`.
        IgnoredTree,
        /// The files directly in `path` that git ignores one by one, such as *.o.
        IgnoredFiles,
    };

    Kind kind = Kind::File;
    /// The overlaid directory, to which `path` and `renamedFrom` are relative.
    std::string directory;
    std::string path;
    std::string renamedFrom;
    std::vector<const rpc::ChangedPath*> changes;
    const rpc::ChangedRepository* repository = nullptr;

    [[nodiscard]] bool isIgnored() const { return kind == Kind::IgnoredTree || kind == Kind::IgnoredFiles; }
    [[nodiscard]] bool isFlagged() const;
    [[nodiscard]] bool hasConflict() const;
};

/// What to show file by file. A flagged file always is.
struct Unfolding {
    bool all = false;
    /// Those that the changes were asked for by. An ignored directory is unfolded if one of them is at or below it.
    std::vector<HostPath> paths;
};

/// Changes grouped for people: source first, then repositories, then what git ignores.
class Listing {
public:
    /// Entries point into `changes` and `repositories`, which must outlive this.
    Listing(const std::vector<rpc::ChangedPath>& changes, const std::vector<rpc::ChangedRepository>& repositories,
            const Unfolding& unfolding);

    [[nodiscard]] const std::vector<ListingEntry>& entries() const { return entries_; }

    /// Few paths for a request that reach the chosen entries and no other. Since a path stands for all below it, a
    /// directory's own change is left out unless all below it is chosen too.
    [[nodiscard]] std::vector<HostPath> pathsOf(const std::function<bool(const ListingEntry&)>& chosen) const;

private:
    std::vector<HostPath> named_;
    std::vector<ListingEntry> entries_;
    /// Added and deleted directories that are in no entry, since the changes below them imply them.
    std::vector<std::string> implied_;
};

} // namespace sandboxd::client
