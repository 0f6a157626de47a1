#include "daemon/api/evidence_methods.hpp"

#include "common/rpc/evidence_methods.hpp"
#include "common/sys/error.hpp"
#include "daemon/api/convert.hpp"
#include "daemon/evidence/ledger_audit.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/rpc/dispatcher.hpp"

#include <functional>

namespace sandboxd {
namespace {

static_assert(rpc::maxEvidenceListEntries == evidence::maxListedRecords);

class EvidenceHandlers {
public:
    EvidenceHandlers(evidence::Ledger& ledger, Workers& ledgerThread, Workers& reviews)
        : ledger_(ledger), ledgerThread_(ledgerThread), reviews_(reviews) {}

    [[nodiscard]] Task<rpc::EvidenceList> list(rpc::EvidenceListRequest request, Caller& /*caller*/) const {
        auto read = [&] { return ledger_.list(convert<evidence::RecordFilter>(request)); };
        co_return convert<rpc::EvidenceList>(co_await ledgerThread_.run(read));
    }

    [[nodiscard]] Task<Json> show(rpc::Id run, Caller& /*caller*/) const {
        auto find = [&] { return ledger_.findLine(run.id); };
        const std::string line = co_await ledgerThread_.run(find);
        Json record = evidence::parseSealed(line);
        if (!record.is_object()) {
            throw Error("that record is damaged", "see: sandboxctl evidence verify");
        }
        co_return record;
    }

    [[nodiscard]] Task<Json> head(rpc::Nothing /*params*/, Caller& /*caller*/) const {
        auto sign = [&] { return ledger_.head(); };
        Json head = co_await ledgerThread_.run(sign);
        co_await sync();
        co_return head;
    }

    [[nodiscard]] Task<rpc::EvidenceExportPage> exportPage(rpc::EvidenceExportRequest request,
                                                           Caller& /*caller*/) const {
        auto read = [&] { return ledger_.page(convert<std::optional<evidence::SequenceRange>>(request.range)); };
        evidence::LedgerPage page = co_await ledgerThread_.run(read);
        if (!request.range) {
            co_await sync();
        }
        rpc::EvidenceExportPage result{.next = convert<std::optional<rpc::EvidenceRange>>(page.next)};
        if (page.marker) {
            result.lines.push_back(std::move(*page.marker));
        }
        for (evidence::StoredRecord& record : page.records) {
            result.lines.push_back(std::move(record.line));
        }
        co_return result;
    }

    [[nodiscard]] Task<evidence::ChainReport> verify(rpc::EvidenceVerifyRequest request, Caller& caller) const {
        const evidence::TrustAnchors anchors{.key = request.key || request.head ? request.key : ledger_.publicKey(),
                                             .head = request.head};
        evidence::LedgerAudit audit(anchors);
        evidence::LedgerPage page;
        rpc::EvidenceProgress progress;
        auto read = [&] { page = ledger_.page(page.next); };
        auto check = [&] { audit.add(page); };
        auto finish = [&] { return audit.finish(); };
        do {
            co_await ledgerThread_.run(read);
            co_await reviews_.run(check);
            progress.checked += page.records.size();
            progress.total = progress.checked + (page.next ? page.next->through - page.next->after : 0);
            if (request.progress) {
                co_await caller.notify(rpc::evidenceProgress, progress);
            }
        } while (page.next && !audit.settled() && !caller.isGone());
        // Also for a caller that has gone, so that the loop does not wait for the audit's threads.
        evidence::ChainReport report = co_await reviews_.run(finish);
        if (caller.isGone()) {
            throw Error("the check was stopped before its end");
        }
        co_return report;
    }

    [[nodiscard]] Task<rpc::EvidencePruned> prune(rpc::EvidencePruneRequest request, Caller& /*caller*/) const {
        auto count = [&] { return ledger_.info().records; };
        auto remove = [&] { return ledger_.pruneSome(convert<evidence::Retention>(request)); };
        auto shrink = [&] { ledger_.shrink(); };
        // Runs may go on ending, so the work is bounded by what there was at the start.
        const std::uint64_t atStart = co_await ledgerThread_.run(count);
        rpc::EvidencePruned result;
        std::uint64_t batch = 0;
        do {
            batch = co_await ledgerThread_.run(remove);
            result.removed += batch;
        } while (batch > 0 && result.removed < atStart);
        co_await ledgerThread_.run(shrink);
        result.kept = co_await ledgerThread_.run(count);
        co_return result;
    }

private:
    /// What has left the machine must not be lost in a power cut, or the chain would go on from an earlier record.
    [[nodiscard]] Task<> sync() const {
        auto job = [&] { ledger_.sync(); };
        co_await reviews_.run(job);
    }

    evidence::Ledger& ledger_;
    Workers& ledgerThread_;
    Workers& reviews_;
};

} // namespace

void bindEvidenceMethods(Dispatcher& dispatcher, evidence::Ledger& ledger, Workers& ledgerThread, Workers& reviews) {
    const EvidenceHandlers handlers(ledger, ledgerThread, reviews);
    dispatcher.bind(rpc::evidenceList, std::bind_front(&EvidenceHandlers::list, handlers));
    dispatcher.bind(rpc::evidenceShow, std::bind_front(&EvidenceHandlers::show, handlers));
    dispatcher.bind(rpc::evidenceHead, std::bind_front(&EvidenceHandlers::head, handlers));
    dispatcher.bind(rpc::evidenceExport, std::bind_front(&EvidenceHandlers::exportPage, handlers));
    dispatcher.bind(rpc::evidenceVerify, std::bind_front(&EvidenceHandlers::verify, handlers));
    dispatcher.bind(rpc::evidencePrune, std::bind_front(&EvidenceHandlers::prune, handlers));
    dispatcher.announce(rpc::evidenceProgress);
}

} // namespace sandboxd
