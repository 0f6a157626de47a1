#include "client/review/listing_text.hpp"

#include "client/output/console.hpp"
#include "client/output/wording.hpp"
#include "common/text/enum_names.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <map>
#include <set>

// No table, since one long name would push every other row's warning out of sight.
namespace sandboxd::client {
namespace {

constexpr std::size_t shortIdLength = 7;
constexpr std::size_t maxSubjectBytes = 200;

std::string headLine(std::string_view what, Tone tone, std::string_view name, std::string_view detail) {
    return fmt::format("  {} {}{}\n", paint(fmt::format("{:8}", what), tone), printable(name), detail);
}

std::string subLine(std::string_view painted) {
    return fmt::format("{:11}{}\n", "", painted);
}

std::string aside(std::string_view text) {
    return text.empty() ? "" : paint(fmt::format(" ({})", text), Tone::Faint);
}

std::string lineCountsText(const rpc::LineCounts& lines) {
    return (lines.added != 0 ? ' ' + paint(fmt::format("+{}", lines.added), Tone::Good) : "") +
           (lines.removed != 0 ? ' ' + paint(fmt::format("-{}", lines.removed), Tone::Bad) : "");
}

std::string versionText(const rpc::FileVersion& version) {
    if (version.target) {
        return "link to " + *version.target;
    }
    return fmt::format("{}, {}", version.mode, version.bytes ? humanBytes(*version.bytes) : nameOf(version.kind));
}

/// What line counts do not tell.
std::string versionsText(const std::optional<rpc::FileVersion>& before, const std::optional<rpc::FileVersion>& after,
                         bool hasLineCounts) {
    if (!after) {
        return before && before->kind != rpc::FileKind::File ? nameOf(before->kind) : "";
    }
    if (hasLineCounts && after->kind == rpc::FileKind::File && (!before || before->kind == after->kind)) {
        if (before) {
            return before->mode == after->mode ? "" : fmt::format("{} -> {}", before->mode, after->mode);
        }
        return after->mode == "644" || after->mode == "664" ? "" : after->mode;
    }
    const std::string now = versionText(*after);
    return !before || versionText(*before) == now ? now : fmt::format("{} -> {}", versionText(*before), now);
}

std::string fileText(const ListingEntry& entry) {
    const rpc::ChangedPath& change = *entry.changes.front();
    const std::string lines = change.lines ? lineCountsText(*change.lines) : "";
    if (!entry.renamedFrom.empty()) {
        const bool replaces = change.before && change.after;
        return headLine("renamed", Tone::Accent, entry.renamedFrom + " -> " + entry.path,
                        lines +
                            aside(versionsText(entry.changes.back()->before, change.after, change.lines.has_value())) +
                            aside(replaces ? "replaces what was there" : ""));
    }
    const Tone unlessAdded = change.after ? Tone::Warning : Tone::Bad;
    return headLine(nameOf(change.change), change.before ? unlessAdded : Tone::Good, change.path,
                    lines + aside(versionsText(change.before, change.after, !lines.empty())));
}

bool isNoDirectory(const rpc::ChangedPath* change) {
    const auto& version = change->after ? change->after : change->before;
    return !version || version->kind != rpc::FileKind::Directory;
}

std::string ignoredText(const ListingEntry& entry) {
    std::map<rpc::ChangeKind, std::size_t> counts;
    std::uint64_t bytes = 0;
    for (const rpc::ChangedPath* change : entry.changes) {
        ++counts[change->change];
        bytes += change->after ? change->after->bytes.value_or(0) : 0;
    }
    std::vector<std::string> parts;
    parts.reserve(counts.size() + 1);
    for (const auto& [how, count] : counts) {
        parts.push_back(fmt::format("{} {}", count, nameOf(how)));
    }
    if (bytes != 0) {
        parts.push_back(humanBytes(bytes));
    }
    std::string name = entry.path + '/';
    if (entry.kind == ListingEntry::Kind::IgnoredFiles) {
        name = entry.changes.front()->path;
        name += entry.changes.size() > 1 ? fmt::format(" and {} beside it", entry.changes.size() - 1) : "";
    }
    std::string text = headLine("ignored", Tone::Faint, name, aside(fmt::to_string(fmt::join(parts, ", "))));
    if (const auto conflicts = std::ranges::count_if(
            entry.changes, [](const rpc::ChangedPath* change) { return change->conflict.has_value(); })) {
        text += subLine(paint(fmt::format("conflict: {} of them", conflicts), Tone::Bad));
    }
    return text;
}

/// A symbolic ref's value is a name, which stays whole.
std::string shortId(const std::string& id) {
    return id.find_first_not_of("0123456789abcdef") == std::string::npos ? id.substr(0, shortIdLength) : id;
}

std::string refText(const rpc::ChangedRef& ref) {
    std::string how = "deleted";
    if (ref.after) {
        how = fmt::format("{} -> {}", ref.before ? shortId(*ref.before) : "new", shortId(*ref.after));
    }
    return printable(ref.name) + aside(how) +
           (ref.keptAs ? paint(" also moved on the host, so kept as " + *ref.keptAs, Tone::Warning) : "");
}

std::string repositoryText(const ListingEntry& entry) {
    const rpc::ChangedRepository& repository = *entry.repository;
    std::vector<std::string> parts;
    if (repository.commitCount != 0) {
        parts.push_back(counted(repository.commitCount, "new commit"));
    }
    if (repository.indexChanged) {
        parts.emplace_back("the index changed");
    }
    std::string text = headLine("git", Tone::Accent, entry.path.empty() ? "." : entry.path,
                                aside(fmt::to_string(fmt::join(parts, ", "))));
    for (const auto& commit : repository.commits) {
        text += subLine(paint(shortId(commit.id), Tone::Warning) + ' ' +
                        printable(shortened(commit.subject, maxSubjectBytes)));
    }
    if (repository.commitCount > repository.commits.size()) {
        text +=
            subLine(paint(fmt::format("and {} more", repository.commitCount - repository.commits.size()), Tone::Faint));
    }
    for (const auto& ref : repository.refs) {
        text += subLine(refText(ref));
    }
    return text;
}

std::string warningsText(const ListingEntry& entry) {
    std::set<std::string> flags;
    std::set<std::string> conflicts;
    const auto note = [&](const auto& subject) {
        if (subject.flagged) {
            flags.insert(*subject.flagged);
        }
        if (subject.conflict) {
            conflicts.insert(*subject.conflict);
        }
    };
    std::ranges::for_each(entry.changes, [&](const rpc::ChangedPath* change) { note(*change); });
    if (entry.repository != nullptr) {
        note(*entry.repository);
    }
    std::string text;
    for (const std::string& reason : flags) {
        text += subLine(paint("flagged: " + reason, Tone::Warning));
    }
    for (const std::string& reason : conflicts) {
        text += subLine(paint("conflict: " + reason, Tone::Bad));
    }
    return text;
}

Tone hunkLineTone(std::string_view line) {
    if (line.starts_with('@')) {
        return Tone::Accent;
    }
    if (line.starts_with('+')) {
        return Tone::Good;
    }
    return line.starts_with('-') ? Tone::Bad : Tone::Plain;
}

} // namespace

std::string entryText(const ListingEntry& entry) {
    if (entry.isIgnored()) {
        return ignoredText(entry);
    }
    if (entry.kind == ListingEntry::Kind::MovedDirectory) {
        return headLine("renamed", Tone::Accent, fmt::format("{}/ -> {}/", entry.renamedFrom, entry.path),
                        aside(counted(std::ranges::count_if(entry.changes, isNoDirectory) / 2, "file")));
    }
    return (entry.repository != nullptr ? repositoryText(entry) : fileText(entry)) + warningsText(entry);
}

std::string listingText(const Listing& listing) {
    std::string text;
    std::string_view directory;
    for (const ListingEntry& entry : listing.entries()) {
        if (entry.directory != directory) {
            directory = entry.directory;
            text += paint(directory, Tone::Strong) + '\n';
        }
        text += entryText(entry);
    }
    return text;
}

std::string summaryText(const Listing& listing) {
    std::uint64_t files = 0;
    std::uint64_t commits = 0;
    std::uint64_t folded = 0;
    rpc::LineCounts lines;
    for (const ListingEntry& entry : listing.entries()) {
        if (entry.repository != nullptr) {
            commits += entry.repository->commitCount;
        } else if (entry.isIgnored()) {
            folded += entry.changes.size();
        } else if (entry.kind == ListingEntry::Kind::MovedDirectory) {
            files += std::ranges::count_if(entry.changes, isNoDirectory) / 2;
        } else {
            const rpc::LineCounts own = entry.changes.front()->lines.value_or(rpc::LineCounts());
            ++files;
            lines.added += own.added;
            lines.removed += own.removed;
        }
    }
    std::string text = counted(files, "file") + lineCountsText(lines);
    text += commits != 0 ? ", " + counted(commits, "commit") : "";
    if (const auto flagged = std::ranges::count_if(listing.entries(), &ListingEntry::isFlagged)) {
        text += ", " + paint(fmt::format("{} flagged", flagged), Tone::Warning);
    }
    if (const auto conflicts = std::ranges::count_if(listing.entries(), &ListingEntry::hasConflict)) {
        text += ", " + paint(fmt::format("{} in conflict", conflicts), Tone::Bad);
    }
    return text + (folded != 0 ? fmt::format(", and {} that git ignores", folded) : "") + '\n';
}

std::string patchText(std::string_view patch) {
    std::string text;
    bool inHeader = true;
    while (!patch.empty()) {
        const std::string_view line = patch.substr(0, patch.find('\n'));
        patch.remove_prefix(std::min(line.size() + 1, patch.size()));
        inHeader = line.starts_with("diff ") || (inHeader && !line.starts_with('@'));
        text += paintContent(line, inHeader ? Tone::Strong : hunkLineTone(line)) + '\n';
    }
    return text;
}

} // namespace sandboxd::client
