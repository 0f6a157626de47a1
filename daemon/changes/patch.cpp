#include "daemon/changes/patch.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"
#include "daemon/changes/change_index.hpp"
#include "daemon/changes/flagging.hpp"
#include "daemon/changes/patch_encoding.hpp"

#include <fmt/format.h>

namespace sandboxd::files {
namespace {

constexpr std::size_t maxPatchedFileBytes = 8 << 20;
constexpr std::size_t maxPatchBytes = 32 << 20;

/// A carriage return does no harm at the end of a line.
std::string printableHunks(std::string_view hunks) {
    std::string text;
    for (std::size_t end = 0; (end = hunks.find("\r\n")) != std::string_view::npos; hunks.remove_prefix(end + 2)) {
        text += printableLines(hunks.substr(0, end)) + "\r\n";
    }
    return text + printableLines(hunks);
}

std::string gitModeOf(const Node& node) {
    if (node.kind == FileKind::Link) {
        return "120000";
    }
    return (node.mode & S_IXUSR) != 0 ? "100755" : "100644";
}

} // namespace

void Patch::add(const std::string& name, const Change& change, int host, bool conflicting) {
    if (isInGitDirectory(name) && (exact_ || !change.flagged)) {
        ++gitFiles_;
        return;
    }
    if (conflicting && exact_) {
        notices_.add(name, "not in the patch, which would undo a change on the host");
        return;
    }
    const auto sideOf = [](const std::optional<Node>& node, const auto& open) -> std::optional<Side> {
        if (!node || node->kind == FileKind::Directory || node->kind == FileKind::Special) {
            return std::nullopt;
        }
        return Side{gitModeOf(*node), node->kind == FileKind::Link
                                          ? node->target
                                          : readAll(open(*node).get(), "it", maxPatchedFileBytes)};
    };
    std::optional<Side> from;
    std::optional<Side> to;
    try {
        from =
            sideOf(nodeAt(host, change.path), [&](const Node&) { return openRegular(host, change.path, Owner::Host); });
        to = sideOf(change.after, [&](const Node& file) { return openBlob(blobs_, change.overlay, file); });
    } catch (const Error& error) {
        notices_.add(name, fmt::format("not in the patch: {}", error.what()));
        return;
    }
    if (from && to && from->mode.starts_with("12") != to->mode.starts_with("12")) {
        addSection(name, from, std::nullopt); // git has no step between a link and a file
        from.reset();
    }
    addSection(name, from, to);
    if (change.flagged && (from || to)) {
        notices_.add(name, "in the patch, and flagged: " + *change.flagged);
    }
    if (text_.size() > maxPatchBytes) {
        throw Error("the patch is larger than the limit of " + humanBytes(maxPatchBytes),
                    "name the paths that you want to see");
    }
}

void Patch::addSection(const std::string& name, const std::optional<Side>& from, const std::optional<Side>& to) {
    const Side none;
    const Side& old = from ? *from : none;
    const Side& next = to ? *to : none;
    if (old.mode == next.mode && old.contents == next.contents) {
        return;
    }
    const std::string oldName = quotedForGit("a/" + name);
    const std::string newName = quotedForGit("b/" + name);
    text_ += fmt::format("diff --git {} {}\n", oldName, newName);
    if (!from) {
        text_ += fmt::format("new file mode {}\n", next.mode);
    } else if (!to) {
        text_ += fmt::format("deleted file mode {}\n", old.mode);
    } else if (old.mode != next.mode) {
        text_ += fmt::format("old mode {}\nnew mode {}\n", old.mode, next.mode);
    }
    if (old.contents == next.contents) {
        return;
    }
    const std::string nothing(40, '0');
    text_ += fmt::format("index {}..{}{}\n", from ? gitBlobId(old.contents) : nothing,
                         to ? gitBlobId(next.contents) : nothing, old.mode == next.mode ? " " + old.mode : "");
    if (old.contents.find('\0') == std::string::npos && next.contents.find('\0') == std::string::npos) {
        const std::string hunks = textHunks(old.contents, next.contents);
        if (const std::string shown = printableHunks(hunks); !exact_ || shown == hunks) {
            text_ += fmt::format("--- {}\n+++ {}\n{}", from ? oldName : "/dev/null", to ? newName : "/dev/null", shown);
            return;
        }
    }
    text_ += exact_ ? binaryHunk(next.contents) : fmt::format("Binary files {} and {} differ\n", oldName, newName);
}

std::vector<std::string> Patch::notices() const {
    auto lines = notices_.lines();
    if (gitFiles_ > 0) {
        lines.push_back(fmt::format("the patch leaves out {} of the changes, which are within .git", gitFiles_));
    }
    return lines;
}

} // namespace sandboxd::files
