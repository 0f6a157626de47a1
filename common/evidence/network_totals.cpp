#include "common/evidence/network_totals.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

namespace sandboxd::evidence {
namespace {

std::pair<bool, std::string_view> orderOfTotal(const NetworkTotal& total) {
    return {!total.allowed, total.target};
}

/// Null if there is none, and its verdict has `limit` totals already.
NetworkTotal* totalWithin(std::size_t limit, std::vector<NetworkTotal>& totals, bool allowed, std::string_view target) {
    const std::pair order(!allowed, target);
    const auto place = std::ranges::lower_bound(totals, order, {}, orderOfTotal);
    if (place != totals.end() && orderOfTotal(*place) == order) {
        return &*place;
    }
    const auto refused = std::ranges::partition_point(totals, &NetworkTotal::allowed);
    const auto count = static_cast<std::size_t>(allowed ? refused - totals.begin() : totals.end() - refused);
    return count < limit ? &*totals.insert(place, {.target = std::string(target), .allowed = allowed}) : nullptr;
}

} // namespace

void addToTotals(Record& record, const NetworkEvent& event) {
    std::vector<NetworkTotal>& totals = record.networkTotals ? *record.networkTotals : record.networkTotals.emplace();
    NetworkTotal* total = totalWithin(maxTotalsByTarget, totals, event.allowed, event.target);
    if (total == nullptr) {
        record.omitted.networkTotals = record.omitted.networkTotals.value_or(0) + 1;
        const std::string host = event.target.substr(0, event.target.rfind(':')) + ":*";
        total = totalWithin(maxTotalsByTarget + maxTotalsByHost, totals, event.allowed, host);
    }
    if (total == nullptr) {
        total = totalWithin(totals.size() + 1, totals, event.allowed, otherTargets);
    }
    ++total->count;
    total->bytesSent += event.bytesSent;
    total->bytesReceived += event.bytesReceived;
    total->reason = event.reason;
}

} // namespace sandboxd::evidence
