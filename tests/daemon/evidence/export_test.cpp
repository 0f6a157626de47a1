#include "daemon/evidence/ledger_format.hpp"
#include "tests/daemon/evidence/sample_records.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <cstdlib>
#include <fmt/ranges.h>

using namespace sandboxd;
using namespace sandboxd::evidence;
using namespace sandboxd::test;

namespace {

using Lines = std::vector<std::string>;

Lines exportedLines(const Ledger& ledger) {
    const LedgerPage page = ledger.page(std::nullopt);
    Lines lines;
    if (page.marker) {
        lines.push_back(*page.marker);
    }
    for (const StoredRecord& record : page.records) {
        lines.push_back(record.line);
    }
    return lines;
}

/// "ok 4", or the fault: "moved 2".
std::string outcomeOf(const Lines& lines, const TrustAnchors& anchors = {}) {
    const Fd file = memoryFile(fmt::to_string(fmt::join(lines, "\n")));
    const ChainReport report = verifyExport(file.get(), "the file", anchors);
    REQUIRE(report.ok != report.fault.has_value());
    return report.fault ? fmt::format("{} {}", nameOf(report.fault->kind), report.fault->sequence)
                        : fmt::format("ok {}", report.records);
}

struct FourRecords {
    FourRecords() {
        appendSamples(ledger, 1, 4);
        line = exportedLines(ledger);
        head = {.head = dumpJson(ledger.head())};
    }

    TempDir state;
    Ledger ledger{state.path(), std::nullopt};
    Lines line;
    TrustAnchors head;
};

int runShell(const TempDir& directory, const std::string& script) {
    directory.write("script", script);
    return std::system(fmt::format("cd '{}' && sh script >output 2>&1", directory.path().native()).c_str());
}

} // namespace

TEST_CASE_METHOD(FourRecords, "any one changed byte is caught, and its record named") {
    REQUIRE(outcomeOf(line, head) == "ok 4");
    for (std::size_t at = 0; at < line[1].size(); ++at) {
        Lines changed{line[0], line[1]};
        changed[1][at] = static_cast<char>(changed[1][at] ^ 1);
        INFO(changed[1]);
        REQUIRE(outcomeOf(changed) == "changed 2");
    }
}

TEST_CASE_METHOD(FourRecords, "dropped, moved and repeated records are told apart") {
    CHECK(outcomeOf({line[0], line[2], line[3]}) == "dropped 2");
    CHECK(outcomeOf({line[1], line[2], line[3]}) == "dropped 1");
    CHECK(outcomeOf({line[0], line[2], line[1], line[3]}) == "moved 2");
    CHECK(outcomeOf({line[3], line[1], line[2], line[0]}) == "moved 1");
    CHECK(outcomeOf({line[0], line[1], line[1], line[2]}) == "repeated 2");
    CHECK(outcomeOf({line[0], line[1].substr(0, 300)}) == "changed 2");
}

TEST_CASE_METHOD(FourRecords, "a cut-off end shows only against the head") {
    CHECK(outcomeOf({line[0], line[1]}) == "ok 2");
    CHECK(outcomeOf({line[0], line[1]}, head) == "cut-off 3");
    CHECK(outcomeOf({}, head) == "cut-off 1");
    appendSamples(ledger, 5, 5);
    CHECK(outcomeOf(exportedLines(ledger), head) == "ok 5");
    const std::string lowered = boost::replace_first_copy(head.head.value_or(""), "\"count\":4", "\"count\":2");
    CHECK_THROWS_WITH(outcomeOf(line, {.head = lowered}), has("the head was changed"));
}

TEST_CASE_METHOD(FourRecords, "nothing can be added where the hash does not reach") {
    const auto withChange = [&](const char* from, const char* to) {
        return outcomeOf({line[0], boost::replace_first_copy(line[1], from, to)});
    };
    CHECK(withChange("{", R"({"status":"failed",)") == "changed 2");
    CHECK(withChange(R"("algorithm")", R"("note":"approved","algorithm")") == "changed 2");
    CHECK(outcomeOf({line[0], line[1] + '\0' + "more"}) == "changed 2");
}

TEST_CASE_METHOD(FourRecords, "a chain written anew is caught by the key or, with the same key, by the head") {
    const TempDir forged;
    const bool sameKey = GENERATE(false, true);
    if (sameKey) {
        openLedgerDatabase(LedgerFiles(forged.path()));
        replaceFile(forged / "ledger.key", readFile(state / "ledger.key"));
    }
    Ledger other(forged.path(), std::nullopt);
    appendSamples(other, 11, 14);
    const Lines forgery = exportedLines(other);
    CHECK(outcomeOf(forgery) == "ok 4");
    CHECK(outcomeOf(forgery, {.key = ledger.publicKey()}) == (sameKey ? "ok 4" : "other-key 1"));
    CHECK(outcomeOf(forgery, head) == (sameKey ? "other-chain 4" : "other-key 1"));
    CHECK(outcomeOf({line[0], forgery[1]}) == (sameKey ? "other-chain 2" : "other-key 2"));
}

TEST_CASE_METHOD(FourRecords, "only a signed marker excuses missing records") {
    pruneAll(ledger, {.keep = 2});
    const std::string marker = exportedLines(ledger).at(0);
    CHECK(outcomeOf({marker, line[2], line[3]}, head) == "ok 2");
    CHECK(outcomeOf({marker, line[3]}) == "dropped 3");
    CHECK(outcomeOf({line[2], marker, line[3]}) == "moved 0");
    CHECK(outcomeOf({boost::replace_first_copy(marker, "\"count\":2", "\"count\":3"), line[3]}) == "changed 0");
    CHECK_THROWS_WITH(outcomeOf({head.head.value_or("")}), has("is a head"));
    CHECK_THROWS_WITH(outcomeOf(line, {.head = marker}), has("not a head"));
}

TEST_CASE_METHOD(FourRecords, "an export and a head read the same however they were saved") {
    const std::string bom = "\xef\xbb\xbf";
    const auto indented = [](const std::string& text) {
        return boost::replace_all_copy(dumpJson(parseJson(text), 2), "\n", "\r\n");
    };
    const TrustAnchors saved{.key = " " + boost::replace_all_copy(ledger.publicKey(), "a", "A") + "\r\n",
                             .head = bom + indented(head.head.value_or("")) + "\r\n\r\n"};
    CHECK(outcomeOf({bom, line[0] + "\r", "\r", " \t", indented(line[1]), bom + line[2], line[3], "", ""}, saved) ==
          "ok 4");
    CHECK(outcomeOf({fmt::to_string(fmt::join(line, "\r"))}, saved) == "ok 4");
    const Fd damaged = memoryFile(line[0] + "\r\n\r" + line[1] + "\rdamage\r\n");
    CHECK(verifyExport(damaged.get(), "the file", saved).fault.value().line == 4U);
    CHECK_THROWS_WITH(outcomeOf({"", ""}), has("holds no records"));
    CHECK_THROWS_WITH(outcomeOf({"id: policy"}), has("does not begin with a signed record"));
    CHECK_THROWS_WITH(outcomeOf({"\xff\xfe{"}), has("UTF-16"));
    CHECK_THROWS_WITH(outcomeOf(line, {.key = "abc"}), has("64 hexadecimal digits"));
}

TEST_CASE_METHOD(FourRecords, "a record that was kept by itself can be checked") {
    const std::string kept = dumpJson(recordToJson(ledger.find("run-0003")), 2);
    CHECK(verifyRecord(kept, ledger.publicKey()).ok);
    CHECK(!verifyRecord(kept, std::string(64, '1')).ok);
    CHECK(!verifyRecord(boost::replace_first_copy(kept, "hello", "jello"), std::nullopt).ok);
}

TEST_CASE_METHOD(FourRecords, "the commands in the docs check a signature with openssl") {
    const TempDir work;
    SKIP_UNLESS(runShell(work, "command -v jq && command -v openssl") == 0, "jq or openssl is not installed");
    const std::string docs = readFile(sourceRoot() / "docs/evidence.md");
    const std::size_t start = docs.find("```sh\n") + 6;
    const std::string script = "KEY=" + ledger.publicKey() + "\n" + docs.substr(start, docs.find("```", start) - start);
    pruneAll(ledger, {.keep = 2});
    for (const std::string& document : {line[0], line[1], dumpJson(ledger.head(), 2), exportedLines(ledger).at(0)}) {
        work.write("record.json", document);
        CHECK(runShell(work, script) == 0);
        CHECK_THAT(readFile(work / "output"), has("Signature Verified Successfully"));
    }
    work.write("record.json", boost::replace_first_copy(line[0], "hello", "jello"));
    CHECK(runShell(work, script) != 0);
}
