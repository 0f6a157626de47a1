#include "common/evidence/export_file.hpp"

#include "common/evidence/entry_reader.hpp"
#include "common/evidence/parallel_checks.hpp"
#include "common/json/json.hpp"
#include "common/sys/error.hpp"

#include <fmt/format.h>
#include <utility>

namespace sandboxd::evidence {
namespace {

struct ExportLine {
    std::string text;
    std::uint64_t number = 0;
};

ChainEntry examineExportLine(ExportLine line) {
    ChainEntry entry = examineEntry(CanonicalText(std::move(line.text)));
    entry.line = line.number;
    return entry;
}

/// A slip in which file was given, or in how it was saved, must not be called tampering.
void refuseOtherFiles(std::string_view name, std::string_view firstEntry) {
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
    EntryReader reader(fd, std::string(name), maxExportEntryBytes);
    ParallelChecks<ExportLine, ChainEntry> checks(examineExportLine,
                                                  [&](const ChainEntry& entry) { verifier.add(entry); });
    std::uint64_t entries = 0;
    for (auto entry = reader.next(); entry && !verifier.settled(); entry = reader.next()) {
        if (++entries == 1) {
            refuseOtherFiles(name, *entry);
        }
        const std::size_t bytes = entry->size();
        checks.add({std::move(*entry), reader.line()}, bytes);
        if (progress) {
            progress(entries);
        }
    }
    checks.finish();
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
    const ChainEntry record = examineEntry(CanonicalText(std::string(text)));
    if (!record.runId) {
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
