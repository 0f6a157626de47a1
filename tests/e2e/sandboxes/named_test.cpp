#include "tests/e2e/sandboxes/with_project.hpp"

#include <csignal>

namespace sandboxd::test {
namespace {

std::size_t entriesBelow(const HostPath& directory) {
    return static_cast<std::size_t>(
        std::distance(std::filesystem::recursive_directory_iterator(
                          directory, std::filesystem::directory_options::skip_permission_denied),
                      {}));
}

bool hasChildren(pid_t pid) {
    return run({.words = {"pgrep", "-P", std::to_string(pid)}}).exitCode == 0;
}

} // namespace

TEST_CASE_METHOD(WithProject, "files, home and /tmp outlast a command, a stop and a killed daemon", "[kernel]") {
    host("mkdir -p old/deep; echo x >old/deep/x");
    create();
    in("echo two >>file; rm -r old; mkdir build; echo a >build/a; echo h >~/h; echo t >/tmp/t");
    const std::string look = "cat file build/a ~/h /tmp/t; test ! -e old";
    CHECK(in(look) == "one\ntwo\na\nh\nt\n");
    ok({"stop", "work"});
    CHECK(stateOf() == "stopped");
    CHECK(in(look) == "one\ntwo\na\nh\nt\n");

    Background writer(daemon.ctlCommand(exec("echo late >late; echo written; sleep 600")));
    writer.readUntil("written");
    daemon.kill();
    CHECK(writer.wait().exitCode != 0);
    daemon.start();
    CHECK_THAT(ok({"changes", "diff", "work"}), has("late"));
    CHECK(in(look + "; cat late") == "one\ntwo\na\nh\nt\nlate\n");
    CHECK(host("cat file; ls") == "one\nfile\nold\n");
}

TEST_CASE_METHOD(WithProject, "a run on disk keeps its changes when the daemon is killed", "[kernel]") {
    Background writer(
        daemon.ctlCommand({"run", "-p", "lasting", "--", "sh", "-c", "echo two >>file; echo written; sleep 600"}));
    writer.readUntil("written");
    daemon.kill();
    daemon.start();
    ok({"changes", "apply", "last"});
    CHECK(host("cat file") == "one\ntwo\n");
}

TEST_CASE_METHOD(WithProject, "a .env that a sandbox wrote stays pending when the user makes one too") {
    ok({"create", "work", "-p", "dev"});
    in("echo theirs >.env");
    ok({"stop", "work"});
    host("echo mine >.env");
    for (int start = 0; start < 2; ++start) {
        CHECK_THAT(in("cat .env 2>&-; true"), !has("mine"));
        ok({"stop", "work"});
        CHECK_THAT(ok({"changes", "diff", "work"}), has(".env") && has("conflict"));
    }
    CHECK(daemon.ctl({"rm", "work"}).exitCode != 0);
    daemon.ctl({"changes", "apply", "work"});
    CHECK(host("cat .env") == "mine\n");
    ok({"changes", "apply", "--overwrite", "--include-flagged", "work", ".env"});
    CHECK(host("cat .env") == "theirs\n");
}

TEST_CASE_METHOD(WithProject, "a .env that was discarded does not come back once the user's own is gone") {
    ok({"create", "work", "-p", "dev"});
    in("echo theirs >.env; echo kept >other");
    ok({"stop", "work"});
    host("echo mine >.env");
    in("true");
    ok({"stop", "work"});
    ok({"changes", "discard", "work", ".env"});
    host("rm .env");
    CHECK(in("cat .env other 2>&- || true") == "kept\n");
}

TEST_CASE_METHOD(WithProject, "a sandbox keeps the policy that it was created with") {
    policy("", "resources: {openFiles: 99}");
    create("work", {"--timeout", "1", "-C", "/tmp"});
    std::filesystem::remove(policy(""));
    daemon.restart();
    CHECK(in("ulimit -n; pwd") == "99\n/tmp\n");
    CHECK(ok({"exec", "work", "-C", "/usr", "-e", "CI=yes", "--", "sh", "-c", "echo $CI; pwd"}) == "yes\n/usr\n");
    CHECK(in("echo \"[${CI-}]\"") == "[]\n");
    CHECK(ctl(exec("sleep 600")).exitCode == 124);
    CHECK(stateOf() == "running");
}

TEST_CASE_METHOD(WithProject, "a server in the background keeps running, and keeps its output") {
    create();
    in("mkfifo /tmp/go; (trap 'echo leaving; exit' TERM; read -r w </tmp/go; echo \"out $w\"; echo err >&2; sleep 600 "
       "& wait) &");
    ok({"exec", "work", "-e", "TOKEN=hunter22", "--", "sh", "-c", "echo $TOKEN >/tmp/go"});
    CHECK(eventually([&] { return ok({"logs", "work"}).size() >= 19; }));
    CHECK_THAT(ok({"logs", "work"}), has("out [redacted]\n") && has("err\n"));
    CHECK(eventually([&] { return ctl(exec("pgrep -x sleep")).exitCode == 0; }));
    const Outcome stopped = ctl({"stop", "work"});
    CHECK_THAT(stopped.err, has("ended 2 processes") && has("sleep 600"));
    CHECK_THAT(ok({"logs", "work"}), has("leaving"));
}

TEST_CASE_METHOD(WithProject, "a secret's value is never stored, and a missing one is refused by name") {
    create("work", {"-e", "TOKEN=first-value", "-e", "CI=1", "-e", "UNLISTED=whatever"});
    CHECK(in("echo $TOKEN $CI") == "first-value 1\n");
    ok({"stop", "work"});
    CHECK_THAT(run({.words = {"grep", "-rl", "TOKEN", daemon.stateDirectory()}}).out, has("work.json"));
    CHECK(run({.words = {"grep", "-rl", "first-value", daemon.stateDirectory()}}).out.empty());

    const Outcome missing = ctl(exec("true"));
    CHECK(missing.exitCode == 125);
    CHECK_THAT(missing.err, has("without TOKEN,"));
    CHECK(host("TOKEN=second sandboxctl exec work -- true; sandboxctl exec work -- sh -c 'echo $TOKEN $CI'") ==
          "second 1\n");
    ok({"stop", "work"});
    host("umask 077; mkdir -p ~/.config/sandboxd/secrets; echo third >~/.config/sandboxd/secrets/TOKEN");
    const Outcome third = ctl(exec("echo $TOKEN"));
    CHECK(third.out == "third\n");
    CHECK_THAT(third.err, has("TOKEN from the secrets folder"));
}

TEST_CASE_METHOD(WithProject, "rm refuses pending changes and a running command, unless forced") {
    create();
    in("echo two >>file; sleep 600 &");
    CHECK_THAT(refused({"rm", "work"}), has("1 pending change") && has("--force"));
    CHECK(stateOf() == "running");
    ok({"changes", "discard", "work"});
    CHECK(in("cat file") == "one\n");
    detach("sleep 600");
    CHECK_THAT(refused({"rm", "work"}), has("a command is running"));
    create("other");
    CHECK_THAT(refused({"rm", "--force", "work", "nothing", "other"}), has("no sandbox \"nothing\""));
    CHECK(daemon.call("sandbox.list").at("sandboxes").empty());
    create();
    CHECK(in("cat file") == "one\n");
}

TEST_CASE_METHOD(WithProject, "a fork is independent, and needs the files at rest", "[kernel]") {
    host("echo gone >gone");
    create();
    in("echo two >>file; rm gone; echo h >~/h; sleep 600 &");
    const std::string running = detach("sleep 601");
    CHECK_THAT(refused({"fork", "work", "try-2"}), has("a command is running"));
    CHECK(stateOf("try-2") == "absent");
    ok({"kill", running});
    const Outcome forked = ctl({"fork", "work", "try-2"});
    CHECK(forked.exitCode == 0);
    CHECK_THAT(forked.err, has("sleep 600"));
    CHECK(in("echo three >>file; echo i >>~/h; cat file ~/h; ls", "try-2") == "one\ntwo\nthree\nh\ni\nfile\n");
    CHECK(in("cat file ~/h") == "one\ntwo\nh\n");
    CHECK_THAT(refused({"fork", "work", "try-2"}), has("already"));
    ok({"rm", "--force", "work"});
    ok({"changes", "apply", "try-2"});
    CHECK(host("cat file; ls") == "one\ntwo\nthree\nfile\n");
}

TEST_CASE_METHOD(WithProject, "a fork that is given up still leaves the sandbox stopped, and no copy") {
    create();
    in("trap '' TERM; sleep 600 &");
    Background forking(daemon.ctlCommand({"fork", "work", "copy"}));
    REQUIRE(eventually([&] { return stateOf() == "stopping"; }));
    forking.signal(SIGINT);
    CHECK(eventually([&] { return stateOf() == "stopped" && stateOf("copy") == "absent"; }));
    CHECK(in("cat file") == "one\n");
}

TEST_CASE_METHOD(WithProject, "stop sends each process one SIGTERM, and its command is recorded as cancelled") {
    create();
    const std::string id =
        detach("trap 'echo term >>/tmp/heard; sleep 0.3; exit' TERM; touch /tmp/ready; sleep 600 & wait");
    in("until test -e /tmp/ready; do sleep 0.02; done");
    ok({"stop", "work"});
    CHECK(recordOf(id).at("status") == "cancelled");
    CHECK(in("cat /tmp/heard") == "term\n");
}

TEST_CASE_METHOD(WithProject, "diff reads a live sandbox, and apply stops it first", "[kernel]") {
    create();
    in("echo two >>file; echo h >~/h; sleep 600 &");
    const std::string running = detach("sleep 601");
    CHECK_THAT(ok({"changes", "diff", "work"}), has("file"));
    CHECK_THAT(refused({"changes", "apply", "work"}), has("a command is running"));
    ok({"kill", running});
    const Outcome applied = ctl({"changes", "apply", "last"});
    CHECK(applied.exitCode == 0);
    CHECK_THAT(applied.out + applied.err, has("sleep 600"));
    CHECK(host("cat file") == "one\ntwo\n");
    CHECK(in("echo three >>file; cat file ~/h") == "one\ntwo\nthree\nh\n");
    ok({"changes", "apply", "work"});
    CHECK(host("cat file") == "one\ntwo\nthree\n");
    ok({"rm", "work"});
}

TEST_CASE_METHOD(WithProject, "a conflict is judged against the version that was copied up", "[kernel]") {
    create();
    in("echo inside >>file");
    ok({"stop", "work"});
    host("echo outside >>file");
    in("echo again >>file");
    CHECK(ctl({"changes", "apply", "work"}).exitCode == 1);
    CHECK(host("cat file") == "one\noutside\n");
}

TEST_CASE_METHOD(WithProject, "run --continue goes on from a run's pending changes", "[kernel]") {
    const std::string storage = GENERATE("memory", "disk");
    ok({"run", "-p", "lasting", "--set", "filesystem.storage=" + storage, "--", "sh", "-c", "echo two >>file"});
    CHECK(ok({"run", "-p", "lasting", "--continue", "last", "--", "sh", "-c", "echo three >>file; cat file"}) ==
          "one\ntwo\nthree\n");
    CHECK(ok({"run", "--continue", "last", "--", "sh", "-c", "echo four >>file; wc -l <file"}) == "4\n");
    CHECK(daemon.call("daemon.status").at("changes").size() == 1);
    ok({"changes", "apply", "last"});
    CHECK(host("cat file") == "one\ntwo\nthree\nfour\n");
    CHECK(ctl({"run", "--continue", "0123", "--", "true"}).exitCode == 125);
}

TEST_CASE_METHOD(WithProject, "what cannot be a name is refused") {
    const std::string name = GENERATE("last", "Work", "a/b", "..", "");
    CHECK_THAT(refused({"create", name}), has("name"));
    CHECK(daemon.call("sandbox.list").at("sandboxes").empty());
}

TEST_CASE_METHOD(WithProject, "sandboxes and services share their names") {
    create("web");
    daemon.project().write("web/service.yaml", "id: web\ncommand: 'true'\nport: " + std::to_string(freePort()) + '\n');
    CHECK_THAT(refused({"service", "up", "./web"}), has("the name of a sandbox"));
    CHECK_THAT(refused({"create", "web"}), has("already"));
    ok({"rm", "web"});
    refused({"service", "up", "./web"});
    CHECK_THAT(refused({"create", "web"}), has("the name of a service"));
}

TEST_CASE_METHOD(WithProject, "an exact name beats the start of an id, and kill stops the sandbox") {
    const std::string other = ok({"run", "-d", "--", "sleep", "600"}).substr(0, 4);
    create(other);
    const Stragglers stragglers;
    in(stragglers.script() + "echo here >/tmp/mark", other);
    REQUIRE(stragglers.appear());
    ok({"kill", other});
    CHECK(stragglers.alive() == 0);
    CHECK(stateOf(other) == "stopped");
    CHECK(daemon.call("daemon.status").at("runs").size() == 1);
    CHECK(in("cat /tmp/mark", other) == "here\n");
}

TEST_CASE_METHOD(WithProject, "a create that is refused leaves nothing, not even its name") {
    const std::size_t before = entriesBelow(daemon.stateDirectory() / "sandboxes");
    CHECK_THAT(refused({"create", "work", "--ro", "/no/such/path"}), has("/no/such/path"));
    const std::string port = std::to_string(freePort());
    create("holder", {"--publish", port, "--set", "network.mode=loopback"});
    CHECK_THAT(refused({"create", "work", "--publish", port, "--set", "network.mode=loopback"}), has(port));
    ok({"rm", "holder"});
    CHECK(entriesBelow(daemon.stateDirectory() / "sandboxes") == before);
    create();
}

TEST_CASE_METHOD(WithProject, "each command has a record of its own, below the sandbox's") {
    CHECK(ok({"run", "--name", "work", "-p", "lasting", "--", "echo", "first"}) == "first\n");
    const Json first = recordOf("last");
    CHECK(ctl(exec("exit 3")).exitCode == 3);
    ok({"stop", "work"});
    const Json second = recordOf("last");
    CHECK(first.at("result").at("stdout") == "first\n");
    CHECK(second.at("result").at("exitCode") == 3);
    CHECK(second.at("sandbox") == "work");
    CHECK(second.at("parentRunId") == first.at("parentRunId"));
    CHECK_THAT(second.at("limits").at("effective").at("maxWorkspaceMb").get<std::string>(), has("watched"));
    const Json whole = recordOf(first.at("parentRunId"));
    CHECK(whole.at("status") == "completed");
    CHECK(whole.at("result").at("reason") == "stopped on request");
    ok({"evidence", "verify"});
}

TEST_CASE_METHOD(WithProject, "commands that come together start a stopped sandbox once") {
    create();
    ok({"stop", "work"});
    host(
        "for n in 1 2 3 4 5 6; do sandboxctl exec work -- sh -c 'readlink /proc/self/ns/pid >>/tmp/seen' & done; wait");
    CHECK(in("wc -l </tmp/seen; sort -u /tmp/seen | wc -l") == "6\n1\n");
}

TEST_CASE_METHOD(WithProject, "what is planted in a writable repository is disarmed after each command") {
    makeRepository();
    create("work", {"--set", "filesystem.project=writable"});
    const Outcome planted = ctl(exec("echo /tmp/elsewhere >.git/commondir"));
    CHECK_THAT(planted.err, has("commondir"));
    CHECK_FALSE(std::filesystem::exists(daemon.project() / ".git/commondir"));
    CHECK(stateOf() == "running");
}

TEST_CASE_METHOD(WithProject, "30 sandboxes leave no descriptor, process or file, and a stopped one has no process") {
    const auto cycle = [&](int count) {
        for (int round = 0; round < count; ++round) {
            const std::string name = "box-" + std::to_string(round);
            daemon.call("sandbox.create", {{"name", name}, {"policy", "lasting"}, {"cwd", daemon.project().path()}});
            const Json ran =
                daemon.call("exec", {{"id", name}, {"command", {"sh", "-c", "echo x >new; echo y >~/y; sleep 600 &"}}});
            REQUIRE(ran.at("exitCode") == 0);
            daemon.call("sandbox.remove", {{"id", name}, {"force", true}});
        }
    };
    cycle(2);
    create();
    CHECK(hasChildren(daemon.pid()));
    ok({"stop", "work"});
    CHECK_FALSE(hasChildren(daemon.pid()));
    const std::size_t descriptors = daemon.openDescriptors();
    const std::size_t files = entriesBelow(daemon.stateDirectory());
    cycle(30);
    CHECK(eventually([&] { return daemon.openDescriptors() <= descriptors; }));
    CHECK(eventually([&] { return entriesBelow(daemon.stateDirectory()) <= files; }));
    CHECK_FALSE(hasChildren(daemon.pid()));
}

} // namespace sandboxd::test
