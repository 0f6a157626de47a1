#include "tests/e2e/everyday/dev_user.hpp"

namespace sandboxd::test {
namespace {

TEST_CASE("a home is kept under its name, across a restart, until it is removed") {
    DevUser user;
    user.host("sandboxctl run --home work -- sh -c 'echo login >~/token; mkdir -m 0 ~/closed'");
    user.daemon.restart();
    CHECK(user.output("sandboxctl run -p dev --set filesystem.home=work -- sh -c 'cat ~/token'") == "login\n");
    for (const std::string options : {"", "--home other"}) {
        CHECK(user.attempt("sandboxctl run " + options + " -- sh -c 'test -e ~/token'").exitCode == 1);
    }
    CHECK(user.output("sandboxctl home list --json | jq -r '.homes[].name'") == "other\nwork\n");
    CHECK_THAT(user.output("sandboxctl plan --home work -- true"), has("home: \"work\", kept"));
    user.host("sandboxctl home rm work other");
    CHECK_THAT(user.output("sandboxctl home list"), has("No home is kept"));
    CHECK(user.attempt("sandboxctl run --home work -- sh -c 'test -e ~/token'").exitCode == 1);
}

TEST_CASE("runs share a home, and one that is in use is not removed") {
    const DevUser user;
    Background holder(user.daemon.ctlCommand({"run", "--home", "work", "--", "sh", "-c", "echo up | tee ~/note; cat"}));
    holder.readUntil("up");
    CHECK(user.output("sandboxctl run --home work -- sh -c 'cat ~/note'") == "up\n");
    CHECK_THAT(user.attempt("sandboxctl home rm work").err, has("is in use"));
    holder.wait();
    CHECK(user.attempt("sandboxctl home rm work").exitCode == 0);
}

TEST_CASE("a home's name is no path") {
    const DevUser user;
    user.host("sandboxctl run --home work -- true");
    for (const std::string name : {"..", "work/files", "/tmp", "absent"}) {
        CHECK_THAT(user.daemon.ctl({"home", "rm", name}).err, has("there is no kept home"));
    }
    CHECK_THAT(user.daemon.ctl({"run", "--home", "../x", "--", "true"}).err, has("is not a name"));
}

TEST_CASE("links that a workload leaves in its home lead nothing of ours to the host") {
    const DevUser user;
    user.host("mkdir ~/victim; echo mine >~/victim/file;"
              "sandboxctl run --home work -- sh -c 'rm -r ~/.config; ln -s $0 ~/.config' ~/victim;"
              "sandboxctl run --home work -- true; sandboxctl home rm work");
    CHECK(user.output("ls ~/victim") == "file\n");
}

} // namespace
} // namespace sandboxd::test
