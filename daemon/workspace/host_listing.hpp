#pragma once

#include "daemon/tree/progress.hpp"
#include "daemon/workspace/overlay_spec.hpp"

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxd::files {

/// The names that an overlaid directory held on the host when a mount began. File times cannot tell that a directory
/// was swapped for another, or that a file was deleted. The listing is taken beside the run, so it may be partial.
class HostListing {
public:
    /// Lists the directories that nobody has changed since `since`, from the top, until it is cancelled or full.
    static HostListing take(const OverlaySpec& overlay, std::int64_t since, const Progress& progress);

    /// An empty listing, unless `file` holds the one for `since`.
    static HostListing read(const HostPath& file, std::int64_t since);
    /// Not synced: without it, more changes count as conflicts.
    void write(const HostPath& file, std::int64_t since) const;

    /// Whether the listing can say anything of `path`.
    [[nodiscard]] bool covers(std::string_view path) const;
    /// A directory's inode, 0 for another entry, and nothing if there was none.
    [[nodiscard]] std::optional<std::uint64_t> find(std::string_view path) const;

private:
    struct Entry {
        std::uint64_t key = 0;
        std::uint64_t inode = 0;
    };
    /// Sorted by key: the hash of a path or, for a directory that was listed, of its path and a slash.
    std::vector<Entry> entries_;
};

} // namespace sandboxd::files
