#include "common/sys/installation.hpp"
#include "common/sys/process.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/api/evidence_methods.hpp"
#include "daemon/loop/run_loop.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/rpc/dispatcher.hpp"
#include "daemon/rpc/server.hpp"
#include "tests/daemon/evidence/sample_records.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

#include <boost/algorithm/string/replace.hpp>

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

struct Said {
    int exitCode = 0;
    /// stdout and stderr together.
    std::string text;
};

/// The real sandboxctl, and the daemon's methods over a ledger that a test fills with what it likes.
struct ServedLedger {
    void whileServing(const std::function<void()>& client) {
        runLoop([&](Loop& loop) -> Task<> {
            Workers ledgerThread(1);
            Workers clientThread(1);
            Dispatcher dispatcher;
            bindEvidenceMethods(dispatcher, ledger, ledgerThread);
            Server server(loop, listenUnix(folder / "socket"), dispatcher);
            co_await withCleanup(clientThread.run(client), server.stop());
        });
    }

    [[nodiscard]] Said evidence(std::vector<std::string> words) const {
        words.insert(words.begin(), {installation::program("sandboxctl"), "--socket", folder / "socket", "evidence"});
        Pipe output = makePipe();
        Process client({.command = words,
                        .descriptors = {-1, output.write.get(), output.write.get()},
                        .directory = folder.path()});
        output.write.reset();
        std::string text = readAll(output.read.get(), "the output", 16 << 20);
        return {.exitCode = client.wait(), .text = std::move(text)};
    }

    [[nodiscard]] std::size_t listed(std::vector<std::string> words) const {
        words.insert(words.begin(), {"list", "--json"});
        return parseJson(evidence(words).text).at("records").size();
    }

    TempDir folder;
    evidence::Ledger ledger{folder / "state", std::nullopt};
};

} // namespace

TEST_CASE_METHOD(ServedLedger, "an export of many pages verifies with no daemon, before and after pruning") {
    appendSamples(ledger, 1, 520);
    std::string exported;
    whileServing([&] {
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
        exported = evidence({"export"}).text;
    });
    folder.write("whole", exported);
    const Said whole = evidence({"verify", "whole", "--head", "head.json", "--key", ledger.publicKey(), "--json"});
    CHECK(whole.exitCode == 0);
    CHECK(parseJson(whole.text).at("records").get<int>() == 400);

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
    ledger.append(record);
    whileServing([&] {
        for (const auto& words : std::vector<std::vector<std::string>>{
                 {"list"}, {"list", "--json"}, {"show"}, {"show", "--json"}, {"export"}}) {
            const Said said = evidence(words);
            INFO(said.text);
            CHECK(said.exitCode == 0);
            CHECK_THAT(said.text, has("]0;x"));
            CHECK(said.text.find_first_of("\x1b\a\r\x9b\xae\xff") == std::string::npos);
            CHECK_THAT(said.text, !has("\nverdict  forged"));
        }
    });
}

TEST_CASE_METHOD(ServedLedger, "a client that only sends and reads lines gets progress and a report") {
    appendSamples(ledger, 1, 2);
    whileServing([&] {
        const Fd socket = connectUnix(folder / "socket");
        writeAll(socket.get(),
                 R"({"jsonrpc":"2.0","id":1,"method":"evidence.verify","params":{"progress":true}})"
                 "\n",
                 "the socket");
        ::shutdown(socket.get(), SHUT_WR);
        const std::string answer = readAll(socket.get(), "the socket");
        CHECK_THAT(answer, has(R"({"checked":2,"total":2})"));
        CHECK_THAT(answer, has(R"("ok":true)"));
    });
}
