#include "tests/e2e/everyday/dev_user.hpp"

namespace sandboxd::test {
namespace {

/// Runs `command`, which must fail, and then again with the flags that the failure named.
std::string withAdvice(const DevUser& user, const std::string& before, const std::string& options,
                       const std::string& command) {
    const Outcome failed = user.attempt(before + "; sandboxctl run " + options + " -- " + command);
    REQUIRE(failed.exitCode != 0);
    return user.output(before + "; sandboxctl run " + options + ' ' + advisedFlags(failed.err) + " -- " + command);
}

TEST_CASE("a command that only the host has gets the flag that adds it") {
    const DevUser user;
    const std::string tool = "program \"$HOME/it's here/tool\" 'echo ran'; PATH=\"$HOME/it's here:$PATH\"";
    CHECK(withAdvice(user, tool, "", "tool") == "ran\n");
    CHECK(withAdvice(user, tool, "", "sh -c 'tool || exit 2'") == "ran\n");
    CHECK(withAdvice(user, tool, "", "env tool") == "ran\n");
    CHECK(withAdvice(user, tool, "", "\"$HOME/it's here/tool\"") == "ran\n");
    CHECK(withAdvice(user, tool, "--set process.environment.PATH=/usr/bin", "tool") == "ran\n");
    CHECK_THAT(user.attempt("sandboxctl run -- nowhere").err, has("not found") && !has("--set"));
}

TEST_CASE("a link that leads out of the project gets the flag that mounts its target") {
    const DevUser user;
    user.host("mkdir -p ~/real/data; echo shared >~/real/data/file; ln -s real ~/alias; ln -s ~ home");
    CHECK(withAdvice(user, "ln -sfn ~/real/data src/data", "-p dev", "cat src/data/file") == "shared\n");
    CHECK(withAdvice(user, "ln -sfn ~/alias/data src/data", "", "cat src/data/file") == "shared\n");
    CHECK_THAT(user.attempt("rm src/data; sandboxctl run -- false").err, !has("--set"));
}

TEST_CASE("git in a subdirectory gets the flag that mounts the repository") {
    const DevUser user;
    CHECK(withAdvice(user, "cd src", "", "git log --format=%s") == "first\n");
}

TEST_CASE("a denied call gets the flag that allows it") {
    const DevUser user;
    const std::string trace = "python3 -c 'import ctypes; exit(ctypes.CDLL(None).ptrace(0, 0, 0, 0))'";
    CHECK(withAdvice(user, ":", "", trace).empty());
    CHECK(withAdvice(user, ":", "--set syscalls.deny=[uname,ptrace]", trace).empty());
    CHECK(withAdvice(user, ":", "--set syscalls.deny=[uname]", "uname") == "Linux\n");
}

TEST_CASE("refusals are summed up in one line after a run that succeeded") {
    const DevUser user;
    const std::string target = "localhost:" + std::to_string(freePort());
    const Outcome outcome =
        user.attempt("sandboxctl run -p package-install --set syscalls.deny=[sync] -- sh -c 'sync; sync;"
                     "curl -s --noproxy \"\" -o /dev/null http://" +
                     target + "'");
    CHECK(outcome.exitCode == 0);
    const std::size_t start = outcome.err.find("refused");
    REQUIRE(start != std::string::npos);
    CHECK_THAT(outcome.err.substr(start, outcome.err.find('\n', start) - start),
               has("sync") && has("--allow " + target));
}

} // namespace
} // namespace sandboxd::test
