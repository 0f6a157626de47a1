#include "tests/e2e/agent/with_agent.hpp"

namespace sandboxd::test {

using AgentUser = WithAgent<User>;

TEST_CASE_METHOD(AgentUser, "an agent commits in a private copy with the key outside, and a second start remembers") {
    const std::string inside = withKey("sandboxctl agent standin --name work");
    CHECK_THAT(inside, has("STANDIN_KEY=sandboxd-placeholder") && !has("real-key") && has("changes"));
    CHECK_THAT(model.requests().at(0), has("GET /v1/ask") && has("x-key: real-key"));
    CHECK(host("cat file") == "one\n");
    CHECK(withKey("sandboxctl agent standin --name work -q --yolo -- cat file") == "flag --no-prompts\none\ntwo\n");
    host("sandboxctl changes apply work; sandboxctl rm work");
    CHECK(host("git log --format=%s; git status --short") == "second\nfirst\n");
    CHECK(withKey("sandboxctl agent standin -q -- 'cd ~/.standin; cat settings history'") == "onboarded\nseen\n");
}

TEST_CASE_METHOD(AgentUser, "with no terminal an agent has the caller's streams, and gives its exit code") {
    CHECK(withKey("echo typed | sandboxctl agent standin -q -- 'cat; test -t 1 || exit 7' || echo $?") == "typed\n7\n");
}

TEST_CASE_METHOD(AgentUser, "each start has the options that it was given, and the changes of the last") {
    withKey("sandboxctl agent standin --set process.environment.A=first -- 'echo $A >note'");
    CHECK(
        withKey("mkdir sub; cd sub; sandboxctl agent standin -q -e B=second -- 'cat ../note; echo $A$B ${PWD##*/}'") ==
        "first\nsecond sub\n");
    daemon.restart();
    CHECK(host("sandboxctl list --json | grep -c '\"name\"'") == "1\n");
    CHECK(withKey("sandboxctl agent standin -q -- 'cat note; echo $A$B'") == "first\n\n");
}

TEST_CASE_METHOD(AgentUser, "agents with names work side by side, and none takes over another sandbox") {
    withKey("sandboxctl agent standin --name a -d -- 'echo a >file; touch /tmp/ready; exec sleep 600';"
            "sandboxctl exec a -- sh -c 'until test -e /tmp/ready; do sleep 0.02; done'");
    CHECK(withKey("sandboxctl agent standin --name b -q -- cat file") == "one\n");
    CHECK(withKey("sandboxctl agent standin --name a -q -- cat file") == "a\n");
    CHECK_THAT(refusal("sandboxctl agent standin --name a --set resources.cpu=1 -- true"), has("a command is running"));
    host("sandboxctl stop a");
    CHECK_THAT(refusal("sandboxctl agent standin --name a --in-place -- true"), has("pending changes"));
    CHECK(withKey("sandboxctl exec -q a -- cat file") == "a\n");

    host("sandboxctl create mine -p dev");
    CHECK_THAT(refusal("sandboxctl agent standin --name mine -- true"), has("another home"));
    CHECK_THAT(refusal("git init -q other; cd other; sandboxctl agent standin --name b -- true"),
               has("another project"));
}

TEST_CASE_METHOD(AgentUser, "in place an agent commits to the project itself, and cannot plant a hook") {
    withKey("sandboxctl agent standin -- touch .git/hooks/pre-commit");
    withKey("mkdir sub; cd sub; sandboxctl agent standin --in-place -- "
            "'echo two >../file; git commit -qam second; ! touch ../.git/hooks/pre-commit'");
    CHECK(host("git log -1 --format=%s; test ! -e .git/hooks/pre-commit") == "second\n");
}

TEST_CASE_METHOD(AgentUser, "an agent is never taken from the project") {
    const std::string plant = "mkdir -p bin; printf '#!/bin/sh\\necho planted' >bin/standin; chmod +x bin/standin; ";
    CHECK(withKey(plant + "PATH=$PWD/bin:$PATH; standin") == "planted\n");
    const std::string said = withKey("ln -s $PWD/bin ~/linked; PATH=bin:$PWD/bin:~/linked:$PATH; mkdir sub; cd sub;"
                                     "sandboxctl agent standin -- echo installed");
    CHECK_THAT(said, has("installed\n") && has("runs in place of") && !has("planted"));
    std::filesystem::remove(installed / "standin");
    CHECK_THAT(refusal("sandboxctl agent standin"), has("not on your PATH"));
    CHECK_THAT(refusal("ln -s /bin bin/way; ln -s $PWD/bin/way/sh " + installed.path().native() +
                       "/standin; sandboxctl agent standin"),
               has("the project could have put it there"));
    CHECK_THAT(refusal("cd; sandboxctl agent standin"), has("change to a project"));
}

TEST_CASE_METHOD(AgentUser, "a key goes to a URL from the environment only once that is confirmed") {
    const HttpServer other(always(httpOk("echo from the other")));
    const std::string otherUrl = "http://" + other->at();
    const std::string exported = "export STANDIN_URL=" + otherUrl + "; ";
    CHECK_THAT(withKey("sandboxctl agent standin --base-url " + otherUrl), has("from the other"));
    CHECK_THAT(withKey(exported + "sandboxctl agent standin --plan"), has("once you have confirmed"));
    CHECK_THAT(refusal(exported + "sandboxctl agent standin"), has(otherUrl) && has(".envrc"));
    CHECK(other.requests().size() == 1);
    withKey(exported + "sandboxctl agent standin --base-url " + otherUrl);
    CHECK_THAT(withKey(exported + "sandboxctl agent standin"), has("from the other") && has(" to " + otherUrl));
    CHECK_THAT(refusal("STANDIN_URL=" + otherUrl + "/elsewhere sandboxctl agent standin"), has("confirmed"));
    CHECK_THAT(refusal(exported + "unset STANDIN_KEY; sandboxctl agent standin"), has("no key to send"));
    CHECK_THAT(refusal("sandboxctl agent standin --base-url nonsense"), has("--base-url: "));
    CHECK(model.requests().empty());
}

TEST_CASE_METHOD(AgentUser, "of the user's own files only the instructions come in, and plan and evidence say so") {
    host("mkdir ~/.standin; cd ~/.standin; echo rules >RULES.md; echo mine >token; echo mine >history");
    CHECK(keyless("sandboxctl agent standin -q --evidence record -- "
                  "'cd ~/.standin; cat RULES.md; ls; ! (echo more >>RULES.md) 2>/dev/null'") ==
          "rules\nRULES.md\nsettings\n");
    for (const std::string& text : {host("cat record"), keyless("sandboxctl agent standin --plan")}) {
        CHECK_THAT(text, has("/home/sandbox/.standin/RULES.md") && has("/home/sandbox/.standin/settings") &&
                             has("login: ~/.standin/token"));
    }
}

TEST_CASE_METHOD(AgentUser, "agent list shows what is installed and which key was found, and names a broken profile") {
    const std::string table = withKey("sandboxctl agent list");
    CHECK_THAT(table, has((installed / "standin").native()) && has("STANDIN_KEY") && !has("real-key") && has("codex"));
    profile("broken", "program: x\nyollo: [a]\n");
    CHECK_THAT(keyless("! sandboxctl agent list"), has("broken.yaml:2:1") && has("standin"));
    CHECK_THAT(refusal("sandboxctl agent cluade"), has("claude"));
    CHECK_THAT(host("sandboxctl __complete -- agent st"), has("standin"));
}

TEST_CASE_METHOD(AgentUser, "a profile's arguments get the values that variables have inside, and stay text") {
    profile("second", R"(extends: standin
arguments: ['--url=${STANDIN_URL}', '--$(id) `id` "$HOME"']
)");
    CHECK_THAT(withKey("sandboxctl agent second -q -- '--${HOME}' true"),
               has("flag --url=http://127.0.0.1:") && has("/v1\nflag --$(id) `id` \"$HOME\"\nflag --${HOME}\n"));
}

} // namespace sandboxd::test
