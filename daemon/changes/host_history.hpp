#pragma once

#include "daemon/tree/node.hpp"
#include "daemon/workspace/host_listing.hpp"

#include <map>

namespace sandboxd::files {

/// What the host did to the directories of an overlay since a mount began. Moving a directory leaves the times of what
/// it holds as they were, so a file's own times don't tell.
class HostHistory {
public:
    /// Without a `listing`, or where it ends, times decide, and a doubt counts as a change.
    HostHistory(int root, const HostListing* listing, std::int64_t since)
        : root_(root), listing_(listing), since_(since) {}

    /// Whether a directory above `path` is another one now. One that is new counts only if the host `hasEntry` there.
    bool isInOtherDirectory(std::string_view path, bool hasEntry);
    /// Whether there was an entry at `path`, if that is known.
    [[nodiscard]] std::optional<bool> existed(std::string_view path) const;
    /// Whether an entry came or went in the nearest directory above `path` that the host has.
    [[nodiscard]] bool mayHaveLost(std::string_view path) const;

private:
    enum class Fate { Same, New, Replaced };
    Fate fateOf(std::string_view directory);
    [[nodiscard]] Fate ownFateOf(std::string_view directory) const;

    int root_;
    const HostListing* listing_;
    std::int64_t since_;
    std::map<std::string, Fate, std::less<>> fates_;
};

} // namespace sandboxd::files
