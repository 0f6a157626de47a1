// A service's lives: up and down, health, restarts, logs and recovery.

#include "common/sys/file.hpp"
#include "tests/e2e/services/subject.hpp"
#include "tests/support/catch.hpp"

#include <csignal>
#include <filesystem>
#include <list>

namespace sandboxd::test {

TEST_CASE("up twice changes nothing, and a changed manifest replaces the service unless it is refused") {
    const Daemon daemon;
    const Subject subject(daemon);
    subject.up();
    const std::string life = subject.call("/life");
    CHECK_THAT(subject.tryUp().out, has("already healthy"));
    CHECK_THAT(daemon.ctl({"service", "up", "subject"}).out, has("already healthy"));
    CHECK(subject.recorded("/status").empty());
    subject.rewrite({"publish: direct"});
    CHECK(subject.tryUp().exitCode == 1);
    CHECK(subject.call("/life") == life);
    subject.rewrite({"args: [new]"});
    subject.up();
    CHECK_THAT(subject.call("/place"), has("['new']"));
}

TEST_CASE("an id names a folder among the user's services") {
    const Daemon daemon;
    const Subject subject(daemon);
    CHECK_THAT(daemon.ctl({"service", "up", "subject"}).err, has("there is no service \"subject\""));
    ensureOwnDirectory(daemon.configDirectory() / "services");
    std::filesystem::create_directory_symlink(subject.directory().path(),
                                              daemon.configDirectory() / "services/subject");
    CHECK(daemon.ctl({"service", "up", "subject"}).exitCode == 0);
    CHECK(subject.info("state") == "healthy");
}

TEST_CASE("a first life that fails ends up with the end of its log, and is not tried again") {
    Daemon daemon;
    const Subject subject(daemon, {"restart: always"});
    subject.breakWith("no database\n");
    const Outcome outcome = subject.tryUp();
    CHECK(outcome.exitCode == 1);
    CHECK_THAT(outcome.err, has("exited with code 3") && has("no database"));
    CHECK(subject.info("state") == "failed");
    CHECK(!connectTo(subject.port()));
    CHECK_THAT(daemon.ctl({"service", "down", "--all"}).out, has("subject is down"));
    daemon.restart();
    CHECK(subject.info("state") == "stopped");
    CHECK(subject.recorded("/status") == Texts{"failed"});
}

TEST_CASE("concurrent ups and downs each get an answer, and leave one life or none") {
    const Daemon daemon;
    const Subject subject(daemon);
    const std::string mark = subject.directory().path().filename().native() + "-mark";
    subject.rewrite({"args: [" + mark + "]"});
    std::list<Background> clients;
    for (int count = 0; count < 6; ++count) {
        clients.emplace_back(subject.upCommand());
    }
    for (Background& client : clients) {
        CHECK(client.wait().exitCode == 0);
    }
    CHECK(subject.recorded("/status").empty());
    clients.clear();
    for (int count = 0; count < 6; ++count) {
        clients.emplace_back(daemon.ctlCommand({"service", "down", "subject"}));
        clients.emplace_back(subject.upCommand());
        clients.emplace_back(daemon.ctlCommand({"service", "restart", "subject"}));
    }
    for (Background& client : clients) {
        const Outcome outcome = client.wait();
        if (outcome.exitCode != 0) {
            CHECK_THAT(outcome.err, has("it was taken down") || has("is not running"));
        }
    }
    subject.up();
    CHECK(fetch(subject.port(), "/life") == subject.call("/life"));
    CHECK(anyProcessMentions(mark));
    subject.down();
    CHECK(!anyProcessMentions(mark));
    CHECK(!connectTo(subject.port()));
}

TEST_CASE("each restart mode decides by how the life ended") {
    const Daemon daemon;
    const auto [mode, code, state] = GENERATE(table<std::string, std::string, std::string>({
        {"~", "1", "failed"},
        {"no", "0", "exited"},
        {"on-failure", "0", "exited"},
        {"on-failure", "1", "healthy"},
        {"always", "0", "healthy"},
    }));
    CAPTURE(mode, code);
    const Subject subject(daemon, {"restart: " + mode});
    subject.up();
    const std::string first = subject.info("runId");
    subject.call("/exit/" + code);
    REQUIRE((state == "healthy" ? subject.outlives(first) : subject.reaches(state)));
    CHECK(subject.info("restarts") == (state == "healthy" ? "1" : "0"));
    CHECK(subject.recorded("/result/exitCode") == Texts{code});
    CHECK(static_cast<bool>(connectTo(subject.port())) == (state == "healthy"));
}

TEST_CASE("short lives back off into a crash loop, which up ends once the fault is mended") {
    const Daemon daemon;
    const Subject subject(daemon, {"restart: on-failure"});
    subject.up();
    subject.breakWith("");
    subject.call("/exit/3");
    REQUIRE(subject.reaches("crash-loop"));
    CHECK(subject.recorded("/status").size() >= 5);
    CHECK_THAT(daemon.log(), has("crash-loop: exited with code 3; next try in 3.2 s"));
    CHECK(connectTo(subject.port()));
    subject.mend();
    CHECK(eventually([&] { return subject.tryUp().exitCode == 0; }));
    CHECK(fetch(subject.port(), "/life") == subject.call("/life"));
}

TEST_CASE("a timeout ends one life") {
    const Daemon daemon;
    daemon.policy("brief", "extends: service-isolated\nresources: {timeoutSeconds: 4}");
    const Subject subject(daemon, {"policy: brief", "restart: on-failure"});
    REQUIRE(eventually([&] { return subject.tryUp().exitCode == 0; }));
    const std::string first = subject.info("runId");
    CHECK(subject.outlives(first));
    CHECK(subject.recorded("/status").front() == "timeout");
}

TEST_CASE(
    "health is checked after the start, and a service that stays unhealthy is restarted if it asks for restarts") {
    const Daemon daemon;
    const Subject left(daemon, {}, "left");
    const Subject restarted(daemon, {"restart: on-failure"}, "restarted");
    left.up();
    restarted.up();
    const std::string leftLife = left.call("/life");
    const std::string first = restarted.info("runId");
    left.call("/feel/503");
    restarted.call("/feel/500");
    REQUIRE(left.reaches("unhealthy"));
    CHECK(left.info("detail") == "GET /health answered 503");
    CHECK_THAT(left.tryUp().err, has("is not healthy: GET /health answered 503"));
    REQUIRE(restarted.outlives(first));
    CHECK(restarted.recorded("/result/reason") == Texts{"unhealthy: GET /health answered 500"});
    left.call("/feel/200");
    CHECK(left.reaches("healthy"));
    CHECK(fetch(left.port(), "/life") == leftLife);
}

TEST_CASE("a life that ignores SIGTERM is killed after the grace, while its port waits for the next") {
    const Daemon daemon;
    const Subject subject(daemon, {"args: [stubborn]"});
    subject.up();
    const std::string life = subject.call("/life");
    subject.call("/say/begun");
    Background follower(daemon.ctlCommand({"service", "logs", "-f", "subject"}));
    follower.readUntil("begun");
    Background restart(daemon.ctlCommand({"service", "restart", "subject"}));
    follower.readUntil("got SIGTERM");
    const std::string answer = fetch(subject.port(), "/life");
    CHECK(restart.wait().exitCode == 0);
    CHECK(answer != life);
    CHECK(answer == subject.call("/life"));
    CHECK(subject.recorded("/result/signal") == Texts{"9"});
    CHECK(std::stoi(subject.recorded("/result/durationMs").at(0)) >= 5000);
    daemon.ctl({"kill", "subject"});
}

TEST_CASE("down sends SIGTERM, and leaves no process, not even a double-forked one") {
    const Daemon daemon;
    const Subject subject(daemon);
    const std::string mark = subject.directory().path().filename().native() + "-mark";
    subject.up();
    subject.call("/detach/" + mark);
    REQUIRE(eventually([&] { return anyProcessMentions(mark); }));
    subject.down();
    CHECK(!anyProcessMentions(mark));
    CHECK(subject.logs() == "got SIGTERM\n");
    CHECK(subject.recorded("/status") == Texts{"cancelled"});
    CHECK(subject.recorded("/result/exitCode") == Texts{"0"});
}

TEST_CASE("logs -f follows through a restart, keeps split characters whole, and ends with the service") {
    const Daemon daemon;
    const Subject subject(daemon);
    subject.up();
    subject.call("/say/before%0A");
    Background follower(daemon.ctlCommand({"service", "logs", "-f", "subject"}));
    follower.readUntil("before\n");
    subject.restart();
    subject.call("/say/caf%C3");
    follower.readUntil("caf");
    subject.call("/say/%A9%0A");
    follower.readUntil("\xA9\n");
    subject.down();
    const Outcome outcome = follower.wait();
    CHECK(outcome.exitCode == 0);
    CHECK(outcome.out == "before\ngot SIGTERM\ncaf\xC3\xA9\ngot SIGTERM\n");
}

TEST_CASE("a log keeps its newest bytes, within outputBytes on disk") {
    const Daemon daemon;
    daemon.policy("terse", "extends: service-isolated\nresources: {outputBytes: 4096}");
    const Subject subject(daemon, {"policy: terse"});
    subject.up();
    subject.call("/count/300000");
    subject.down();
    const std::string log = subject.logs();
    CHECK(log.ends_with("line 299999\nline 300000\ngot SIGTERM\n"));
    std::uintmax_t bytes = 0;
    for (const auto& entry : std::filesystem::directory_iterator(daemon.stateDirectory() / "services")) {
        bytes += entry.path().extension() == ".json" ? 0 : entry.file_size();
    }
    CHECK(bytes == log.size());
    CHECK(bytes >= 2048);
    CHECK(bytes <= 4096);
}

TEST_CASE("what was up comes back after a restart or a crash, under the policy it was started with") {
    Daemon daemon;
    const bool crashes = GENERATE(false, true);
    daemon.policy("mine", "extends: service-isolated\nprocess: {environment: {EDITION: first}}");
    const Subject subject(daemon, {"policy: mine"});
    const Subject stopped(daemon, {}, "stopped");
    const std::string mark = subject.directory().path().filename().native() + "-mark";
    subject.up();
    stopped.up();
    stopped.down();
    subject.call("/detach/" + mark);
    REQUIRE(eventually([&] { return anyProcessMentions(mark); }));
    daemon.policy("mine", "extends: service-isolated\nprocess: {environment: {EDITION: second}}");
    subject.rewrite({"policy: service-sandbox", "publish: direct"});
    if (crashes) {
        daemon.kill();
    } else {
        CHECK(daemon.stop() == 0);
    }
    CHECK(eventually([&] { return !anyProcessMentions(mark); }));
    daemon.start();
    REQUIRE(subject.reaches("healthy"));
    CHECK(fetch(subject.port(), "/variable/EDITION") == "first");
    CHECK(stopped.info("state") == "stopped");
    CHECK_THAT(subject.recorded("/result/reason").at(0), has(crashes ? "interrupted" : "the daemon is stopping"));
    CHECK(daemon.ctl({"evidence", "verify"}).exitCode == 0);
}

TEST_CASE("a service that was killed from outside, as at a shutdown, comes back, and one that exited does not") {
    Daemon daemon;
    const Subject killed(daemon, {}, "killed");
    const Subject exited(daemon, {}, "exited");
    killed.up();
    exited.up();
    daemon.call("run.signal", {{"id", "killed"}, {"signal", SIGKILL}});
    exited.call("/exit/1");
    REQUIRE(killed.reaches("failed"));
    REQUIRE(exited.reaches("failed"));
    daemon.restart();
    CHECK(killed.reaches("healthy"));
    CHECK(exited.info("state") == "stopped");
}

TEST_CASE("a recovered service whose port is taken keeps trying, with a record of each refusal") {
    Daemon daemon;
    const Subject subject(daemon, {"transport: unix-socket"});
    subject.up();
    daemon.stop();
    Fd stranger = listenOn(subject.port());
    daemon.start();
    REQUIRE(eventually([&] { return subject.recorded("/status").size() > 2; }));
    CHECK(subject.recorded("/status").at(2) == "blocked");
    stranger.reset();
    CHECK(subject.reaches("healthy"));
}

TEST_CASE("a stored service of format 1 comes back, and one of a later format is left untouched") {
    Daemon daemon;
    const Subject subject(daemon);
    daemon.stop();
    std::string stored = readFile(sourceRoot() / "tests/fixtures/service-1/subject.json");
    stored.replace(stored.find("/srv/subject"), 12, subject.directory().path().native());
    replaceFile(daemon.stateDirectory() / "services/subject.json", stored);
    const std::string later = R"({"formatVersion": 2})";
    replaceFile(daemon.stateDirectory() / "services/later.json", later);
    daemon.start();
    REQUIRE(subject.reaches("waiting-for-secrets"));
    ensureOwnDirectory(daemon.configDirectory() / "secrets");
    replaceFile(daemon.configDirectory() / "secrets/SIGNING_KEY", "stored");
    subject.restart();
    CHECK(subject.info("policy") == "key-custody");
    CHECK(subject.call("/variable/SIGNING_KEY") == "stored");
    CHECK_THAT(daemon.log(), has("later.json is left out: it is of a format that this release does not know"));
    CHECK(readFile(daemon.stateDirectory() / "services/later.json") == later);
}

} // namespace sandboxd::test
