#include "common/evidence/network_totals.hpp"
#include "tests/support/catch.hpp"

#include <algorithm>

namespace sandboxd::test {

TEST_CASE("totals are bounded for each verdict, go on counting what they have, and lose no attempt") {
    evidence::Record record;
    const auto countOf = [&](const std::string& target, bool allowed) {
        const auto found = std::ranges::find_if(record.networkTotals.value(), [&](const evidence::NetworkTotal& total) {
            return total.target == target && total.allowed == allowed;
        });
        return found == record.networkTotals->end() ? 0 : found->count;
    };
    for (int number = 1; number <= 2500; ++number) {
        addToTotals(record, {.target = "ports.test:" + std::to_string(number), .allowed = true, .bytesSent = 2});
    }
    for (int number = 1; number <= 3500; ++number) {
        addToTotals(record, {.target = std::to_string(number) + ".test:1"});
    }
    addToTotals(record, {.target = "1.test:1"});
    addToTotals(record, {.target = "late.test:443", .allowed = true});
    CHECK(countOf("ports.test:*", true) == 500);
    CHECK(countOf("late.test:*", true) == 1);
    CHECK(countOf("1.test:1", false) == 2);
    CHECK(countOf(evidence::otherTargets, false) == 500);
    CHECK(record.networkTotals->size() == 2002 + 3001);
    CHECK(record.omitted.networkTotals == 501 + 1500);
}

} // namespace sandboxd::test
