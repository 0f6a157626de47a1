#include "tests/e2e/sandboxes/with_project.hpp"
#include "tests/support/shell.hpp"

namespace sandboxd::test {

TEST_CASE_METHOD(WithProject, "a workload that passes its limit on disk is ended, and its changes are kept",
                 "[kernel]") {
    const std::string fill =
        GENERATE(as<std::string>(), "head -c 12M /dev/zero >big", "head -c 12M /dev/zero >~/big",
                 "mkdir closed; exec 3>closed/big; chmod 0 closed; head -c 12M /dev/zero >&3",
                 "mkdir many; cd many; seq 6000 | xargs touch", "exec 3>gone; rm gone; head -c 12M /dev/zero >&3",
                 "exec 3>/tmp/gone; rm /tmp/gone; head -c 40M /dev/zero >&3");
    CAPTURE(fill);
    policy("maxWorkspaceMb: 100");
    CHECK(runScript(daemon, fill, {"-p", "lasting"}).exitCode == 0);
    ok({"changes", "discard", "--all"});

    policy("maxWorkspaceMb: 8");
    const Ran ran = runScript(daemon, "echo two >>file; " + fill + "; sleep 200", {"-p", "lasting"});
    CHECK(ran.exitCode == 137);
    CHECK_THAT(ran.err, has("past filesystem.maxWorkspaceMb of 8"));
    CHECK(ran.text("/status") == "failed");
    CHECK(ran.text("/violations/0/control") == "filesystem");
    CHECK_THAT(ran.text("/limits/effective/maxWorkspaceMb"), has("watched"));
    ok({"changes", "apply", "last", "file"});
    CHECK(host("cat file") == "one\ntwo\n");
}

TEST_CASE_METHOD(WithProject, "a sandbox that is past its limit can be cleaned up, but cannot grow") {
    policy("maxWorkspaceMb: 8");
    create();
    CHECK(ctl(exec("fallocate -l 30M big; sleep 200")).exitCode == 137);
    CHECK_THAT(ok({"logs", "work"}), has("past filesystem.maxWorkspaceMb"));
    CHECK(in("sleep 0.3; stat -c %s big") == "31457280\n");
    CHECK(ctl(exec("fallocate -l 30M more; sleep 200")).exitCode == 137);
    in("rm big more");
    CHECK(stateOf() == "running");
}

TEST_CASE_METHOD(WithProject, "a limit that was passed between two looks is still reported") {
    policy("maxWorkspaceMb: 8");
    const Ran ran = runRecorded(daemon, {"-p", "lasting", "--", "fallocate", "-l", "30M", "big"});
    CHECK_THAT(ran.err, has("maxWorkspaceMb"));
    CHECK(ran.text("/violations/0/control") == "filesystem");
}

TEST_CASE_METHOD(WithProject, "a workload that would fill the disk is ended while some is left") {
    SKIP_UNLESS(canMount(), "this host does not let a test mount");
    // A daemon of its own, in a mount namespace whose state directory is a small file system.
    const HostPath roomy = policy("maxWorkspaceMb: 4000");
    const TempDir small;
    const Outcome outcome = run(shellCommand(
        "unshare -Urm sh -ec '"
        "mount -t tmpfs -o size=200m,mode=700 small $0; export SANDBOXD_SOCKET=$0/socket; mkfifo $0/ready;"
        "sandboxd --state-dir $0/state --socket $0/socket --ready-fd 3 3>$0/ready & read -r _ <$0/ready;"
        "sandboxctl run -p $1 -- sh -c \"while head -c 1M /dev/zero >>big; do sleep 0.01; done\" || echo code $?;"
        "test $(stat -f -c %a $0) -gt 0 && echo room; sandboxctl changes diff last; kill $!; wait' " +
        small.path().native() + ' ' + roomy.native()));
    CHECK_THAT(outcome.out, has("code 137") && has("room") && has("big"));
    CHECK_THAT(outcome.err, has("the disk that holds the workspace has only"));
}

TEST_CASE_METHOD(WithProject, "where the number of namespaces cannot be limited, doctor and the record say so") {
    SKIP_UNLESS(canMount(), "this host does not let a test mount");
    // As in a container, with a second /proc that lets a sandbox mount its own.
    const TempDir folder;
    const std::string script =
        "mkdir $0/proc; mount -t proc proc $0/proc; mount --bind -o $1 /proc/sys /proc/sys;"
        "export SANDBOXD_SOCKET=$0/socket; mkfifo $0/ready;"
        "sandboxd --state-dir $0/state --socket $0/socket --ready-fd 3 3>$0/ready & read -r _ <$0/ready;"
        "sandboxctl run -- true; sandboxctl doctor; sandboxctl evidence show last --json";
    const auto timesTold = [&](const std::string& mode) {
        return host("mkdir " + (folder / mode).native() + "; unshare -Urmpf --mount-proc sh -ec '" + script + "' " +
                    (folder / mode).native() + ' ' + mode +
                    " | grep -c 'cannot limit the number of namespaces' || true");
    };
    SKIP_UNLESS(timesTold("rw") == "0\n", "/proc/sys is read-only here already");
    CHECK(timesTold("ro") == "2\n");
}

TEST_CASE_METHOD(WithProject, "doctor says whether an overlay or a copy serves, as a run finds it", "[kernel]") {
    const std::string storage = GENERATE("memory", "disk");
    const Outcome ran =
        ctl({"run", "-p", "lasting", "--set", "filesystem.storage=" + storage, "--", "stat", "-f", "-c", "%T", "."});
    REQUIRE(ran.exitCode == 0);
    const Json findings = daemon.call("daemon.doctor").at("host");
    const auto finding =
        std::ranges::find(findings, Json("overlay-" + storage), [](const Json& one) { return one.at("name"); });
    REQUIRE(finding != findings.end());
    CHECK(finding->at("works") == (ran.out == "overlayfs\n"));
    CHECK((ran.err.find("was copied") == std::string::npos) == (ran.out == "overlayfs\n"));
}

} // namespace sandboxd::test
