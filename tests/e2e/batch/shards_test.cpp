#include "tests/e2e/batch/with_batch.hpp"

#include <boost/algorithm/string/replace.hpp>

using namespace sandboxd;
using namespace sandboxd::test;

TEST_CASE_METHOD(WithBatch, "two nodes share a directory, and the batch verifies only against both keys") {
    const Daemon other;
    setJobs(numberedJobs(10));
    Background first(command(daemon, {"--shard", "1/2"}));
    Background second(command(other, {"--shard", "0/2"}));
    CHECK_THAT(first.wait().out, has("Shard 1/2, 5 jobs: 5 ran"));
    CHECK_THAT(second.wait().out, has("Shard 2/2, 5 jobs: 5 ran"));
    CHECK(results().size() == 10);

    const std::string ours = daemon.call("evidence.head").at("publicKey");
    const std::string theirs = other.call("evidence.head").at("publicKey");
    CHECK(verdict({"--key", ours, "--key", theirs}) == "ok");
    CHECK(verdict({"--keys", folder.write("keys", "\xef\xbb\xbf# nodes\r\n" + ours + " # one\r\n\r\n" + theirs)}) ==
          "ok");
    CHECK(verdict({"--key", theirs}) == "other-key 1, other-key 3, other-key 5, other-key 7, other-key 9");
    CHECK_THAT(daemon.ctl({"evidence", "verify", out, "--keys", folder.write("keys", "# none\n")}).err,
               has("holds no key"));
    CHECK_THAT(daemon.ctl({"evidence", "verify", out}).err, has("anyone could have made them"));
}

TEST_CASE_METHOD(WithBatch, "no two processes get the same job, however their shards are counted") {
    setJobs({waitingJob("1"), scriptJob("2", "true")});
    Background first(command(daemon, {"--shard", "1/2"}));
    REQUIRE(runsBecome(1));
    CHECK_THAT(batch({"--shard", "1/2"}).err, has("another process is running shard 1/2"));
    CHECK_THAT(batch({"--shard", "1/3"}).err, has("number of shards other than 3"));
    CHECK_THAT(batch().err, has("number of shards other than 1"));
    CHECK(batch({"--shard", "2/2"}).exitCode == 0);
    daemon.project().write("go", "");
    CHECK(first.wait().exitCode == 0);
    CHECK_THAT(batch().out, has("0 ran"));
    for (const char* shard : {"3/2", "1/0", "1", "-1/2", "a/b", "1/2/3"}) {
        CHECK(batch({"--shard", shard}).exitCode == 2);
    }
}

TEST_CASE_METHOD(WithBatch, "the tasks of a Slurm array divide the jobs, wherever their numbers begin") {
    setJobs(numberedJobs(3));
    const auto task = [&](int id, int least, int most, int step, const Lines& options = {}) {
        Command made = command(daemon, options);
        for (const auto& [name, value] :
             {std::pair("ID", id), {"MIN", least}, {"MAX", most}, {"STEP", step}, {"COUNT", 3}}) {
            made.environment[std::string("SLURM_ARRAY_TASK_") + name] = std::to_string(value);
        }
        return run(made);
    };
    for (const auto& [least, step] : {std::pair(0, 1), {1, 1}, {10, 3}}) {
        remove_all(out);
        for (int id = least; id <= least + (2 * step); id += step) {
            CHECK_THAT(task(id, least, least + (2 * step), step).out, has("1 job: 1 ran"));
        }
        CHECK(verdict() == "ok");
    }
    CHECK_THAT(task(2, 1, 3, 1).out, has("Shard 2/3"));
    CHECK_THAT(task(1, 1, 7, 1).err, has("not evenly spaced"));
    CHECK_THAT(task(1, 1, 7, 1, {"--shard", "1/1"}).out, has("3 jobs"));
}

TEST_CASE_METHOD(WithBatch, "verify names each job that is missing, doubled or altered") {
    setJobs(numberedJobs(3));
    REQUIRE(batch({"-j", "1"}).exitCode == 0);
    const HostPath sound = folder / "sound";
    rename(out, sound);
    const auto restore = [&] {
        remove_all(out);
        copy(sound, out, std::filesystem::copy_options::recursive);
    };
    const auto edit = [&](const std::string& file, const std::function<void(Lines&)>& change) {
        Lines lines = linesOf(out / file);
        change(lines);
        writeLines("out/" + file, lines);
    };
    const auto after = [&](const std::string& file, const std::function<void(Lines&)>& change) {
        restore();
        edit(file, change);
        return verdict();
    };
    const auto replace = [](const char* from, const char* to) {
        return [=](Lines& lines) { boost::replace_first(lines.at(1), from, to); };
    };
    const auto dropLast = [](Lines& lines) { lines.pop_back(); };
    const auto repeatFirst = [](Lines& lines) { lines.push_back(Lines(lines).front()); };

    CHECK(after("results.jsonl", [](Lines& lines) { std::ranges::reverse(lines); }) == "ok");
    for (const char* file : {"results.jsonl", "records.jsonl"}) {
        INFO(file);
        CHECK(after(file, dropLast) == "missing 3");
        CHECK(after(file, repeatFirst) == "doubled 1");
        CHECK(after(file, replace("\"exitCode\":0", "\"exitCode\":1")) == "altered 2");
        CHECK(after(file, replace("\"stdout\":\"2", "\"stdout\":\"7")) == "altered 2");
        CHECK(after(file, replace("\"stderr\":\"", "\"stderr\":\"x")) == "altered 2");
        CHECK(after(file, replace("\"runId\":\"", "\"runId\":\"0")) == "altered 2");
        CHECK(after(file, replace("{", "")) == "altered -, missing 2");
    }
    CHECK(after("results.jsonl", replace("artifacts/2", "artifacts/1")) == "altered 2");
    CHECK(after("results.jsonl", replace("\"id\":\"2", "\"id\":\"9")) == "altered 9, missing 2");
    CHECK(after("results.jsonl", [](Lines& lines) {
              boost::replace_first(lines[0], "\"id\":\"1", "\"id\":\"2");
              boost::replace_first(lines[1], "\"id\":\"2", "\"id\":\"1");
          }) == "altered 1, altered 2");
    CHECK(after("batch.jsonl", replace("echo", "true")) == "altered -, altered 1");
    CHECK(after("artifacts/2/n", repeatFirst) == "altered 2");
    CHECK(after("artifacts/2/added", [](Lines&) {}) == "altered 2");
    restore();
    remove_all(out / "artifacts/2");
    CHECK(verdict() == "altered 2");

    // A job that is taken out of every file is still in the list that the others' records sign.
    restore();
    for (const char* file : {"results.jsonl", "records.jsonl", "batch.jsonl"}) {
        edit(file, dropLast);
    }
    CHECK(verdict() == "altered -");

    // A sound result of the same job, from another run of the batch.
    remove_all(out);
    REQUIRE(batch({"-j", "1"}).exitCode == 0);
    for (const char* file : {"results.jsonl", "records.jsonl"}) {
        edit(file, [&](Lines& lines) { lines.back() = linesOf(sound / file).back(); });
    }
    CHECK(verdict() == "altered 3");
}
