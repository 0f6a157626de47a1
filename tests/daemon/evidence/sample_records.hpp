#pragma once

#include "common/evidence/export_file.hpp"
#include "common/evidence/record_json.hpp"
#include "common/sys/file.hpp"
#include "daemon/evidence/ledger_audit.hpp"

#include <fmt/format.h>

namespace sandboxd::test {

/// Run N is "run-000N", asked for N seconds after 2031-05-17T09:30:00Z.
inline evidence::Record sampleRecord(int number) {
    evidence::Record record{.runId = fmt::format("run-{:04}", number),
                            .timestamp = fmt::format("2031-05-17T09:{:02}:{:02}.000Z", 30 + (number / 60), number % 60),
                            .status = evidence::Status::Completed,
                            .verdict = evidence::Verdict::Contained};
    record.policy.id = "default";
    record.workload.command = {"echo", "hello"};
    record.limits.requested = {.memoryMb = 64, .cpu = number % 2 == 0 ? 2.0 : 0.35};
    record.result = {.exitCode = 0, .stdout_ = "caf\u00e9 \U0001F600 \x1b[2J\x7f\b\f\t\"\\/\n"};
    return record;
}

/// Notes that a run is about to start, as the daemon does. Throws if the ledger refuses.
inline void beginRun(evidence::Ledger& ledger, const evidence::Record& record) {
    const auto write = std::make_shared<evidence::LedgerWrite>();
    write->kind = evidence::LedgerWrite::Kind::Begin;
    write->record = record;
    ledger.submit(write);
    ledger.commit();
    if (write->failure) {
        std::rethrow_exception(write->failure);
    }
}

inline void appendSamples(evidence::Ledger& ledger, int first, int last) {
    for (int number = first; number <= last; ++number) {
        evidence::Record record = sampleRecord(number);
        beginRun(ledger, record);
        ledger.append(record);
    }
}

inline void pruneAll(evidence::Ledger& ledger, const evidence::Retention& request) {
    while (ledger.pruneSome(request) > 0) {
    }
}

inline evidence::ChainReport audit(const evidence::Ledger& ledger, const evidence::TrustAnchors& anchors = {}) {
    evidence::LedgerAudit checks(anchors);
    evidence::LedgerPage page;
    do {
        page = ledger.page(page.next);
        checks.add(page);
    } while (page.next);
    return checks.finish();
}

} // namespace sandboxd::test
