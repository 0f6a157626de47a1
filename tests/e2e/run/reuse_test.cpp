// A sandbox that was prepared ahead is as new and as current as any other.

#include "tests/e2e/run/runs.hpp"

#include <algorithm>
#include <thread>

namespace sandboxd::test {
namespace {

void awaitPrepared(const Daemon& daemon) {
    REQUIRE(eventually([&] { return poolFigure(daemon, "ready") > 0; }));
}

} // namespace

TEST_CASE("no file, variable, process or secret passes from one run to the next") {
    const Daemon daemon;
    const Stragglers stragglers;
    const Words policy = under(daemon, "process: {allowedEnvironment: [TOKEN]}");
    // The pattern is written so that it does not match the command line that holds it.
    const std::string look = "for d in /tmp /var/tmp /dev/shm ~ /workspace/output; do ls $d/left; done 2>&-; "
                             "ipcs -q | grep -q 0x && echo queue; "
                             "grep -qs 's3cr[e]t' /proc/[0-9]*/environ /proc/[0-9]*/cmdline && echo secret; "
                             "grep -qsx sleep /proc/[0-9]*/comm && echo process; true";
    const std::string leave = stragglers.script() +
                              "for d in /tmp /var/tmp /dev/shm ~ /workspace/output; do echo $TOKEN >$d/left; done; "
                              "ipcmk -Q >/dev/null; until grep -qsx sleep /proc/[0-9]*/comm; do :; done; ";
    CHECK(runScript(daemon, leave + look, policy + Words{"-e", "TOKEN=s3cret"}).out ==
          "/tmp/left\n/var/tmp/left\n/dev/shm/left\n/home/sandbox/left\n/workspace/output/left\n"
          "queue\nsecret\nprocess\n");
    CHECK(stragglers.alive() == 0);
    awaitPrepared(daemon);
    const Ran next = runScript(daemon, look, policy);
    CHECK(next.exitCode == 0);
    CHECK(next.out.empty());
    CHECK(poolFigure(daemon, "hits") == 1);
}

TEST_CASE("the /etc and /dev that runs share cannot be written, even by a run that may mount") {
    const Daemon daemon({.arguments = {"--pool-size", "0"}});
    const Words policy = under(daemon, "syscalls: {profile: none, allow: [unshare]}");
    const std::string identify = "stat -c %d:%i /etc/passwd; ";
    const std::string write = "for d in /etc /dev /sys /dev/shm; do "
                              "unshare -Urm sh -c \"mount -o remount,bind,rw $d; mount -o remount,rw $d; "
                              "echo >$d/left && echo $d\"; done 2>&-; "
                              "chmod 666 /etc/passwd 2>&- && echo chmod; true";
    const std::string first = runScript(daemon, identify + write, policy).out;
    const std::string second = runScript(daemon, identify + "ls /etc/left /dev/left /dev/shm/left 2>&-", policy).out;
    // The same inode, and the one write that works shows that the probe does.
    CHECK(first == second + "/dev/shm\n");
    CHECK(std::ranges::count(second, '\n') == 1);
}

TEST_CASE("a run gets the /etc and /dev of its own policy, whatever ran before") {
    const Daemon daemon({.arguments = {"--pool-size", "0"}});
    for (const int user : {1, 2, 1, 3, 4, 5, 6, 1}) {
        const bool hasFull = user % 2 == 0;
        const std::string name = std::to_string(user);
        std::string policy = "process: {user: " + name;
        policy += hasFull ? "}\ndevices: {allow: [\"null\", full]}" : "}\ndevices: {allow: [\"null\"]}";
        CHECK(runScript(daemon, "head -n 1 /etc/passwd | cut -d: -f3; ls /dev/full 2>&-", under(daemon, policy)).out ==
              name + (hasFull ? "\n/dev/full\n" : "\n"));
    }
}

TEST_CASE("a policy that changed is honoured though a sandbox was prepared") {
    const Daemon daemon;
    CHECK(runScript(daemon, "id -u; mkdir /tmp/d", under(daemon, "process: {user: 7}")).out == "7\n");
    awaitPrepared(daemon);
    CHECK(runScript(daemon, "id -u", under(daemon, "process: {user: 8}")).out == "8\n");
    awaitPrepared(daemon);
    CHECK(runScript(daemon, "uname", under(daemon, "process: {user: 8}\nsyscalls: {deny: [uname]}")).exitCode == 1);
}

TEST_CASE("a mount's source that was replaced is seen anew") {
    const Daemon daemon;
    const auto read = [&] { return runScript(daemon, "cat /workspace/input/f", {"--ro", "data"}).out; };
    daemon.project().write("data/f", "first");
    CHECK(read() == "first");
    awaitPrepared(daemon);
    std::filesystem::rename(daemon.project() / "data", daemon.project() / "old");
    daemon.project().write("data/f", "moved");
    CHECK(read() == "moved");
    awaitPrepared(daemon);
    std::filesystem::remove_all(daemon.project() / "data");
    daemon.project().write("data/f", "made again");
    CHECK(read() == "made again");
}

TEST_CASE("a .env that was created or replaced since a sandbox was prepared stays hidden") {
    const Daemon daemon;
    const auto readAfter = [&](const std::string& change, const Words& options = {}) {
        REQUIRE(inShell(daemon, change).exitCode == 0);
        const std::string seen = runScript(daemon, "cat .env; echo end", options).out;
        awaitPrepared(daemon);
        return seen;
    };
    CHECK(readAfter("true") == "end\n");
    CHECK(readAfter("echo key >.env") == "end\n");
    CHECK(readAfter("echo key >new && mv new .env") == "end\n");
    CHECK(readAfter("rm .env && echo key >.env") == "end\n");
    CHECK(readAfter("mv .env away && mv away .env") == "end\n");
    CHECK(readAfter("ln .env same && rm .env && mv same .env") == "end\n");
    CHECK(readAfter("true", under(daemon, "filesystem: {hide: []}")) == "key\nend\n");
}

TEST_CASE("a .env that is unlinked at any moment while a sandbox is being prepared stays hidden") {
    const Daemon daemon;
    const HostPath secret = daemon.project().write(".env", "key");
    const HostPath same = daemon.project() / "same";
    for (int round = 0; round < 60; ++round) {
        CHECK(runScript(daemon, "cat .env; echo end").out == "end\n");
        // The next sandbox is being made now. Each round meets it at a later step.
        std::this_thread::sleep_for(std::chrono::microseconds(200 * round));
        std::filesystem::create_hard_link(secret, same);
        std::filesystem::remove(secret);
        std::this_thread::sleep_for(std::chrono::milliseconds(30));
        std::filesystem::rename(same, secret);
    }
}

TEST_CASE("a prepared overlay shows the host as it is now, and nothing of the run before") {
    const std::string storage = GENERATE("memory", "disk");
    const Daemon daemon;
    const Words policy = under(daemon, "filesystem: {project: overlay, storage: " + storage + "}");
    daemon.project().write("edited", "old");
    daemon.project().write("removed", "old");
    daemon.project().write(".env", "key");
    const std::string look = "cat edited removed added first ~/first /tmp/first .env 2>&-; ";
    const Ran first = runScript(daemon, "for d in . ~ /tmp; do printf 1 >$d/first; done; " + look, policy);
    CHECK(first.out == "oldold111");
    SKIP_UNLESS(first.err.find("was copied") == std::string::npos, "no overlay can be mounted here");

    awaitPrepared(daemon);
    REQUIRE(inShell(daemon, "printf new >saved; mv saved edited; rm removed; printf + >added").exitCode == 0);
    const Ran second = runScript(daemon, look + "printf er >>edited", policy);
    CHECK(second.out == "new+");
    CHECK(poolFigure(daemon, "hits") == 1);

    CHECK(daemon.ctl({"changes", "apply", second.text("/runId")}).exitCode == 0);
    CHECK(readFile(daemon.project() / "edited") == "newer");
    CHECK_FALSE(std::filesystem::exists(daemon.project() / "first"));
    CHECK(daemon.ctl({"changes", "apply", first.text("/runId")}).exitCode == 0);
    CHECK(readFile(daemon.project() / "first") == "1");
}

TEST_CASE("what a prepared sandbox wrote to disk outlives a killed daemon, and one that only waited leaves nothing") {
    Daemon daemon;
    const Words dev{"-p", "dev"};
    runScript(daemon, "true", dev);
    awaitPrepared(daemon);
    const std::string id = runScript(daemon, "printf work >kept", dev).text("/runId");
    REQUIRE(poolFigure(daemon, "hits") == 1);
    awaitPrepared(daemon);
    CHECK_FALSE(std::filesystem::is_empty(daemon.stateDirectory() / "spare"));
    daemon.kill();
    daemon.start();
    CHECK_FALSE(std::filesystem::exists(daemon.stateDirectory() / "spare"));
    CHECK(daemon.ctl({"changes", "apply", id}).exitCode == 0);
    CHECK(readFile(daemon.project() / "kept") == "work");
}

TEST_CASE("runs share the stored copy of a large git index only while it is unchanged") {
    SKIP_UNLESS(isSystemProgram("git"), "git is missing");
    const Daemon daemon;
    const std::string start = "git init -q && git config user.name n && git config user.email n@localhost && "
                              "touch $(seq -f %060g 3000) && git add . && git commit -qm all";
    REQUIRE(inShell(daemon, start).exitCode == 0);
    const Words dev{"-p", "dev"};
    const std::string first = runScript(daemon, "touch first", dev).text("/runId");
    const std::string second = runScript(daemon, "touch second && git add second", dev).text("/runId");
    REQUIRE(inShell(daemon, "touch mine && git add mine").exitCode == 0);
    const std::string third = runScript(daemon, "git rm -qf mine", dev).text("/runId");
    CHECK(daemon.ctl({"changes", "discard", first}).exitCode == 0);
    CHECK(daemon.ctl({"changes", "apply", third}).exitCode == 0);
    CHECK(daemon.ctl({"changes", "apply", second}).exitCode == 0);
    CHECK(inShell(daemon, "git status --porcelain").out == "A  second\n");
}

TEST_CASE("a plan that is used again takes each run's own command, input and variables") {
    const Daemon daemon;
    const auto ran = [&](const Json& command, const std::string& input, const std::string& zone) {
        return daemon.call("run", {{"policy", "dev"},
                                   {"cwd", daemon.project().path()},
                                   {"command", command},
                                   {"stdin", input},
                                   {"callerEnvironment", {{"TZ", zone}}}});
    };
    CHECK(ran({"sh", "-c", "cat; echo $TZ"}, "a ", "UTC").at("stdout") == "a UTC\n");
    CHECK(ran({"sh", "-c", "echo $TZ; cat"}, "b", "UTC").at("stdout") == "UTC\nb");
    CHECK(ran({"sh", "-c", "echo $TZ; cat"}, "b", "CET").at("stdout") == "CET\nb");
    CHECK(ran({"echo", std::string(1, '\0')}, "", "UTC").at("exitCode") == 125);
    CHECK(ran(Json::array(), "", "UTC").at("exitCode") == 125);
}

TEST_CASE("with --pool-size 0 nothing is prepared") {
    const Daemon daemon({.arguments = {"--pool-size", "0"}});
    for (int round = 0; round < 3; ++round) {
        CHECK(runScript(daemon, "true").exitCode == 0);
    }
    CHECK(poolFigure(daemon, "ready") + poolFigure(daemon, "hits") + poolFigure(daemon, "capacity") == 0);
}

} // namespace sandboxd::test
