// How runs and daemons begin and end, and the API as a script sees it.

#include "common/sys/installation.hpp"
#include "tests/e2e/run/runs.hpp"
#include "tests/support/rpc_client.hpp"

#include <csignal>
#include <list>
#include <set>
#include <sstream>

namespace sandboxd::test {
namespace {

/// It ends by itself on a line of input, and not at the end of its input, which a dying client brings about.
Command stubbornRun(const Daemon& daemon, const Stragglers& stragglers, const Words& options = {}) {
    return daemon.ctlCommand(Words{"run", "-q"} + options +
                             Words{"--", "sh", "-c", stragglers.script() + "read -r line || wait"});
}

std::string apiPageBetween(const std::string& start, const std::string& end) {
    const std::string page = readFile(sourceRoot() / "docs/api.md");
    REQUIRE_THAT(page, has(start));
    const std::size_t from = page.find(start) + start.size();
    return page.substr(from, page.find(end, from) - from);
}

/// The `quoted` words in the first column of a section's table.
std::set<std::string> documentedNames(const std::string& heading) {
    std::set<std::string> names;
    std::istringstream lines(apiPageBetween("\n## " + heading + "\n", "\n## "));
    for (std::string line; std::getline(lines, line);) {
        std::istringstream cell(line.starts_with("| `") ? line.substr(0, line.find('|', 1)) : "");
        for (std::string name; std::getline(cell, name, '`') && std::getline(cell, name, '`');) {
            names.insert(name);
        }
    }
    return names;
}

std::set<std::string> discoveredNames(const Json& entries) {
    std::set<std::string> names;
    for (const Json& entry : entries) {
        names.insert(entry.at("name").get<std::string>());
    }
    return names;
}

} // namespace

TEST_CASE("no process of a sandbox is left") {
    const std::string runtime = GENERATE("native", "bwrap", "unshare");
    CAPTURE(runtime);
    Daemon daemon;
    const Stragglers stragglers;
    Background client(stubbornRun(daemon, stragglers, {"--runtime", runtime}));
    REQUIRE(stragglers.appear());
    const std::string id = daemon.call("daemon.status")["runs"].at(0)["runId"];

    SECTION("after the command's own end") {
        client.write("\n");
        CHECK(client.wait().exitCode == 0);
        CHECK(stragglers.alive() == 0);
    }
    SECTION("after kill") {
        CHECK(daemon.ctl({"kill", id}).exitCode == 0);
        CHECK(stragglers.alive() == 0);
        CHECK(client.wait().exitCode == 137);
        CHECK(newestRecord(daemon)["status"] == "cancelled");
    }
    SECTION("after kill -9 of the client") {
        client.signal(SIGKILL);
        CHECK(stragglers.vanish());
        REQUIRE(eventually([&] { return daemon.call("daemon.status")["runs"].empty(); }));
        CHECK(newestRecord(daemon)["result"]["reason"] == "its client went away");
    }
    SECTION("after kill -9 of the daemon, whose successor records the run") {
        daemon.kill();
        CHECK(stragglers.vanish());
        CHECK(client.wait().exitCode == 125);
        daemon.start();
        CHECK(newestRecord(daemon)["runId"] == id);
        CHECK(daemon.ctl({"evidence", "verify"}).exitCode == 0);
    }
    SECTION("after SIGTERM to the daemon, which answers and records first") {
        CHECK(daemon.stop() == 0);
        CHECK(stragglers.alive() == 0);
        CHECK_FALSE(std::filesystem::exists(daemon.socket()));
        const Outcome outcome = client.wait();
        CHECK(outcome.exitCode == 137);
        CHECK_THAT(outcome.err, has("daemon"));
        daemon.start();
        CHECK(newestRecord(daemon)["status"] == "cancelled");
    }
}

TEST_CASE("a timeout gives 124, names its limit and leaves no process") {
    const Daemon daemon;
    const Stragglers stragglers;
    Background client(stubbornRun(daemon, stragglers, {"--timeout", "5"}));
    REQUIRE(stragglers.appear());
    client.readErrorsUntil("timed out after 5 s");
    CHECK(stragglers.alive() == 0);
    CHECK(client.wait().exitCode == 124);
    CHECK(newestRecord(daemon)["verdict"] == "timeout");
}

TEST_CASE("a second daemon on the socket or the state directory leaves the first alone") {
    const Daemon daemon;
    const TempDir other;
    for (const Words& places : {Words{"--socket", daemon.socket(), "--state-dir", other / "state"},
                                Words{"--socket", other / "socket", "--state-dir", daemon.stateDirectory()}}) {
        const Outcome second = run({.words = Words{installation::program("sandboxd")} + places});
        CHECK(second.exitCode == 1);
        CHECK_THAT(second.err, has("pid " + std::to_string(daemon.pid())));
    }
    CHECK(runScript(daemon, "echo served").out == "served\n");
}

TEST_CASE("clients that race on a host with no daemon start one, and share it") {
    Daemon places;
    places.stop();
    const auto unnamed = [&](const Words& arguments) {
        Command command = places.ctlCommand(arguments);
        command.environment["SANDBOXD_SOCKET"] = std::nullopt;
        return command;
    };
    std::list<Background> clients;
    for (int number = 0; number < 6; ++number) {
        clients.emplace_back(unnamed({"run", "-q", "--", "echo", "served"}));
    }
    for (Background& client : clients) {
        CHECK(client.wait().out == "served\n");
    }
    const Json status = parseJson(run(unnamed({"status", "--json"})).out);
    const Fd started = openPidfd(status["daemon"]["pid"]);
    CHECK(status["ledger"]["records"] == 6);
    signalPidfd(started.get(), SIGTERM);
    CHECK(becomesReadable(started.get()));
}

TEST_CASE("a daemon that is to leave when idle stays for a run, and then leaves") {
    Daemon daemon({.arguments = {"--exit-when-idle", "3"}});
    const Fd process = openPidfd(daemon.pid());
    CHECK(runScript(daemon, "sleep 5").exitCode == 0);
    CHECK(becomesReadable(process.get()));
    CHECK(daemon.stop() == 0);
}

TEST_CASE("a client that knows only lines can run, signal and batch") {
    const Daemon daemon;
    RpcClient client(daemon.socket());
    const Json echoed = client.call("run", {{"command", {"cat"}}, {"stdin", {{"hex", "ff00"}}}});
    CHECK(echoed["stdout"]["hex"] == "ff00");
    CHECK(client.call("run", {{"command", {"true"}}, {"policy", "unknown"}})["exitCode"] == 125);
    CHECK_THROWS_WITH(client.call("run", {{"comand", {"true"}}}), has("comand") && has("-32602"));

    client.request(7, "run", {{"command", {"sleep", "600"}}});
    const Json started = client.receive();
    daemon.call("run.signal", {{"id", started["params"]["runId"]}, {"signal", SIGTERM}});
    CHECK(client.receive()["result"]["exitCode"] == 143);

    client.send(R"([{"jsonrpc":"2.0","id":1,"method":"run","params":{"command":["echo","hi"]}},)"
                R"({"jsonrpc":"2.0","method":"daemon.status"}])");
    client.halfClose();
    CHECK(client.receive()["method"] == "run.started");
    const Json answers = client.receive();
    REQUIRE(answers.size() == 1);
    CHECK(answers[0]["result"]["stdout"] == "hi\n");
}

TEST_CASE("the API's page lists exactly what the daemon has, and its example runs") {
    const Daemon daemon;
    const Json document = daemon.call("rpc.discover");
    std::set<std::string> methods = discoveredNames(document.at("methods"));
    methods.insert("rpc.discover");
    CHECK(documentedNames("Methods") == methods);
    CHECK(documentedNames("Notifications") == discoveredNames(document.at("x-notifications")));

    Command example = daemon.ctlCommand({});
    example.words = {"python3", "-c", apiPageBetween("```python\n", "```")};
    CHECK(run(example).out == "0 HELLO\n\n");
}

} // namespace sandboxd::test
