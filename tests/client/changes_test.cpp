#include "tests/client/pseudo_terminal.hpp"
#include "tests/client/scripted_daemon.hpp"
#include "tests/support/catch.hpp"

#include <csignal>

namespace sandboxd::test {
namespace {

Json addedFile(const std::string& path, Json more = Json::object()) {
    more.update({{"directory", "/p"}, {"path", path}, {"after", {{"mode", "644"}, {"bytes", 4}}}});
    return more;
}

struct WithChanges {
    ScriptedDaemon daemon;
    PseudoTerminal terminal;
    Json diff{{"runId", "r1"},
              {"digest", "one"},
              {"changes",
               {addedFile(".envrc", {{"flagged", "direnv runs it"}}), addedFile("a", {{"lines", {{"added", 1}}}}),
                addedFile("b"), addedFile("both", {{"conflict", "it changed on the host"}}), addedFile("c"),
                addedFile("modules/x", {{"ignored", "modules"}})}}};

    [[nodiscard]] ClientOptions onTerminal(const std::string& variables = "") const {
        return {.in = terminal.slave.get(), .out = terminal.slave.get(), .wrapper = variables + " exec \"$@\" 2>&1"};
    }
    /// Answers the next call, which must be of `method`, and returns its parameters.
    Json serve(const std::string& method, const Json& result) {
        const Json call = daemon.next();
        REQUIRE(call["method"] == method);
        daemon.answer(result);
        return call["params"];
    }
    /// Answers a review's question of what some paths bring in: nothing but themselves.
    void serveSelection() {
        const Json call = daemon.next();
        REQUIRE(call["method"] == "changes.diff");
        Json selected = Json::array();
        for (const Json& change : diff["changes"]) {
            for (const Json& path : call["params"]["paths"]) {
                if (isWithin("/p/" + change["path"].get<std::string>(), path.get<std::string>())) {
                    selected.push_back(change);
                }
            }
        }
        daemon.answer({{"changes", selected}});
    }
    void notify(const std::string& method, const Json& params) {
        daemon.send({{"method", method}, {"params", params}});
    }
    void expectNoCall() { CHECK_THROWS_WITH(daemon.next(), has("hung up")); }
};

} // namespace

TEST_CASE_METHOD(WithChanges, "diff --json lists every file, however the daemon split its answer") {
    Client client(daemon, {"changes", "diff", "--json", "last", "./src/../lib/"});
    CHECK(daemon.next()["params"]["paths"] == Json{daemon.home() / "lib"});
    notify("changes.part", {{"changes", {addedFile("first")}}});
    daemon.answer(diff);
    CHECK(client.wait() == 0);
    const Json changes = parseJson(client.out())["changes"];
    CHECK(changes.size() == 7);
    CHECK(changes.front()["path"] == "first");
    CHECK(changes.back()["path"] == "modules/x");
}

TEST_CASE_METHOD(WithChanges, "a patch in a file is exact and whole, with no listing, colour or pager") {
    Client client(daemon, {"changes", "diff", "-p", "last"}, {.wrapper = "PAGER=false exec \"$@\""});
    const Json request = daemon.next()["params"];
    CHECK(request["patch"] == "exact");
    CHECK(request["paths"].empty());
    notify("changes.part", {{"patch", "+one\r\n"}});
    daemon.answer({{"patch", "+two\n"}, {"notices", {"mind this"}}});
    CHECK(client.wait() == 0);
    CHECK(client.out() == "+one\r\n+two\n");
    CHECK_THAT(client.err(), has("mind this"));
}

TEST_CASE_METHOD(WithChanges, "on a terminal a patch is coloured, goes through the pager, and has only source") {
    Client client(daemon, {"changes", "diff", "-p", "last"}, onTerminal("PAGER='sed s/^/paged:/; echo $LESS'"));
    serve("changes.diff", diff);
    const Json request = serve("changes.diff", {{"patch", "diff --git a/a b/a\n+++ b/a\n@@ -0,0 +1 @@\n+\tnew\n"}});
    CHECK(request["id"] == "r1");
    CHECK(request["paths"] == Json{"/p/.envrc", "/p/a", "/p/b", "/p/both", "/p/c"});
    CHECK_THAT(terminal.readThrough("-R -FX"), has("modules/") && has("paged:\x1b[32m+\tnew\x1b[0m"));
    CHECK(client.wait() == 0);
}

TEST_CASE_METHOD(WithChanges, "a pager that is off, empty or missing loses no text") {
    const auto [variables, flag] = GENERATE(table<std::string, std::string>(
        {{"PAGER=true", "--no-pager"}, {"PAGER=", "--all"}, {"PAGER=/no/such/pager", "--all"}}));
    Client client(daemon, {"changes", "diff", flag, "last"}, onTerminal("NO_COLOR=1 " + variables));
    serve("changes.diff", diff);
    CHECK_THAT(terminal.readThrough("in conflict"), has("added    a +1\r\n") && !has("\x1b"));
    CHECK(client.wait() == 0);
}

TEST_CASE_METHOD(WithChanges,
                 "a long call shows its progress on a terminal, and Ctrl-C ends it and says how to go on") {
    Client client(daemon, {"changes", "apply", "r1"}, onTerminal());
    CHECK(daemon.next()["params"]["progress"] == true);
    notify("changes.progress", {{"step", "copying"}, {"done", 50}, {"total", 200}});
    terminal.readThrough("copying: 25% (50 of 200)");
    client.signal(SIGINT);
    CHECK_THAT(terminal.readThrough("\n"), has("\r\x1b[Ksandboxctl: interrupted") && has("still pending"));
    CHECK(client.wait() == -SIGINT);
    expectNoCall();
}

TEST_CASE_METHOD(WithChanges, "a review carries its answers out at the end, each on exactly its own files") {
    Client client(daemon, {"changes", "review", "last"}, onTerminal());
    serve("changes.diff", diff);
    terminal.type("s\nv\n");
    CHECK(serve("changes.diff", {{"patch", "+the contents\n"}})["paths"] == Json{"/p/a"});
    terminal.readThrough("+the contents");
    // Neither an empty line nor "apply" answers a conflict.
    terminal.type("d\nback\n Apply \nd\n\na\no\nr\n");
    serve("changes.diff", diff);
    serveSelection();
    serveSelection();
    const Json plain = serve("changes.apply", {{"applied", 3}});
    CHECK(plain["id"] == "r1");
    CHECK(plain["paths"] == Json{"/p/a", "/p/c", "/p/modules"});
    CHECK(plain["includeFlagged"] == false);
    CHECK(plain["overwrite"] == false);
    const Json forced = serve("changes.apply", {{"applied", 1}});
    CHECK(forced["paths"] == Json{"/p/both"});
    CHECK(forced["overwrite"] == true);
    CHECK(serve("changes.discard", {{"files", 1}})["paths"] == Json{"/p/b"});
    CHECK(client.wait() == 0);
}

TEST_CASE_METHOD(WithChanges, "a flagged file is applied only by its own answer") {
    const bool answered = GENERATE(false, true);
    Client client(daemon, {"changes", "review", "last"}, onTerminal());
    serve("changes.diff", diff);
    terminal.type(answered ? "a\nq\n" : "r\n");
    serve("changes.diff", diff);
    serveSelection();
    const Json request = serve("changes.apply", {{"refused", {addedFile("a", {{"conflict", "too late"}})}}});
    CHECK(request["includeFlagged"] == answered);
    CHECK(request["paths"] == (answered ? Json{"/p/.envrc"} : Json{"/p/a", "/p/b", "/p/c", "/p/modules"}));
    CHECK(client.wait() == 1);
}

TEST_CASE_METHOD(WithChanges, "a review that is interrupted, or whose changes grew meanwhile, does nothing") {
    Client client(daemon, {"changes", "review", "last"}, onTerminal());
    serve("changes.diff", diff);
    terminal.type("d\n");
    terminal.readThrough("2/6");
    SECTION("Ctrl-C") {
        client.signal(SIGINT);
        CHECK(client.wait() == -SIGINT);
    }
    SECTION("the terminal is closed") {
        terminal.master.reset();
        CHECK(client.wait() == 1);
    }
    SECTION("other changes") {
        if (GENERATE(false, true)) {
            diff["digest"] = "two";
        } else {
            diff.erase("digest");
            diff["changes"].push_back(addedFile("modules/y"));
        }
        terminal.type("q\n");
        serve("changes.diff", diff);
        terminal.readThrough("nothing was done");
        CHECK(client.wait() == 1);
    }
    expectNoCall();
}

TEST_CASE_METHOD(WithChanges, "a running sandbox cannot swap a file that was viewed for another of its size") {
    const std::string later = GENERATE("+good\n", "+evil\n");
    diff.erase("digest");
    Client client(daemon, {"changes", "review", "work"}, onTerminal());
    serve("changes.diff", diff);
    terminal.type("v\na\nq\n");
    serve("changes.diff", {{"patch", "+good\n"}});
    serve("changes.diff", diff);
    serve("changes.diff", {{"patch", later}});
    if (later == "+good\n") {
        serveSelection();
        serve("changes.apply", Json::object());
    }
    CHECK(client.wait() == (later == "+good\n" ? 0 : 1));
    expectNoCall();
}

TEST_CASE_METHOD(WithChanges, "with no id a review takes the newest changes of this project") {
    const auto pending = [](const char* id, const HostPath& directory) {
        return Json{{"runId", id}, {"directories", {directory}}};
    };
    Client client(daemon, {"changes", "review"}, onTerminal());
    const HostPath here = daemon.home().path();
    serve("changes.list", {{"pending",
                            {pending("old", here), pending("new", here), pending("beside", here.native() + "-2"),
                             pending("below", here / "other")}}});
    serve("sandbox.list", {{"sandboxes", Json::array()}});
    CHECK(serve("changes.diff", diff)["id"] == "new");
    terminal.type("\x04");
    terminal.readThrough("still pending");
    CHECK(client.wait() == 0);
    expectNoCall();
}

TEST_CASE_METHOD(WithChanges, "what could discard more than was meant is refused before any call") {
    for (const Words& words : {Words{"changes", "discard"}, Words{"changes", "discard", "--all", "r1"},
                               Words{"changes", "discard", "r1", ""}, Words{"changes", "review", "--json"}}) {
        CHECK(Client(daemon, words).wait() == 2);
    }
    Client review(daemon, {"changes", "review", "r1"});
    CHECK(review.wait() == 1);
    CHECK_THAT(review.err(), has("needs a terminal"));
}

TEST_CASE_METHOD(WithChanges, "a refused git directory is one line, and --overwrite is not offered for it") {
    const Json why{{"conflict", "git is busy"}, {"inRepository", true}};
    Client client(daemon, {"changes", "apply", "last"});
    serve("changes.apply", {{"refused", {addedFile(".git/index", why), addedFile(".git/refs/heads/main", why)}}});
    CHECK(client.wait() == 1);
    CHECK_THAT(client.out(), has("  git      .git\n           conflict: git is busy\nApplied"));
    CHECK_THAT(client.err(), has("stay pending") && !has("--overwrite"));
}

TEST_CASE_METHOD(WithChanges, "undo names what it left applied, and exits 1") {
    Client client(daemon, {"changes", "undo", "last"});
    serve("changes.undo", {{"runId", "r1"},
                           {"undone", 2},
                           {"remaining", 2},
                           {"refused", {addedFile("a", {{"conflict", "it was edited since"}})}}});
    CHECK(client.wait() == 1);
    CHECK_THAT(client.out(), has("conflict: it was edited since") && has("Undid 2 changes from r1; 2 now pending."));
}

TEST_CASE_METHOD(WithChanges, "status shows the bounds of pending changes and of undo") {
    Client client(daemon, {"status"});
    serve("daemon.status", parseJson(R"({"changesUsage": {"pendingRuns": 5, "maxPendingRuns": 5, "pendingBytes": 1024,
        "maxPendingBytes": 2048, "undoApplies": 1, "maxUndoApplies": 9, "maxUndoBytes": 512}})"));
    CHECK(client.wait() == 0);
    CHECK_THAT(client.out(), has("5 of at most 5 runs") && has("apply or discard some") &&
                                 has("1 of at most 9 applies, 0 B of 512 B"));
}

} // namespace sandboxd::test
