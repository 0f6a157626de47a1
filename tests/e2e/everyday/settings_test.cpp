#include "tests/e2e/everyday/dev_user.hpp"

#include <unistd.h>

namespace sandboxd::test {
namespace {

TEST_CASE("the caller's umask, name, locale and time zone come in, under callerSettings only") {
    const DevUser user;
    const std::string caller = "umask 077; export USER=ada LOGNAME=ada TZ=UTC-3 LC_TIME=C LC_TOKEN=decoy;";
    const std::string show = R"( sh -c 'umask; whoami; echo $USER $LOGNAME $LC_TIME $LC_TOKEN; date +%z')";
    CHECK(user.output(caller + "dev" + show) == "0077\nada\nada ada C\n+0300\n");
    CHECK_THAT(user.output(caller + "sandboxctl run --" + show), has("0022\nsandbox\n\n"));
    CHECK(user.output("unset USER LOGNAME LANG LC_ALL; dev printenv USER LANG") == "sandbox\nC.UTF-8\n");
}

TEST_CASE("a terminal's own description comes in") {
    const DevUser user;
    user.host("printf 'unusual|test,\\n\\tcols#123,\\n' >~/source; tic -o ~/.terminfo ~/source");
    CHECK(user.output("unset COLUMNS; TERM=unusual dev tput cols") == "123\n");
}

TEST_CASE("any variable that the caller names comes in, but not sandboxd's own") {
    const DevUser user;
    for (const std::string policy : {"dev", "package-install", "coding-agent"}) {
        CHECK(user.output("NAMED=yes OTHER=no sandboxctl run -p " + policy +
                          " -e CI=1 -e NAMED -e SANDBOX_RUNTIME=x "
                          "-- sh -c 'echo $CI $NAMED $OTHER $SANDBOX_RUNTIME'") == "1 yes " + testedRuntime() + '\n');
    }
    const Outcome dropped = user.attempt("sandboxctl run -e CI=1 -- printenv CI");
    CHECK(dropped.out.empty());
    CHECK(user.output("sandboxctl run -e CI=1 " + advisedFlags(dropped.err) + " -- printenv CI") == "1\n");
}

TEST_CASE("git's global ignore and attributes come in") {
    const DevUser user;
    user.host("mkdir -p ~/.config/git; printf '*.swp' >~/.config/git/ignore; touch notes.swp .env;"
              "echo '*.txt eol=crlf' >~/attributes; git config --global core.attributesFile '~/attributes'");
    CHECK(user.output("dev git status --porcelain").empty());
    CHECK(user.output("dev git check-attr eol src/a.txt") == "src/a.txt: eol: crlf\n");
}

TEST_CASE("git's harmless settings come in through includes, and no others") {
    const DevUser user;
    user.host(R"sh(
        git config -f ~/work user.name 'A "B" \C; #D'
        git config -f ~/never user.email never@example.test
        git config --global "includeIf.gitdir:$PWD/.path" work
        git config --global "includeIf.gitdir:/elsewhere/.path" never
        printf '\357\273\277[CORE]\r\n\r\n\tAutoCRLF = input\r\n[init]\r\ndefaultBranch=trunk\r\n' >~/more
        git config --global include.path more
        git config --global credential.helper decoy
        git config --global http.extraHeader 'Authorization: decoy'
        git config --global url.https://decoy@example.test/.insteadOf https://example.test/
        git config --global filter.lfs.clean 'TOKEN=decoy git-lfs clean -- %f')sh");
    const std::string ask =
        "sh -c 'for key in user.name user.email core.autocrlf init.defaultBranch; do git config $key; done'";
    CHECK(user.output(ask) == "A \"B\" \\C; #D\ntester@example.test\ninput\ntrunk\n");
    CHECK(user.output("dev " + ask) == user.output(ask));
    CHECK_THAT(user.output("git config --list"), has("decoy"));
    CHECK_THAT(user.output("dev git config --list"), !has("decoy"));
}

TEST_CASE("a git config that cannot be read gets a notice") {
    const DevUser user;
    CHECK_THAT(user.attempt("echo '[broken' >>~/.gitconfig; sandboxctl run -p dev -- true").err,
               has("git settings stay out"));
}

TEST_CASE("git LFS makes a pointer") {
    SKIP_UNLESS(::access("/usr/bin/git-lfs", X_OK) == 0, "git-lfs is not installed");
    const DevUser user;
    user.host("git lfs install --skip-repo; echo '*.bin filter=lfs -text' >.gitattributes; echo payload >big.bin");
    CHECK_THAT(user.output("dev sh -c 'git add -A && git cat-file blob :big.bin'"), has("oid sha256:"));
}

TEST_CASE("the CPU topology is there, and no more of /sys") {
    const DevUser user;
    const std::string read = "cat /sys/devices/system/cpu/possible";
    CHECK(user.output("dev " + read) == user.output(read));
    CHECK(user.output("dev ls /sys/devices /sys/devices/system") ==
          "/sys/devices:\nsystem\n\n/sys/devices/system:\ncpu\n");
}

TEST_CASE("man works") {
    SKIP_UNLESS(::access("/etc/manpath.config", R_OK) == 0, "man-db is not installed");
    const DevUser user;
    user.daemon.project().write("page.1", ".TH PAGE 1\n.SH NAME\npage \\- some words\n");
    CHECK(user.output("dev cat /etc/manpath.config") == user.output("cat /etc/manpath.config"));
    CHECK(user.output("sandboxctl run -- man -l page.1") == user.output("man -l page.1"));
    CHECK(user.output("dev man -l page.1") == user.output("man -l page.1"));
}

TEST_CASE("the policy that a manifest picks gains nothing of the caller's") {
    const DevUser user;
    user.daemon.policy("generous", "extends: dev\nfilesystem: {home: logins}");
    user.daemon.project().write("app/service.yaml", "id: app\npolicy: generous\ncommand: python3\n"
                                                    "args: [-m, http.server, '8123']\nport: 8123\npublish: none\n"
                                                    "secrets: [TOKEN, EDITOR]\n");
    const std::string up =
        "program ~/bin/mine true; PATH=~/bin:$PATH TOKEN=decoy EDITOR=listed sandboxctl service up ./app ";
    const std::string look =
        " >&2; sandboxctl exec app -- sh -c 'echo $TOKEN $EDITOR; command -v mine; git config user.name; true';"
        "sandboxctl service down app >&2; sandboxctl home list --json | jq '.homes | length'";
    CHECK(user.output(up + look) == "listed\n0\n");
    CHECK(user.output(up + "-p generous" + look) == "listed\nTester\n1\n");
}

} // namespace
} // namespace sandboxd::test
