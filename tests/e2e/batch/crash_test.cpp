#include "tests/e2e/batch/with_batch.hpp"

#include <csignal>
#include <random>
#include <thread>

using namespace sandboxd;
using namespace sandboxd::test;

TEST_CASE_METHOD(WithBatch, "a batch whose client or daemon is killed at random points ends with one result a job") {
    constexpr int jobs = 60;
    Lines lines = numberedJobs(jobs);
    lines.push_back(waitingJob("last")); // so that there is always something to kill
    setJobs(lines);
    std::mt19937 random(20);
    std::set<std::string> seen;
    for (int round = 0; round < 12; ++round) {
        Background client(command(daemon, {"-j", "3"}));
        // Some kills come at the start, and the others after more and more records.
        const std::uint64_t records = daemon.call("daemon.status")["ledger"]["records"];
        const std::uint64_t more = round % 4 == 0 ? 0 : random() % 10;
        REQUIRE(eventually([&] {
            return daemon.call("daemon.status")["ledger"]["records"] >= records + more ||
                   linesOf(out / "results.jsonl").size() >= jobs;
        }));
        std::this_thread::sleep_for(std::chrono::microseconds(random() % 40'000));
        const int victim = round % 3;
        if (victim != 0) {
            daemon.kill();
        }
        if (victim != 1) {
            client.signal(SIGKILL);
        }
        CHECK(client.wait().exitCode != 0);
        if (victim != 0) {
            daemon.start();
        }
        for (const std::string& line : linesOf(out / "results.jsonl")) {
            if (Json::accept(line)) {
                seen.insert(line);
            }
        }
    }
    daemon.project().write("go", "");
    REQUIRE(batch().exitCode == 0);
    auto result = results();
    CHECK(result.size() == jobs + 1);
    for (int number = 1; number <= jobs; ++number) {
        CHECK(result[std::to_string(number)]["stdout"] == fmt::format("{}\n", number));
    }
    for (const std::string& line : seen) { // what had a result did not run again
        CHECK(result.at(parseJson(line).at("id")) == parseJson(line));
    }
    CHECK(verdict() == "ok");
    CHECK(daemon.ctl({"evidence", "verify"}).exitCode == 0);
}

TEST_CASE_METHOD(WithBatch, "a write that stopped at any byte loses only the jobs that it was for") {
    setJobs(numberedJobs(3));
    REQUIRE(batch({"-j", "1"}).exitCode == 0);
    std::mt19937 random(21);
    for (int round = 0; round < 6; ++round) {
        const std::string kept = linesOf(out / "results.jsonl").front();
        const auto shorten = [&](const char* name, std::uint64_t least) {
            const std::size_t last = linesOf(out / name).back().size();
            resize_file(out / name, file_size(out / name) - (least + (random() % (last - least))));
        };
        if (round % 2 == 0) {
            shorten("results.jsonl", 2);
        } else { // records are written first, so this one has no result yet
            resize_file(out / "results.jsonl",
                        file_size(out / "results.jsonl") - linesOf(out / "results.jsonl").back().size() - 1);
            shorten("records.jsonl", 2);
        }
        folder.write("out/artifacts/3/stale", "");
        CHECK_THAT(verdict(), has("missing 3"));
        CHECK_THAT(batch().out, has("1 ran"));
        CHECK(linesOf(out / "results.jsonl").front() == kept);
        CHECK(verdict() == "ok");
    }
    resize_file(out / "results.jsonl", file_size(out / "results.jsonl") - 1);
    CHECK_THAT(batch().out, has("0 ran"));
}

TEST_CASE_METHOD(WithBatch, "a job that is interrupted or killed has no result, and runs the next time") {
    setJobs({scriptJob("quick", "true"), waitingJob("waits")});
    {
        Background client(command(daemon));
        REQUIRE(eventually([&] { return linesOf(out / "results.jsonl").size() == 1; }));
        REQUIRE(runsBecome(1));
        client.signal(SIGTERM);
        CHECK(client.wait().exitCode == 128 + SIGTERM);
        REQUIRE(runsBecome(0));
    }
    Background client(command(daemon));
    REQUIRE(runsBecome(1));
    daemon.call("run.kill", {{"id", daemon.call("daemon.status")["runs"][0]["runId"]}});
    const Outcome killed = client.wait();
    CHECK(killed.exitCode == 1);
    CHECK_THAT(killed.err, has("job \"waits\" has no result: killed on request"));
    daemon.project().write("go", "");
    CHECK(batch().exitCode == 0);
    CHECK(results().at("waits").at("exitCode") == 0);
    CHECK(std::distance(std::filesystem::directory_iterator(out), {}) == 5); // no staging directory is left
}
