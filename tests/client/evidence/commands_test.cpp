#include "tests/daemon/evidence/sample_records.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"
#include "tests/support/rpc_client.hpp"

#include <boost/algorithm/string/replace.hpp>

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

struct Said {
    int exitCode = 0;
    /// stdout and stderr together.
    std::string text;
    /// Without the progress that a slow check shows.
    std::string out;
};

/// The real programs, over a ledger that a test fills with what it likes while the daemon is stopped.
struct ServedLedger {
    ServedLedger() {
        daemon.stop();
        ledger.emplace(daemon.stateDirectory(), std::nullopt);
    }

    void serve() {
        ledger.reset();
        daemon.start();
    }

    [[nodiscard]] Said evidence(std::vector<std::string> words) const {
        words.insert(words.begin(), "evidence");
        const Outcome outcome = daemon.ctl(words);
        return {.exitCode = outcome.exitCode, .text = outcome.out + outcome.err, .out = outcome.out};
    }

    [[nodiscard]] std::size_t listed(std::vector<std::string> words) const {
        words.insert(words.begin(), {"list", "--json"});
        return parseJson(evidence(words).text).at("records").size();
    }

    Daemon daemon;
    const TempDir& folder = daemon.project();
    std::optional<evidence::Ledger> ledger;
};

} // namespace

TEST_CASE_METHOD(ServedLedger, "an export of many pages verifies with no daemon, before and after pruning") {
    appendSamples(*ledger, 1, 520);
    const std::string key = ledger->publicKey();
    serve();
    folder.write("head.json", evidence({"head"}).text);
    CHECK(listed({}) == 20);
    CHECK(listed({"--all"}) == 520);
    CHECK(listed({"--policy", "default", "--status", "completed", "--until", "2031-05-17 09:30:04"}) == 3);
    CHECK(listed({"--service", "web"}) == 0);
    CHECK_THAT(evidence({"list", "--since", "monday"}).text, has("is not a time"));
    CHECK(evidence({"prune"}).exitCode == 2);
    CHECK(evidence({"prune", "--keep", "400"}).text == "Removed 120 records, and kept 400.\n");
    CHECK_THAT(evidence({"verify", "--head", "head.json"}).text, has("ok: 400 records after 120 pruned"));
    CHECK(evidence({"verify", "--key", std::string(64, '1')}).exitCode == 1);
    const std::string exported = evidence({"export"}).text;
    daemon.stop();
    folder.write("whole", exported);
    const Said whole = evidence({"verify", "whole", "--head", "head.json", "--key", key, "--json"});
    CHECK(whole.exitCode == 0);
    CHECK(parseJson(whole.out).at("records").get<int>() == 400);

    folder.write("changed", boost::replace_nth_copy(exported, "hello", 2, "jello"));
    const Said changed = evidence({"verify", "changed"});
    CHECK(changed.exitCode == 1);
    CHECK_THAT(changed.text, has("line 4: record 123 (run run-0123) was changed"));
}

TEST_CASE_METHOD(ServedLedger, "a workload's text cannot drive the terminal, nor pose as part of the record") {
    const std::string hostile = "\x1b]0;x\a\xc2\x9b\xe2\x80\xae\xff\r\nverdict  forged";
    evidence::Record record = sampleRecord(1);
    record.workload.command = record.notices = record.unsupported = {hostile};
    record.result.stdout_ = record.result.stderr_ = record.result.reason = hostile;
    record.violations = {{.target = hostile}};
    record.networkEvents = {{.target = hostile}};
    record.artifacts = {{.path = hostile}};
    ledger->append(record);
    serve();
    for (const auto& words : std::vector<std::vector<std::string>>{
             {"list"}, {"list", "--json"}, {"show"}, {"show", "--json"}, {"export"}}) {
        const Said said = evidence(words);
        INFO(said.text);
        CHECK(said.exitCode == 0);
        CHECK_THAT(said.text, has("]0;x"));
        CHECK(said.text.find_first_of("\x1b\a\r\x9b\xae\xff") == std::string::npos);
        CHECK_THAT(said.text, !has("\nverdict  forged"));
    }
}

TEST_CASE_METHOD(ServedLedger, "a client that only sends and reads lines gets progress and a report") {
    appendSamples(*ledger, 1, 2);
    serve();
    RpcClient client(daemon.socket());
    client.request(1, "evidence.verify", {{"progress", true}});
    client.halfClose();
    const std::string answer = readAll(client.socket(), "the socket");
    CHECK_THAT(answer, has(R"({"checked":2,"total":2})"));
    CHECK_THAT(answer, has(R"("ok":true)"));
}
