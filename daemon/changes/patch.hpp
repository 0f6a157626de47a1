#pragma once

#include "daemon/changes/patch_hunks.hpp"
#include "daemon/changes/patch_root.hpp"
#include "daemon/tree/node.hpp"
#include "daemon/tree/notices.hpp"

#include <functional>
#include <utility>

namespace sandboxd::files {

struct PatchSide {
    /// From `Patch::nameOf`.
    std::string name;
    Node node;
    /// Called at most once, and only for a regular file. It may throw Error.
    std::function<Fd()> open;
};

/// One change, or both halves of a rename to a name that is free on the host.
struct PatchEntry {
    /// The host's, as it is now.
    std::optional<PatchSide> from;
    /// The workload's.
    std::optional<PatchSide> to;
    bool conflicting = false;
    std::optional<std::string> flagged;
};

/// `Exact` is for `git apply`. `Readable` is for people: it leaves no text out, and shows control characters as
/// escapes.
enum class PatchStyle { Exact, Readable };

/// A patch in git's format. In neither style does it hold a byte that could drive a terminal: where a file's lines do,
/// the exact style uses git's binary encoding.
class Patch {
public:
    Patch(PatchStyle style, PatchRoot root) : exact_(style == PatchStyle::Exact), root_(std::move(root)) {}

    /// What the patch calls `path` of an overlaid directory.
    [[nodiscard]] std::string nameOf(const HostPath& directory, std::string_view path) const;
    void add(const PatchEntry& entry);

    /// The text that was added since the last `take`.
    [[nodiscard]] std::size_t size() const { return text_.size(); }
    std::string take() { return std::exchange(text_, {}); }
    /// What was left out, and what is flagged.
    [[nodiscard]] std::vector<std::string> notices() const;

private:
    bool exact_;
    PatchRoot root_;
    std::string text_;
    Notices notices_;
    std::size_t gitFiles_ = 0;
};

/// Nothing for what is no regular file, or is binary, unreadable or too large for a patch. Names do not matter here.
std::optional<LineCounts> countLines(const PatchEntry& entry);

} // namespace sandboxd::files
