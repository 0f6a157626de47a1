#include "client/output/table.hpp"
#include "client/output/wording.hpp"
#include "tests/client/scripted_daemon.hpp"
#include "tests/support/catch.hpp"

namespace sandboxd::test {
namespace {

struct Report {
    int exitCode;
    std::string out;
    std::string err;
};

/// What a command makes of these results of its calls.
Report reportOf(const Words& words, const Words& results = {}) {
    ScriptedDaemon daemon;
    Client client(daemon, words);
    for (const auto& result : results) {
        daemon.next();
        daemon.answer(parseJson(result));
    }
    return {client.wait(), client.out(), client.err()};
}

} // namespace

TEST_CASE("a table aligns by width on screen, escapes its cells and drops empty columns") {
    client::Table table({"ID", "UNUSED", "PORT", "NOTE"});
    table.add({"größe", "", "", "a\x1b[2J"});
    table.add({"日本", "", "80", ""});
    CHECK(table.text() == "ID     PORT  NOTE\n"
                          "größe  -     a\\x1b[2J\n"
                          "日本   80\n");
}

TEST_CASE("times and long texts are put briefly") {
    CHECK(client::humanSeconds(59) == "59s");
    CHECK(client::humanSeconds(3725) == "1h 2m");
    CHECK(client::humanSeconds(90000) == "1d 1h");
    CHECK(client::shortened("aöb", 2) == "a...");
    CHECK(client::shortened("one\ntwo", 50) == "one...");
    CHECK(client::shortened("one\n", 50) == "one");
}

TEST_CASE("status shows what was measured, and no workload's escapes") {
    const Report report = reportOf({"status"}, {R"({"daemon": {"version": "0.0.1"},
        "runs": [{"runId": "r1", "state": "running", "policy": "dev", "command": ["x", "\u001b]0;"], "tasks": 3,
                  "missingControls": ["memory", "cpu"]}]})"});
    CHECK_THAT(report.out, has("RUN  STATE    POLICY  UP  TASKS  MISSING     COMMAND\n"
                               "r1   running  dev     0s  3      memory,cpu  x '\\x1b]0;'\n"));
    CHECK_THAT(report.err, has("the daemon is 0.0.1"));
}

TEST_CASE("doctor gives each remedy once, and fails only if nothing can run") {
    const Report report = reportOf({"doctor"}, {"{}", R"({"ok": true, "controls": [
        {"name": "memory", "reason": "no bus", "remedy": "log in"}, {"name": "cpu", "remedy": "log in"}]})"});
    CHECK(report.exitCode == 0);
    CHECK_THAT(report.out, has("To fix memory, cpu:\n  log in\n"));
    CHECK(reportOf({"doctor"}, {"{}", R"({"ok": false})"}).exitCode == 1);
}

TEST_CASE("a bad finding is in the exit code, with and without --json") {
    const auto exitCode = [json = GENERATE(true, false)](Words words, const std::string& result) {
        words.insert(words.begin(), json ? 1 : 0, "--json");
        return reportOf(words, {result}).exitCode;
    };
    CHECK(exitCode({"plan"}, "{}") == 0);
    CHECK(exitCode({"plan"}, R"({"refusal": "no"})") == 125);
    CHECK(exitCode({"check"}, R"({"ok": true})") == 0);
    CHECK(exitCode({"check"}, R"({"ok": false})") == 1);
    CHECK(exitCode({"service", "call", "web", "/"}, R"({"status": 204})") == 0);
    CHECK(exitCode({"service", "call", "web", "/"}, R"({"status": 404})") == 1);
}

TEST_CASE("service up goes on after one fails") {
    ScriptedDaemon daemon;
    Client client(daemon, {"service", "up", "bad", "web"});
    daemon.next();
    daemon.send({{"id", 1}, {"error", {{"code", -32000}, {"message", "port in use"}}}});
    CHECK(daemon.next()["params"]["service"] == "web");
    daemon.answer(parseJson(R"({"service": {"id": "web", "state": "healthy", "address": "A"}, "granted": ["G"]})"));
    CHECK(client.wait() == 1);
    CHECK(client.out() == "web is healthy at A\n  G\n");
    CHECK(client.err() == "sandboxctl: port in use\n");
}

TEST_CASE("wrong usage says what to do, and exits 125 where the code could be a workload's") {
    const auto fails = [](const Words& words, int exitCode, const std::string& advice) {
        const Report report = reportOf(words);
        CHECK(report.exitCode == exitCode);
        CHECK_THAT(report.err, has(advice));
        CHECK(report.out.empty());
    };
    fails({}, 2, "sandboxctl --help");
    fails({"stauts"}, 2, "did you mean status?");
    fails({"status", "now"}, 2, "sandboxctl status --help");
    fails({"service", "down"}, 2, "--all");
    fails({"run"}, 125, "after --");
    fails({"run", "--polcy", "x", "--", "y"}, 125, "did you mean --policy?");
    fails({"run", "--timeout", "-1", "--", "y"}, 125, "1 or more");
    fails({"run", "--publish", "65536", "--", "y"}, 125, "from 1 to 65535");
    fails({"run", "--runtime", "docker", "--", "y"}, 125, "bwrap, unshare");
    fails({"run", "--ro", "a:b", "--", "y"}, 125, "absolute INSIDE");
    fails({"run", "--evidence", "no/such/file", "--", "y"}, 125, "a file that you can write");
    fails({"exec", "--", "y"}, 125, "ID is required");
    fails({"policy", "learn", "--from", "last", "--ro", "a"}, 125, "no effect");
}

TEST_CASE("policy validate needs no daemon, and knows manifests by name or directory") {
    const TempDir files;
    const HostPath good = files.write("good.yaml", "id: good\nextends: default\n");
    const HostPath service = files.write("web/service.yaml", "id: web\ncommand: x\nport: 80\n");
    const HostPath workload = files.write("job/manifest.json", R"({"id": "job", "command": "x"})");
    const Report valid = reportOf({"policy", "validate", good, service, workload.parent_path()});
    CHECK(valid.exitCode == 0);
    CHECK_THAT(valid.out,
               has("valid policy \"good\"") && has("valid service \"web\"") && has("valid workload \"job\""));

    const Report invalid = reportOf(
        {"policy", "validate", "--json", files.write("bad.yaml", "id: a\nnetwrk: {}\n"), files / "gone", good});
    CHECK(invalid.exitCode == 1);
    const Json results = parseJson(invalid.out)["files"];
    CHECK_THAT(results[0]["errors"][0].get<std::string>(), has("bad.yaml:2:1"));
    CHECK(results[1]["valid"] == false);
    CHECK(results[2]["valid"] == true);
}

} // namespace sandboxd::test
