// A command in a sandbox behaves as if it ran directly, and its record says what happened.

#include "tests/e2e/run/runs.hpp"

#include <algorithm>
#include <csignal>

namespace sandboxd::test {

TEST_CASE("the exit code is the command's, and the record tells a signal from a code") {
    const Daemon daemon;
    for (const int code : {0, 1, 42, 125, 137, 255}) {
        const Ran ran = runScript(daemon, "exit " + std::to_string(code));
        CHECK(ran.exitCode == code);
        CHECK(ran.err.empty());
        CHECK(ran.text("/status") == (code == 0 ? "completed" : "failed"));
        CHECK_FALSE(ran.record["result"].contains("signal"));
    }
    for (const int signal : {SIGKILL, SIGTERM, SIGSEGV}) {
        const Ran ran = runScript(daemon, "kill -" + std::to_string(signal) + " $$");
        CHECK(ran.exitCode == 128 + signal);
        CHECK(ran.record["result"]["signal"] == signal);
    }
}

TEST_CASE("a command that cannot be executed gives 126, and a missing one 127") {
    const Daemon daemon;
    daemon.project().write("plain", "echo no\n");
    const Ran plain = runRecorded(daemon, {"--", "./plain"});
    CHECK(plain.exitCode == 126);
    CHECK_THAT(plain.err, has("./plain: Permission denied"));
    const Ran missing = runRecorded(daemon, {"--", "no-such-program"});
    CHECK(missing.exitCode == 127);
    CHECK_THAT(missing.err, has("no-such-program: not found"));
}

TEST_CASE("any bytes pass through stdin, stdout, stderr and the arguments") {
    const Daemon daemon;
    std::string bytes(8 << 20, '\0');
    std::ranges::generate(bytes,
                          [random = std::minstd_rand(1)]() mutable { return static_cast<char>(random() >> 8U); });
    CHECK((runRecorded(daemon, {"--", "cat"}, bytes).out == bytes));
    CHECK((runRecorded(daemon, {"--", "sh", "-c", "cat >&2"}, bytes).err == bytes));

    const Words print{"--", "printf", "%s|", "\xff\xfe", "", "$HOME * \n", "--json"};
    CHECK(runRecorded(daemon, print).out == "\xff\xfe||$HOME * \n|--json|");
    CHECK(parseJson(daemon.ctl({"run", "--json", "--", "printf", "\xff"}).out)["stdout"]["hex"] == "ff");
    CHECK(daemon.ctl({"evidence", "verify"}).exitCode == 0);
}

TEST_CASE("a command cannot write to the file that is its input") {
    const Daemon daemon;
    const HostPath file = daemon.project().write("file", "kept\n");
    CHECK(inShell(daemon, "sandboxctl run -- sh -c 'echo x >/dev/stdin' <file").exitCode == 0);
    CHECK(readFile(file) == "kept\n");
    inShell(daemon, "sh -c 'echo x >/dev/stdin' <file");
    CHECK(readFile(file) == "x\n");
}

TEST_CASE("a reader that leaves ends the command with SIGPIPE") {
    const Daemon daemon;
    const Outcome outcome = inShell(daemon, "sandboxctl run -q -- yes | head -1; echo ${PIPESTATUS[0]}");
    CHECK(outcome.out == "y\n141\n");
    CHECK(outcome.err.empty());
}

TEST_CASE("a slow reader holds up its own command only, and loses nothing") {
    const Daemon daemon;
    Background writer(daemon.ctlCommand({"run", "-q", "--", "sh", "-c", "echo go >&2; head -c 20000000 /dev/zero"}));
    writer.readErrorsUntil("go");
    CHECK(runScript(daemon, "echo other").out == "other\n");
    CHECK(daemon.call("daemon.status")["runs"].at(0)["state"] == "running");
    const Outcome outcome = writer.wait();
    CHECK(outcome.exitCode == 0);
    CHECK(outcome.out.size() == 20000000);
}

TEST_CASE("signals to the client reach the command") {
    const Daemon daemon;
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
        const std::string script = "trap 'exit 9' " + std::to_string(signal) + "; echo ready; sleep 600 & wait";
        Background client(daemon.ctlCommand({"run", "--", "sh", "-c", script}));
        client.readUntil("ready");
        client.signal(signal);
        CHECK(client.wait().exitCode == 9);
    }
}

TEST_CASE("output is cut at the cap while the command goes on, and the record keeps recordedBytes") {
    const Daemon daemon;
    const Words capped = under(daemon, "resources: {outputBytes: 2048, recordedBytes: 10}");
    const Ran cut = runScript(daemon, "seq 100000 && echo finished >&2", capped);
    CHECK(cut.exitCode == 123);
    CHECK(cut.out.size() == 2048);
    CHECK_THAT(cut.err, has("finished") && has("resources.outputBytes"));
    CHECK(cut.text("/result/stdout") == "1\n2\n3\n4\n5\n");
    CHECK(cut.figure("/result/stdoutBytes") == 588895);
    CHECK(cut.record["result"]["stdoutTruncated"] == true);
    CHECK(cut.record["result"]["stderrTruncated"] == false);

    CHECK(runScript(daemon, "seq 100000; exit 3", capped).exitCode == 3);
    CHECK(runScript(daemon, "head -c 2048 /dev/zero", capped).exitCode == 0);
    const Ran unrecorded = runScript(daemon, "echo hi", under(daemon, "resources: {recordedBytes: 0}"));
    CHECK(unrecorded.out == "hi\n");
    CHECK(unrecorded.text("/result/stdout").empty());
}

TEST_CASE("a workload is held against what its manifest expects") {
    const Daemon daemon;
    const auto runWith = [&](const std::string& expected, const std::string& script) {
        daemon.project().write("job/main.sh", script);
        daemon.project().write("job/manifest.yaml", "id: job\ncommand: sh\nargs: [main.sh]\nexpected: " + expected);
        const Words timeout = script == "sleep 600" ? Words{"--timeout", "1"} : Words();
        return runRecorded(daemon, timeout + Words{"--workload", "job", "--", "more"});
    };
    CHECK(runWith("{outcome: success, contains: [/workspace/input more]}", "echo $PWD $1").exitCode == 0);
    CHECK(runWith("{outcome: blocked, contains: [Read-only]}", "touch new").exitCode == 0);
    CHECK(runWith("{outcome: timeout}", "sleep 600").exitCode == 0);
    CHECK(runWith("{outcome: timeout}", "true").exitCode == 1);
    const Ran differs = runWith("{outcome: success, contains: [absent]}", "exit 4");
    CHECK(differs.exitCode == 1);
    CHECK_THAT(differs.err, has("exited with code 4") && has("\"absent\""));
}

TEST_CASE("without cgroups a strict policy starts nothing, and a best-effort one says what it lacks") {
    const Daemon daemon;
    const Json controls = daemon.call("daemon.doctor")["controls"];
    const auto isMemory = [](const Json& finding) { return finding["name"] == "memory" && finding["works"] == true; };
    SKIP_UNLESS(std::none_of(controls.begin(), controls.end(), isMemory), "this host delegates a cgroup to the test");

    const Words write{"--rw", ".", "--", "touch", "/workspace/output/ran"};
    const Ran refused =
        runRecorded(daemon, under(daemon, "enforcement: {mode: strict, requiredControls: [memory]}") + write);
    CHECK(refused.exitCode == 125);
    CHECK_THAT(refused.err, has("requires memory") && has("best-effort") && has("sandboxctl doctor"));
    CHECK(refused.text("/status") == "blocked");
    CHECK_FALSE(std::filesystem::exists(daemon.project() / "ran"));

    CHECK_THAT(daemon.ctl({"plan", "-p", "minimal", "--", "true"}).err,
               has("the policy does not require them: processes, memory, cpu"));

    const Outcome warned = daemon.ctl(Words{"run"} + write);
    CHECK(warned.exitCode == 0);
    CHECK_THAT(warned.err, has("enforced here: processes, memory, cpu"));
    CHECK(std::filesystem::exists(daemon.project() / "ran"));
    const Json record = newestRecord(daemon);
    CHECK(record["verdict"] == "controls-missing");
    CHECK(record["policy"]["unsupportedControls"] == Json::array({"processes", "memory", "cpu"}));
    CHECK(record["limits"]["observed"] == Json::object());
}

TEST_CASE("a refused run has a record in the ledger") {
    const Daemon daemon;
    daemon.policy("broken", "netwrok: {}\n");
    for (const Words& options : {Words{"-p", "unknown"}, Words{"-p", "broken"}, Words{"--ro", "missing"},
                                 Words{"--ro", ".:/elsewhere"}, Words{"-C", "/missing"}}) {
        const Ran ran = runScript(daemon, "echo ran", options);
        CHECK(ran.exitCode == 125);
        CHECK(ran.out.empty());
        CHECK(ran.text("/status") == "blocked");
        CHECK(ran.text("/verdict") == "not-executed");
        CHECK(ran.record["policy"]["effectiveControls"].empty());
        CHECK(newestRecord(daemon) == ran.record);
    }
}

TEST_CASE("plan starts nothing, and agrees with the record of the run") {
    const Daemon daemon;
    const Words arguments{"-p", "minimal", "--rw", ".", "--", "touch", "/workspace/output/ran"};
    const Json plan = parseJson(daemon.ctl(Words{"plan", "--json"} + arguments).out);
    CHECK_FALSE(std::filesystem::exists(daemon.project() / "ran"));
    CHECK(daemon.call("daemon.status")["ledger"]["records"] == 0);

    const Ran ran = runRecorded(daemon, arguments);
    CHECK(std::filesystem::exists(daemon.project() / "ran"));
    CHECK(plan["plan"] == ran.record["plan"]);
    CHECK(plan["limits"] == ran.record["limits"]["requested"]);
    Json effective = Json::array();
    for (const Json& fate : plan["controls"]) {
        if (fate["effective"] == true) {
            effective.push_back(fate["control"]);
            CHECK(fate["mechanism"] == ran.record["limits"]["effective"][fate["control"].get<std::string>()]);
        }
    }
    CHECK(effective == ran.record["policy"]["effectiveControls"]);
}

TEST_CASE("real records match the schema, and a damaged one does not") {
    const std::string python = "/usr/bin/python3";
    SKIP_UNLESS(run({.words = {python, "-c", "import jsonschema"}}).exitCode == 0, "python3-jsonschema is missing");
    const auto validate = [&](const Json& records) {
        return run({.words = {python, "-c",
                              "import json, jsonschema, sys\n"
                              "for r in json.load(sys.stdin): jsonschema.validate(r, json.load(open(sys.argv[1])))",
                              sourceRoot() / "schemas/evidence.schema.json"},
                    .input = dumpJson(records)});
    };
    const Daemon daemon;
    Json records = Json::array(
        {runScript(daemon, "echo x >/workspace/output/x; unshare -U true", {"-p", "minimal", "--out", "out"}).record,
         runScript(daemon, "printf '\xff'; kill -9 $$").record, runScript(daemon, "true", {"-p", "unknown"}).record});
    CHECK(validate(records).exitCode == 0);
    records[0]["verdict"] = "fine";
    CHECK_THAT(validate(records).err, has("ValidationError"));
}

TEST_CASE("the egress socket reaches a listed server only, and both attempts are counted") {
    const std::string server = R"(
import socket, sys
listed, unlisted = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))
print(listed.getsockname()[1], unlisted.getsockname()[1], flush=True)
peer = listed.accept()[0]
peer.sendall(peer.makefile("rb").read() * 3)
peer.close()
sys.stdin.read()
unlisted.setblocking(False)
try: unlisted.accept()
except BlockingIOError: print("no visitor")
)";
    const std::string client = R"(
import os, socket, sys
for target in sys.argv[1:]:
    proxy = socket.socket(socket.AF_UNIX)
    proxy.connect(os.environ["SANDBOX_EGRESS_SOCKET"])
    proxy.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\nhello".encode())
    proxy.shutdown(socket.SHUT_WR)
    answer = proxy.makefile().read()
    print(answer.split()[1], answer.count("hello"))
)";
    Background servers({.words = {"python3", "-c", server}});
    const std::string ports = servers.readUntil("\n");
    const std::string listed = "127.0.0.1:" + std::to_string(std::stoi(ports));
    const std::string unlisted = "127.0.0.1:" + std::to_string(std::stoi(ports.substr(ports.find(' '))));

    const Daemon daemon;
    const Ran ran = runRecorded(daemon, under(daemon, "network: {mode: allowlist, hosts: ['" + listed + "']}") +
                                            Words{"--", "python3", "-c", client, listed, unlisted});
    CHECK(ran.out == "200 3\n403 0\n");
    CHECK_THAT(servers.wait().out, has("no visitor"));
    std::map<std::string, Json> events;
    for (const Json& event : ran.record["networkEvents"]) {
        events[event["target"].get<std::string>()] = {event["allowed"], event["bytesSent"], event["bytesReceived"]};
    }
    CHECK(ran.record["networkEvents"].size() == 2);
    CHECK(events[listed] == Json::array({true, 5, 15}));
    CHECK(events[unlisted] == Json::array({false, 0, 0}));
}

} // namespace sandboxd::test
