#include "tests/e2e/project/at_terminal.hpp"

namespace sandboxd::test {

TEST_CASE_METHOD(AtTerminal, "shell has a prompt that says so, goes on from the last one, and offers a review") {
    const std::string shell = GENERATE("bash", "dash", "zsh", "fish");
    SKIP_UNLESS(findProgram(shell), shell + " is not installed");
    makeRepository();
    host("mkdir src");
    type("cd src; export SHELL=$(command -v " + shell + "); sandboxctl shell; echo first $?");
    see("(sandbox)");
    type("echo two >>../file; exit 3");
    see("[k]eep");
    press("k Enter");
    see("first 3");
    host("sandboxctl run -p dev -- touch unrelated");

    type("clear; cd ..; sandboxctl shell; echo second $?");
    see("going on from");
    see("(sandbox)");
    type("echo three >>file; exit 0");
    see("[k]eep");
    press("a Enter");
    see("second 0");
    CHECK(host("cat file; ls") == "one\ntwo\nthree\nfile\nsrc\n");
}

TEST_CASE_METHOD(User, "without a terminal, shell reads its input and keeps the changes") {
    host("echo 'echo $SANDBOX_SHELL >made' | SHELL=/bin/sh sandboxctl shell");
    CHECK(host("SHELL=/bin/sh sandboxctl shell -- -c 'cat made'") == "1\n");
    CHECK(host("SHELL=/bin/sh sandboxctl shell --fresh -- -c ls; ls").empty());
}

} // namespace sandboxd::test
