#include "tests/e2e/agent/with_agent.hpp"

#include <fmt/format.h>

namespace sandboxd::test {
namespace {

struct TwoProjects : WithAgent<User> {
    TwoProjects() { host("git init -q a; git init -q b"); }

    /// The script runs in the agent's own folder.
    std::string in(const std::string& project, const std::string& script, const std::string& options = "-q") const {
        return keyless(
            fmt::format("cd {}; sandboxctl agent standin {} -- 'cd ~/.standin; {}'", project, options, script));
    }
};

} // namespace

TEST_CASE_METHOD(TwoProjects, "a login is kept for every project, and nothing else of a home is") {
    CHECK_THAT(in("a", "echo 1 >token; echo hook >settings; echo hook >hooks", ""), has("needs a login"));
    CHECK(in("a", "cat token settings") == "1\nhook\n");
    CHECK(in("b", "cat token settings; ls") == "1\nonboarded\nsettings\ntoken\n");
    CHECK_THAT(keyless("sandboxctl agent list"), has("kept"));
    CHECK(withKey("cd a; sandboxctl agent standin -q -- 'ls ~/.standin'") == "hooks\nsettings\n");

    in("b", "rm token");
    CHECK(in("a", "ls") == "hooks\nsettings\n");
    in("a", "echo 2 >token");
    host("sandboxctl home rm standin-login");
    CHECK(in("a", "ls") == "hooks\nsettings\n");
}

TEST_CASE_METHOD(TwoProjects, "a token that is replaced by rename reaches an agent that is running") {
    in("a", "until grep -qs 1 token; do sleep 0.05; done; echo 2 >new; mv new token; sleep 600", "-d");
    CHECK(in("b", "echo 1 >token; until grep -qs 2 token; do sleep 0.05; done; cat token") == "2\n");
}

TEST_CASE_METHOD(TwoProjects, "what is more than a token is not shared, and no link in a home is followed") {
    in("a", "echo 1 >token");
    const std::string secret = "-e SECRET=" + installed.write("secret", "3\n").native();
    const std::string misdeed =
        GENERATE(as<std::string>(), R"(printf %s "[{\"c\\u006fmmand\": 2}]" >token)", "echo not-json >token",
                 "rm token; mkfifo token", "head -c 1M /dev/zero >token", "ln -sf $SECRET token",
                 "cd; mv .standin away; ln -s away .standin");
    CHECK_THAT(in("a", misdeed, secret), has("is not shared") && !has("not-json"));
    CHECK(in("b", "cat token") == "1\n");
}

TEST_CASE_METHOD(TwoProjects, "the port of a login is published until there is one") {
    const std::uint16_t port = freePort();
    profile("browsing", fmt::format("extends: standin\nlogin: {{ports: [{}]}}\n", port));
    const std::string published = fmt::format("published ports {}", port);
    CHECK_THAT(keyless("sandboxctl agent browsing --plan"), has(published));
    CHECK_THAT(withKey("sandboxctl agent browsing --plan"), !has(published));
    keyless("sandboxctl agent browsing -- 'echo 1 >~/.standin/token'");
    CHECK_THAT(keyless("sandboxctl agent browsing --plan"), !has(published));
    CHECK_THAT(withKey("sandboxctl agent browsing --plan --login"), has(published));

    profile("browsing", fmt::format("extends: standin\nlogin: {{ports: [{}]}}\n", model->port()));
    CHECK_THAT(keyless("sandboxctl agent browsing --login -- true"), has("is in use"));
}

} // namespace sandboxd::test
