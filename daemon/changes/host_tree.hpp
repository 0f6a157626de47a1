#pragma once

#include "daemon/changes/change.hpp"

namespace sandboxd::files {

/// An overlaid directory on the host, as stored changes meet it. No link in or above it is followed.
class HostTree {
public:
    /// `blobs` is the folder of the stored changes.
    HostTree(const HostPath& directory, int blobs, std::string draft);

    [[nodiscard]] int root() const { return root_.get(); }

    enum class Standing { Applicable, Applied, Conflicting };
    [[nodiscard]] Standing standingOf(const Change& change) const;

    /// Removes what the change deletes, or cannot be renamed over. Deeper changes come first.
    void clear(const Change& change) const;
    /// Puts the workload's version in place with one rename. Throws if the host's changes meanwhile.
    void place(const Change& change) const;
    /// Removes what an interrupted `place` left.
    void sweep(const Change& change) const;

private:
    [[nodiscard]] bool hasContentsOf(const Change& change, const Node& now, const Node& wanted) const;
    void prepare(int parent, std::size_t overlay, const Node& wanted, bool replacing) const;
    void removeDraft(int parent) const;

    Fd root_;
    int blobs_;
    std::string draft_;
};

} // namespace sandboxd::files
