#include "daemon/changes/patch.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"
#include "daemon/changes/flagging.hpp"
#include "daemon/changes/patch_encoding.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::files {
namespace {

constexpr std::size_t maxPatchedFileBytes = 8 << 20;
constexpr std::string_view gitLinkMode = "120000";

/// A file or a link, as git knows it. Without a mode, there is none.
struct GitEntry {
    std::string_view name;
    std::string_view mode;
    std::string contents;

    explicit operator bool() const { return !mode.empty(); }
    [[nodiscard]] bool isBinary() const { return contents.find('\0') != std::string::npos; }
};

GitEntry gitEntryOf(const std::optional<PatchSide>& side) {
    if (side && side->node.kind == FileKind::Link) {
        return {side->name, gitLinkMode, side->node.target};
    }
    if (!side || side->node.kind != FileKind::File) {
        return {};
    }
    if (side->node.bytes > maxPatchedFileBytes) {
        throw Error("it is larger than the limit of " + humanBytes(maxPatchedFileBytes));
    }
    return {side->name, (side->node.mode & S_IXUSR) != 0 ? "100755" : "100644",
            readAll(side->open().get(), "it", maxPatchedFileBytes)};
}

/// A carriage return does no harm at the end of a line.
std::string printableHunks(std::string_view hunks) {
    if (std::ranges::all_of(hunks,
                            [](char byte) { return (byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\t'; })) {
        return std::string(hunks);
    }
    std::string text;
    for (std::size_t end = 0; (end = hunks.find("\r\n")) != std::string_view::npos; hunks.remove_prefix(end + 2)) {
        text += printableLines(hunks.substr(0, end)) + "\r\n";
    }
    return text + printableLines(hunks);
}

std::string extendedHeader(const GitEntry& from, const GitEntry& to) {
    if (!from || !to) {
        return fmt::format("{} file mode {}\n", to ? "new" : "deleted", to ? to.mode : from.mode);
    }
    std::string text = from.mode == to.mode ? "" : fmt::format("old mode {}\nnew mode {}\n", from.mode, to.mode);
    if (from.name != to.name) {
        text += fmt::format("rename from {}\nrename to {}\n", quotedForGit(from.name), quotedForGit(to.name));
    }
    return text;
}

std::string patchSection(const GitEntry& from, const GitEntry& to, bool exact, bool sha256) {
    const std::string header = from || to ? extendedHeader(from, to) : "";
    if (header.empty() && from.contents == to.contents) {
        return "";
    }
    const std::string oldName = quotedForGit(fmt::format("a/{}", from ? from.name : to.name));
    const std::string newName = quotedForGit(fmt::format("b/{}", to ? to.name : from.name));
    std::string text = fmt::format("diff --git {} {}\n{}", oldName, newName, header);
    if (from.contents == to.contents) {
        return text;
    }
    const auto idOf = [&](const GitEntry& side) {
        return side ? gitBlobId(side.contents, sha256) : std::string(sha256 ? 64 : 40, '0');
    };
    text +=
        fmt::format("index {}..{}{}\n", idOf(from), idOf(to), from.mode == to.mode ? fmt::format(" {}", to.mode) : "");
    if (!from.isBinary() && !to.isBinary()) {
        const std::string hunks = textHunks(from.contents, to.contents);
        if (const std::string shown = printableHunks(hunks); !exact || shown == hunks) {
            return fmt::format("{}--- {}\n+++ {}\n{}", text, from ? oldName : "/dev/null", to ? newName : "/dev/null",
                               shown);
        }
    }
    return text + (exact ? binaryHunk(to.contents) : fmt::format("Binary files {} and {} differ\n", oldName, newName));
}

} // namespace

std::string Patch::nameOf(const HostPath& directory, std::string_view path) const {
    const std::string& text = directory.native();
    return joined(isInGitDirectory(text) ? text : pathBelow(text, root_.directory.native()), path);
}

void Patch::add(const PatchEntry& entry) {
    if (!entry.from && !entry.to) {
        return;
    }
    const std::string& name = entry.to ? entry.to->name : entry.from->name;
    if ((isInGitDirectory(name) || (entry.from && isInGitDirectory(entry.from->name))) && (exact_ || !entry.flagged)) {
        ++gitFiles_;
        return;
    }
    if (entry.conflicting && exact_) {
        notices_.add(name, "not in the patch, which would undo a change on the host");
        return;
    }
    GitEntry from;
    GitEntry to;
    try {
        from = gitEntryOf(entry.from);
        to = gitEntryOf(entry.to);
    } catch (const Error& error) {
        notices_.add(name, fmt::format("not in the patch: {}", error.what()));
        return;
    }
    if (entry.flagged && (from || to)) {
        notices_.add(name, "in the patch, and flagged: " + *entry.flagged);
    }
    if (from && to && (from.mode == gitLinkMode) != (to.mode == gitLinkMode)) {
        text_ += patchSection(std::exchange(from, {}), {}, exact_, root_.sha256); // git has no step between the two
    }
    text_ += patchSection(from, to, exact_, root_.sha256);
}

std::vector<std::string> Patch::notices() const {
    auto lines = notices_.lines();
    if (gitFiles_ > 0) {
        lines.push_back(fmt::format("the patch leaves out {} of the changes, which are within .git", gitFiles_));
    }
    return lines;
}

std::optional<LineCounts> countLines(const PatchEntry& entry) {
    try {
        const GitEntry from = gitEntryOf(entry.from);
        const GitEntry to = gitEntryOf(entry.to);
        if ((!from && !to) || from.mode == gitLinkMode || to.mode == gitLinkMode || from.isBinary() || to.isBinary()) {
            return std::nullopt;
        }
        return changedLines(from.contents, to.contents);
    } catch (const Error&) {
        return std::nullopt;
    }
}

} // namespace sandboxd::files
