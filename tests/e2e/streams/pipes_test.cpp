#include "tests/e2e/project/user.hpp"

#include <fmt/format.h>

namespace sandboxd::test {
namespace {

struct InBash : User {
    /// In the script, `run` is a quiet sandboxctl run.
    [[nodiscard]] Outcome bash(const std::string& script) const {
        Command command = shellCommand("");
        command.words = {"bash", "-c", "run() { sandboxctl run -q \"$@\"; }\n" + script};
        return run(command);
    }
    [[nodiscard]] Json lastResult() const { return daemon.call("evidence.show", {{"id", "last"}}).at("result"); }
};

} // namespace

TEST_CASE_METHOD(InBash, "stdout and stderr keep their order in one pipe or file, and the record says so") {
    const std::string both = "sh -c 'for n in $(seq 2000); do echo $n; echo $n >&2; done'";
    const std::string expected = host("seq 2000 | sed p");
    CHECK((bash("run -- " + both + " 2>&1").out == expected));
    CHECK(lastResult().at("stderrInStdout") == true);
    CHECK((bash("run -- " + both + " >>~/log 2>>~/log; cat ~/log").out == expected));
    CHECK((bash("sandboxctl create box >&2; sandboxctl exec -q box -- " + both + " 2>&1").out == expected));
}

TEST_CASE_METHOD(InBash, "stdout and stderr stay apart in two files, in JSON, and when both are thrown away") {
    const std::string both = " -- sh -c 'echo out; echo err >&2' ";
    const Outcome apart = bash("run" + both);
    CHECK(apart.out + '|' + apart.err == "out\n|err\n");
    CHECK(parseJson(bash("run --json" + both + "2>&1").out).at("stderr") == "err\n");
    CHECK(bash("run" + both + ">/dev/null 2>&1").exitCode == 0);
    CHECK(lastResult().at("stderr") == "err\n");
    CHECK_FALSE(lastResult().contains("stderrInStdout"));
}

TEST_CASE_METHOD(InBash, "process substitution gives what it gives outside") {
    const std::string script = GENERATE(
        "$X cat <(echo hello)", "$X diff <(seq 300000) <(seq 300000 | sed 7d)", "$X grep --file=<(echo b) <<<$'a\\nb'",
        "$X paste <(echo 1) <(echo 2) <(echo 3) <(echo 4) <(echo 5) <(echo 6) <(echo 7) <(echo 8) <(echo 9)",
        "$X head -1 <(yes)", "$X echo <(exec sleep 1000 2>&-); kill $!",
        "seq 300000 | $X tee >(cksum >~/sum) | tail -1; until [[ -s ~/sum ]]; do sleep 0.1; done; cat ~/sum; rm ~/sum",
        "seq 3 >~/f; $X cat /dev/fd/3 /proc/self/fd/4 /dev/fd/5 /dev/fd/6 3<~/f 4< <(echo 4) 5< <(echo 5) 6<<<6",
        "$X cp <(echo copied) /dev/fd/7 7>~/f; cat ~/f");
    CAPTURE(script);
    const Outcome outside = bash("X=; " + script);
    REQUIRE_FALSE(outside.out.empty());
    host("sandboxctl create box");
    for (const std::string way : {"run --", "sandboxctl exec -q box --"}) {
        const Outcome within = bash(fmt::format("X='{}'; {}", way, script));
        CHECK(within.out == outside.out);
        CHECK(within.exitCode == outside.exitCode);
    }
}

TEST_CASE_METHOD(InBash, "only the descriptors that are named come in, as pipes, and for that command alone") {
    const std::string list = "sh -c 'for n in $(seq 3 70); do stat -L -c \"$n %F\" /proc/$$/fd/$n; done; :' ";
    const std::string files = " /dev/fd/3 3<~/f 4<~/f";
    CHECK(bash("echo x >~/f;" + list + files).out == "3 regular file\n4 regular file\n");
    CHECK(bash("sandboxctl create box >&2; sandboxctl exec box -- " + list + files).out == "3 fifo\n");
    const Outcome next = bash("sandboxctl exec box -- " + list + "3<~/f");
    CHECK(next.exitCode == 0);
    CHECK(next.out.empty());
    // A script's own descriptor is not taken for the caller's, whose input stays unread.
    CHECK(bash("exec 3< <(echo mine); run -- sh -c 'exec 3</dev/null; cat /dev/fd/3'; cat <&3").out == "mine\n");
}

TEST_CASE_METHOD(InBash, "a further pipe is no way around the limit on output") {
    const std::string write = " -- sh -c 'head -c 5000 /dev/zero >$0' /dev/fd/9 9>~/f; echo $?; wc -c <~/f";
    CHECK(bash("run" + write).out == "0\n5000\n");
    const Outcome cut = bash("run --set resources.outputBytes=4096" + write);
    CHECK(cut.out == "123\n4096\n");
    CHECK_THAT(cut.err, has("/dev/fd/9 was cut"));
}

TEST_CASE_METHOD(InBash, "a pipe that cannot be had is refused, with the reason") {
    const auto [script, reason] = GENERATE(table<std::string, std::string>(
        {{"run -d -- cat <(echo)", "detached"},
         {"run -- cat /dev/fd/3 3<>~/f", "not for both"},
         {"run -- ls /dev/fd/3 3<.", "mount the file"},
         {"run -- cat /dev/fd/300 300</dev/null", "from 3 to 255"},
         {"run --set resources.openFiles=32 -- cat <(echo)", "--set resources.openFiles="},
         {"run -- cat <(:) <(:) <(:) <(:) <(:) <(:) <(:) <(:) <(:) <(:) <(:) <(:) <(:)", "at most 12"}}));
    const Outcome outcome = bash(script);
    CHECK(outcome.exitCode == 125);
    CHECK_THAT(outcome.err, has(reason));
}

} // namespace sandboxd::test
