#include "tests/e2e/run/runs.hpp"

namespace sandboxd::test {
namespace {

void checkRealWork(const std::string& script) {
    const Daemon daemon;
    const Words mount{"--ro", sourceRoot() / "tests/e2e/run/programs", "-C", "/workspace/input"};
    for (const Words& policy : {Words(), under(daemon, "syscalls: {profile: strict}")}) {
        const Ran ran = runScript(daemon, script, policy + mount);
        CHECK(ran.exitCode == 0);
        CHECK(ran.out == "42\n");
    }
}

} // namespace

TEST_CASE("gcc works under the default and the strict profile") {
    SKIP_UNLESS(isSystemProgram("gcc"), "gcc is missing");
    checkRealWork("cc -O2 -pthread -o /tmp/work work.c && /tmp/work");
}

TEST_CASE("Python works under the default and the strict profile") {
    checkRealWork("python3 work.py");
}

TEST_CASE("Node works under the default and the strict profile") {
    SKIP_UNLESS(isSystemProgram("node"), "node is missing");
    checkRealWork("node work.js");
}

TEST_CASE("Java works under the default and the strict profile") {
    SKIP_UNLESS(isSystemProgram("javac"), "javac is missing");
    checkRealWork("java Work.java");
}

TEST_CASE("git works under the default and the strict profile") {
    SKIP_UNLESS(isSystemProgram("git"), "git is missing");
    checkRealWork("cd && git config --global user.name n && git config --global user.email n@localhost && "
                  "git init -q a && cd a && echo 42 >f && git add f && git commit -qm f && git gc -q && "
                  "git clone -q file://$PWD /tmp/b && cat /tmp/b/f");
}

} // namespace sandboxd::test
