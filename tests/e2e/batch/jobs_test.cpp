#include "tests/e2e/batch/with_batch.hpp"

using namespace sandboxd;
using namespace sandboxd::test;

TEST_CASE_METHOD(WithBatch, "each key of a job applies, and the batch exits 0 whatever the jobs exit with") {
    daemon.project().write("inner/note", "from cwd");
    daemon.project().write("inner/data/file", "from a mount");
    daemon.policy("closed", "extends: default\nfilesystem: {writable: []}\nresources: {outputBytes: 1024}\n");
    daemon.policy("variables", "extends: default\nprocess: {allowedEnvironment: [WORD]}\n");
    const Lines jobs{
        scriptJob("fails", "echo out; echo err >&2; exit 3"),
        R"({"id": "bytes", "command": ["cat"], "stdin": {"hex": "ff00"}, "policy": "minimal"})",
        R"({"id": "cwd", "command": ["cat", "note"], "cwd": "inner"})",
        R"({"id": "mount", "command": ["cat", "file"], "cwd": "inner", "mounts": [{"host": "data"}], "workdir": "/workspace/input"})",
        R"({"id": "slow", "command": ["sleep", "600"], "timeoutSeconds": 1})",
        R"({"id": "absent", "command": ["no-such-program"]})",
        R"({"id": "cut", "command": ["seq", "1000"], "policy": "closed"})",
        R"({"id": "variable", "command": ["printenv", "WORD"], "policy": "variables", "environment": ["WORD=plain"]})",
        scriptJob("long", "seq 100000")};
    setJobs(jobs);
    const Outcome outcome = batch({"-j", "3", "--json"});
    REQUIRE(outcome.exitCode == 0);
    const Json summary = parseJson(outcome.out);
    CHECK((summary["jobs"] == 9 && summary["ran"] == 9 && summary["failed"] == 4 && summary["missing"] == 0));

    auto result = results();
    CHECK((result["fails"]["exitCode"] == 3 && result["fails"]["stdout"] == "out\n" &&
           result["fails"]["stderr"] == "err\n"));
    CHECK(result["bytes"]["stdout"].dump() == R"({"hex":"ff00"})");
    CHECK(result["cwd"]["stdout"] == "from cwd");
    CHECK(result["mount"]["stdout"] == "from a mount");
    CHECK(result["slow"]["exitCode"] == 124);
    CHECK(result["absent"]["exitCode"] == 127);
    CHECK(result["cut"]["exitCode"] == 123);
    CHECK(result["variable"]["stdout"] == "plain\n");
    CHECK(result["long"]["stdout"].get<std::string>().ends_with("\n100000\n"));
    CHECK(daemon.call("evidence.show", {{"id", result["cwd"]["runId"]}})["receipt"]["labels"]["job"] == "cwd");
    CHECK(verdict() == "ok");

    const std::string validate = R"(
import json, sys, jsonschema
schema = json.load(open(sys.argv[1]))
jobs = [json.loads(line) for line in open(sys.argv[2])]
assert {key for job in jobs for key in job} == set(schema["properties"])
for job in jobs:
    jsonschema.validate(job, schema))";
    CHECK(run({{"/usr/bin/python3", "-c", validate, sourceRoot() / "schemas/job.schema.json", folder / "jobs.jsonl"}})
              .exitCode == 0);
}

TEST_CASE_METHOD(WithBatch, "a fault is named by its line, and then nothing runs and nothing is written") {
    const std::vector<std::pair<std::string, std::string>> faults{
        {R"({"id": "b", "command": ["true"])", "invalid JSON"},
        {R"([{"id": "b", "command": ["true"]}])", "not a JSON object"},
        {R"({"id": "a", "command": ["true"]})", "job \"a\" is on line 1 already"},
        {R"({"id": 7, "command": ["true"]})", "put quotes around"},
        {R"({"command": ["true"]})", "id is missing"},
        {R"({"id": "b", "command": []})", "command is missing or empty"},
        {R"({"id": "b", "command": "ls -l"})", "list of words"},
        {R"({"id": "b", "command": ["a\u0000"]})", "NUL"},
        {R"({"id": "b", "id": "c", "command": ["true"]})", "given twice"},
        {R"({"id": "b", "command": ["true"], "Policy": "minimal"})", "did you mean \"policy\""},
        {R"({"id": "b", "command": ["true"], "timeoutSeconds": 0})", "at least 1"},
        {R"({"id": "b", "command": ["true"], "policy": "no-such"})", "no-such"},
        {R"({"id": "b", "command": ["true"], "mounts": [{"host": "no-such"}]})", "no-such"}};
    for (const auto& [line, message] : faults) {
        INFO(line);
        setJobs({scriptJob("a", "true"), "", line});
        const Outcome outcome = batch();
        CHECK(outcome.exitCode == 1);
        CHECK_THAT(outcome.err, has("jobs.jsonl:3: ") && has(message));
    }
    CHECK(!exists(out));
    CHECK(daemon.call("evidence.list").at("records").empty());
}

TEST_CASE_METHOD(WithBatch, "an id is only text, also where it names a directory") {
    const Lines ids{"../../up",
                    "/",
                    ".",
                    "..",
                    "-rf",
                    "a/b",
                    "a%2Fb",
                    "$(x)\n\x1b[2J",
                    "\u00e9",
                    std::string("a\0b", 3),
                    std::string(300, 'x') + "1",
                    std::string(300, 'x') + "2"};
    Lines jobs;
    for (const std::string& id : ids) {
        jobs.push_back(scriptJob(id, fmt::format("printf {} >/workspace/output/n", jobs.size())));
    }
    setJobs(jobs);
    REQUIRE(batch().exitCode == 0);
    auto result = results();
    for (std::size_t index = 0; index < ids.size(); ++index) {
        const HostPath directory = canonical(out / result.at(ids[index]).at("artifacts").get<std::string>());
        CHECK(directory.parent_path() == canonical(out / "artifacts"));
        CHECK(readFile(directory / "n") == std::to_string(index));
    }
    CHECK(verdict() == "ok");
    folder.write("out/results.jsonl", "");
    CHECK_THAT(daemon.ctl({"evidence", "verify", out}).out, has(R"x(job "$(x)\n\x1b[2J" is missing)x"));
}

TEST_CASE_METHOD(WithBatch, "a file is the same batch however it is saved, and can grow only at its end") {
    Lines jobs = numberedJobs(3);
    setJobs({jobs[0], jobs[1]});
    REQUIRE(batch().exitCode == 0);
    const auto before = results();
    folder.write("jobs.jsonl",
                 fmt::format("\xef\xbb\xbf{}\r\n\r\n{}\r\n{}", jobs[0], parseJson(jobs[1]).dump(2), jobs[2]));
    CHECK_THAT(batch().out, has("3 jobs: 1 ran") && has("2 had run before"));
    CHECK(results().at("1") == before.at("1"));
    CHECK(verdict() == "ok");

    CHECK_THAT(batch({"-p", "minimal"}).err, has("jobs.jsonl:1: ") && has("differs"));
    setJobs({jobs[0], scriptJob("2", "false"), jobs[2]});
    CHECK_THAT(batch().err, has("jobs.jsonl:2: ") && has("differs"));
    setJobs({jobs[0]});
    CHECK_THAT(batch().err, has("holds a batch of more than"));
}

TEST_CASE_METHOD(WithBatch, "files of the user's in the output directory are left alone") {
    setJobs(numberedJobs(1));
    folder.write("out/artifacts/1/mine", "kept");
    CHECK_THAT(batch().err, has("belongs to no batch"));
    out = folder / "out/artifacts/1/mine";
    CHECK_THAT(batch().err, has("Not a directory") && !has("jobs.jsonl"));
    CHECK(readFile(out) == "kept");
}

TEST_CASE_METHOD(WithBatch, "a batch says so when its jobs can read the results") {
    setJobs({scriptJob("a", "true")});
    CHECK_THAT(batch().err, !has("each other's results"));
    out = daemon.project() / "out";
    CHECK_THAT(batch().err, has("jobs can read each other's results"));
}
