#include "common/evidence/export_file.hpp"

#include "common/json/json.hpp"
#include "common/sys/error.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <unistd.h>
#include <utility>

namespace sandboxd::evidence {
namespace {

/// Splits a file into JSON texts: a line each, or all from a line "{" to a line "}".
class EntryReader {
public:
    EntryReader(int fd, std::string_view name) : fd_(fd), name_(name) {}

    std::optional<std::string> next() {
        std::string entry;
        while (entry.empty()) {
            if (!appendLine(entry)) {
                return std::nullopt;
            }
            if (entry.starts_with("\xef\xbb\xbf")) {
                entry.erase(0, 3);
            }
        }
        entryLine_ = lines_;
        if (entry == "{") {
            while (!entry.ends_with("\n}") && appendLine(entry += '\n')) {
            }
        }
        return entry;
    }

    [[nodiscard]] std::uint64_t entryLine() const { return entryLine_; }

private:
    /// Leaves out the white space at the line's end. False at the end of the file.
    bool appendLine(std::string& entry) {
        if (unread_.empty() && !refill()) {
            return false;
        }
        if (std::exchange(afterReturn_, false) && unread_.starts_with('\n')) {
            unread_.remove_prefix(1);
            return appendLine(entry);
        }
        ++lines_;
        for (bool ended = false; !ended;) {
            const auto* const lineEnd = std::ranges::find_if(unread_, [](char c) { return c == '\n' || c == '\r'; });
            entry.append(unread_.begin(), lineEnd);
            if (entry.size() > maxExportEntryBytes) {
                throw Error(fmt::format("{}:{}: a record is larger than the limit of {}", name_, lines_,
                                        humanBytes(maxExportEntryBytes)));
            }
            if (lineEnd == unread_.end()) {
                ended = !refill();
            } else {
                ended = true;
                afterReturn_ = *lineEnd == '\r';
                unread_ = {lineEnd + 1, unread_.end()};
            }
        }
        entry.erase(entry.find_last_not_of(" \t\r\n") + 1);
        return true;
    }

    bool refill() {
        const ssize_t count = checked(TEMP_FAILURE_RETRY(::read(fd_, block_.data(), block_.size())), "read", name_);
        unread_ = std::string_view(block_).substr(0, static_cast<std::size_t>(count));
        return count > 0;
    }

    int fd_;
    std::string_view name_;
    std::string block_ = std::string(std::size_t{64} << 10, '\0');
    std::string_view unread_;
    /// So that CRLF ends one line, even when a block ends between the two.
    bool afterReturn_ = false;
    std::uint64_t lines_ = 0;
    std::uint64_t entryLine_ = 0;
};

/// A slip in which file was given, or in how it was saved, must not be called tampering.
void refuseOtherFiles(std::string_view name, std::string_view firstEntry) {
    if (firstEntry.starts_with("\xff\xfe") || firstEntry.starts_with("\xfe\xff")) {
        throw Error(fmt::format("{} is UTF-16", name), "convert it with: iconv -f utf-16 -t utf-8");
    }
    if (claimsToBe(CheckpointType::Head, parseSealed(firstEntry))) {
        throw Error(fmt::format("{} is a head, not an export", name), "give it with --head");
    }
    if (firstEntry.find("evidenceSha256") == std::string_view::npos &&
        firstEntry.find("signature") == std::string_view::npos) {
        throw Error(fmt::format("{} does not begin with a signed record", name),
                    "give what `sandboxctl evidence export` wrote");
    }
}

} // namespace

ChainReport verifyExport(int fd, std::string_view name, const TrustAnchors& anchors,
                         const std::function<void(std::uint64_t)>& progress) {
    ChainVerifier verifier(anchors);
    EntryReader reader(fd, name);
    std::uint64_t entries = 0;
    for (auto entry = reader.next(); entry && !verifier.settled(); entry = reader.next()) {
        if (++entries == 1) {
            refuseOtherFiles(name, *entry);
        }
        verifier.add(parseSealed(*entry), reader.entryLine());
        if (progress) {
            progress(entries);
        }
    }
    if (entries == 0 && !anchors.head) {
        throw Error(fmt::format("{} holds no records", name), "write them with: sandboxctl evidence export");
    }
    ChainReport report = verifier.finish();
    if (entries == 1 && report.fault && report.fault->kind == FaultKind::Dropped) {
        report.notices = {"to check a record that was kept by itself, add --record"};
    }
    return report;
}

ChainReport verifyRecord(std::string_view text, const std::optional<std::string>& key) {
    const Json record = parseSealed(text);
    if (!record.is_object() || !record.contains("runId")) {
        throw Error("the file is not one record in JSON", "for an export, leave out --record");
    }
    ChainVerifier verifier({.key = key});
    verifier.startAt(record);
    verifier.add(record);
    ChainReport report = verifier.finish();
    if (report.ok) {
        report.notices.back() = "a record by itself says nothing of the others"; // in place of the advice on a head
    }
    return report;
}

} // namespace sandboxd::evidence
