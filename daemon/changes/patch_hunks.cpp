#include "daemon/changes/patch_hunks.hpp"

#include <algorithm>
#include <dtl/dtl.hpp>
#include <fmt/format.h>
#include <vector>

namespace sandboxd::files {
namespace {

constexpr std::size_t contextLines = 3;
/// The comparison takes some 200 bytes a line.
constexpr std::size_t maxComparedLines = 200'000;

/// Takes the first line, with its line feed, off `text`.
std::string_view takeLine(std::string_view& text) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    return line;
}

std::size_t lineCountOf(std::string_view text) {
    return static_cast<std::size_t>(std::ranges::count(text, '\n')) + (text.empty() || text.ends_with('\n') ? 0 : 1);
}

std::vector<std::string_view> splitLines(std::string_view text) {
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        lines.push_back(takeLine(text));
    }
    return lines;
}

/// A sign for each line of a unified diff with all of its context: ' ', '-' or '+'.
std::string editScript(std::string_view from, std::string_view to) {
    // Only what lies between the first and the last difference is compared.
    const auto sameStart = static_cast<std::size_t>(std::ranges::mismatch(from, to).in1 - from.begin());
    const std::string_view head = from.substr(0, from.substr(0, sameStart).rfind('\n') + 1);
    from.remove_prefix(head.size());
    to.remove_prefix(head.size());
    std::string_view tail(std::mismatch(from.rbegin(), from.rend(), to.rbegin(), to.rend()).first.base(), from.end());
    const auto startsLine = [&](std::string_view text) {
        return text.size() == tail.size() || text[text.size() - tail.size() - 1] == '\n';
    };
    if (!startsLine(from) || !startsLine(to)) {
        takeLine(tail);
    }
    from.remove_suffix(tail.size());
    to.remove_suffix(tail.size());

    std::string signs(lineCountOf(head), ' ');
    if (from.empty() || to.empty() || lineCountOf(from) + lineCountOf(to) > maxComparedLines) {
        signs.append(lineCountOf(from), '-').append(lineCountOf(to), '+');
    } else {
        dtl::Diff<std::string_view> diff(splitLines(from), splitLines(to));
        diff.compose();
        for (const auto& [line, edit] : diff.getSes().getSequence()) {
            signs += edit.type == dtl::SES_COMMON ? ' ' : "+-"[edit.type == dtl::SES_DELETE ? 1 : 0];
        }
    }
    // Within each stretch of changes, what goes comes first.
    for (auto stretch = signs.begin(); stretch != signs.end();) {
        const auto end = std::find(stretch, signs.end(), ' ');
        std::partition(stretch, end, [](char sign) { return sign == '-'; });
        stretch = end == signs.end() ? end : end + 1;
    }
    return signs.append(lineCountOf(tail), ' ');
}

/// Where the hunk that holds the change at `first` ends.
std::size_t hunkEnd(std::string_view signs, std::size_t first) {
    const std::size_t gap = signs.find(std::string((2 * contextLines) + 1, ' '), first);
    return std::min(signs.size(), signs.substr(0, gap).find_last_not_of(' ') + 1 + contextLines);
}

/// One of the two texts, as a hunk after another is taken from it.
struct HunkSide {
    std::string_view rest;
    std::size_t taken = 0;

    std::string_view next() {
        ++taken;
        return takeLine(rest);
    }
    [[nodiscard]] std::string range(std::size_t count) const {
        return count == 1 ? std::to_string(taken + 1) : fmt::format("{},{}", taken + (count > 0 ? 1 : 0), count);
    }
};

} // namespace

LineCounts changedLines(std::string_view from, std::string_view to) {
    const std::string signs = editScript(from, to);
    return {.added = static_cast<std::uint64_t>(std::ranges::count(signs, '+')),
            .removed = static_cast<std::uint64_t>(std::ranges::count(signs, '-'))};
}

std::string textHunks(std::string_view from, std::string_view to) {
    const std::string signs = editScript(from, to);
    HunkSide before{from};
    HunkSide after{to};
    std::string text;
    for (std::size_t done = 0, first = 0; (first = signs.find_first_not_of(' ', done)) != std::string::npos;) {
        for (; done + contextLines < first; ++done) {
            before.next();
            after.next();
        }
        const std::string_view hunk = std::string_view(signs).substr(done, hunkEnd(signs, first) - done);
        const auto allBut = [&](char sign) {
            return hunk.size() - static_cast<std::size_t>(std::ranges::count(hunk, sign));
        };
        text += fmt::format("@@ -{} +{} @@\n", before.range(allBut('+')), after.range(allBut('-')));
        for (const char sign : hunk) {
            const std::string_view line = sign == '+' ? after.next() : before.next();
            if (sign == ' ') {
                after.next();
            }
            text.append(1, sign).append(line).append(line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
        }
        done += hunk.size();
    }
    return text;
}

} // namespace sandboxd::files
