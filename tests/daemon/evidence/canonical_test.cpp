#include "common/evidence/record_text.hpp"
#include "common/evidence/record_writer.hpp"
#include "tests/daemon/evidence/sample_records.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

#include <array>
#include <random>

using namespace sandboxd;
using namespace sandboxd::evidence;

namespace {

template <std::size_t count>
std::string joinedAtRandom(const std::array<std::string_view, count>& pieces, std::size_t most, std::mt19937& random) {
    std::string text;
    for (std::size_t left = random() % (most + 1); left > 0; --left) {
        text += pieces.at(random() % count);
    }
    return text;
}

} // namespace

TEST_CASE("a record is written as the JSON library writes it, whatever its texts hold") {
    constexpr auto pieces = std::to_array<std::string_view>(
        {"a", " ", "\"", "\\", "/", "\n", "\x01", "\x7f", "\xff", "\xc3", "\u00e9", "\U0001F600", ",", {"\0", 1}});
    std::mt19937 random(1);
    for (int round = 0; round < 200; ++round) {
        Record record = test::sampleRecord(round);
        record.service = "";
        record.violations = {{.allowWith = ""}, {}};
        record.artifacts = {{.bytes = UINT64_MAX}};
        record.limits.effective = {{"b", ""}, {"a", ""}};
        record.receipt = Receipt{.labels = {{"\u00e9", ""}, {"z\n", ""}}, .exitCode = -1};
        record.result.exitCode = round % 2 == 0 ? Nullable<int>() : Nullable<int>(3);
        forEachText(record, [&](std::string& text) { text = joinedAtRandom(pieces, 4, random); });
        REQUIRE(canonicalRecord(record) == canonicalJson(recordToJson(record)));
    }
}

TEST_CASE("a text is taken as canonical only if the JSON library would write it so") {
    constexpr auto pieces = std::to_array<std::string_view>(
        {"{",       "}",       "[",       "]",       ",",      ":",    "\"",       "\\",   " ",
         "0",       "1",       "-",       ".",       "e",      "a",    "!",        "\\/",  "\\u0041",
         "\\u000a", "\\u00e9", "\\u00E9", "\\ud83d", "\u00e9", "\x7f", "\"a\":0,", "null", "99999999999999999999",
         {"\0", 1}});
    const std::string sound = R"({"":[],"a":{"\n":-1,"b":0.5,"b!":[{"c":1},"\ud83d\ude00"],"\u00e9":true},"d":10})";
    REQUIRE(canonicalJson(parseJson(sound)) == sound);
    std::mt19937 random(2);
    int stillJson = 0;
    for (int round = 0; round < 5000; ++round) {
        std::string text = sound;
        const std::string added = joinedAtRandom(pieces, 2, random);
        const std::size_t at = random() % (text.size() + 1);
        text.replace(at, random() % 3, added);
        INFO(text);
        const Json expected = parseSealed(text);
        const CanonicalText read(text);
        REQUIRE(read.text() == canonicalJson(expected));
        const Json::json_pointer inner("/a/b");
        REQUIRE(read["a"]["b"].text() == (expected.contains(inner) ? canonicalJson(expected[inner]) : ""));
        stillJson += expected.is_null() ? 0 : 1;
    }
    CHECK(stillJson > 300);
    CHECK(CanonicalText(R"({"a":1,"a":1})").text() == "null");
    CHECK(CanonicalText(std::string(5000, '[') + std::string(5000, ']')).text() == "null");
}

TEST_CASE("a fault is named by its line in an export that several threads check") {
    const test::TempDir state;
    Ledger ledger(state.path(), std::nullopt);
    std::string lines;
    for (int number = 1; number <= 60; ++number) {
        Record record = test::sampleRecord(number);
        record.result.stdout_ = std::string(100'000, 'x');
        ledger.append(record);
        record.result.exitCode = number == 37 || number == 50 ? 1 : 0;
        lines += canonicalRecord(record) + '\n';
    }
    CHECK(test::audit(ledger).records == 60);
    const ChainReport report = verifyExport(memoryFile(lines).get(), "the file", {});
    CHECK(report.records == 36);
    CHECK(report.fault.value().line == 37U);
}
