#include "tests/e2e/sandboxes/with_project.hpp"

namespace sandboxd::test {
namespace {

struct WithSandbox : WithProject {
    TempDir outside;

    WithSandbox() { create(); }
    [[nodiscard]] std::string at(const std::string& relative) const { return outside / relative; }
};

} // namespace

TEST_CASE_METHOD(WithSandbox, "a tree goes in and comes out the same", "[kernel]") {
    host("cd " + at("") +
         "; mkdir -p tree/sub tree/empty; head -c 3M /dev/urandom >tree/sub/big; : >tree/none;"
         "printf x >'tree/odd\nname'; printf '#!/bin/sh\necho ran\n' >tree/tool; chmod 755 tree/tool; ln -s tool "
         "tree/link");
    ok({"cp", at("tree"), "work:"});
    CHECK(in("tree/link") == "ran\n");
    CHECK(host("ls") == "file\n");
    ok({"stop", "work"});
    const Outcome back = ctl({"cp", "work:tree", at("back")});
    CHECK(back.exitCode == 0);
    CHECK_THAT(back.err, has("link: skipped: it is a link"));
    host("cd " + at("") + "; rm tree/link; diff -r tree back; test -x back/tool; test ! -x back/none");
    CHECK(recordOf("last").at("workload").at("command").at(0) == "cp");
    CHECK(recordOf("last").at("result").at("stdout").get<std::string>().empty());
}

TEST_CASE_METHOD(WithSandbox, "cp names its copy as cp does") {
    outside.write("dir/a", "a\n");
    ok({"cp", at("dir/a"), "work:/tmp/renamed"});
    ok({"cp", at("dir/a"), "work:/tmp"});
    ok({"cp", at("dir/"), "work:/tmp/"});
    ok({"cp", at("dir/."), "work:/var/tmp"});
    CHECK(in("cat /tmp/renamed /tmp/a /tmp/dir/a /var/tmp/a") == "a\na\na\na\n");
    CHECK_THAT(refused({"cp", at("dir/a"), "work:/tmp/absent/"}), has("No such file"));
    CHECK_THAT(refused({"cp", at("absent"), "work:/tmp"}), has(at("absent")));
    CHECK_THAT(refused({"cp", "work:absent", at("")}), has("No such file"));
    CHECK(ctl({"cp", "a", "b"}).exitCode == 2);
    ok({"cp", "work:/tmp/renamed", "."});
    ok({"cp", "work:/bin/true", at("")});
    CHECK(host("cat renamed; " + at("true")) == "a\n");
}

TEST_CASE_METHOD(WithProject, "cp has the sandbox's view and rights") {
    host("echo private >.env; echo closed >closed; chmod 0 closed");
    create();
    const TempDir outside;
    ctl({"cp", "work:.env", outside / "env"});
    CHECK(host("cat " + (outside / "env").native() + " || true").empty());
    CHECK_THAT(refused({"cp", "work:closed", outside / "closed"}), has("Permission denied"));
    CHECK_THAT(refused({"cp", "file", "work:/usr/file"}), has("Read-only"));
}

TEST_CASE_METHOD(WithSandbox, "cp passes through no link that the sandbox planted") {
    in("mkdir /tmp/real; echo inner >/tmp/real/x; ln -s /tmp/real planted; ln -s /tmp/real/x pointer; mkfifo fifo");
    CHECK(in("cat planted/x pointer") == "inner\ninner\n");
    CHECK_THAT(refused({"cp", "work:planted/x", at("x")}), has("symbolic link"));
    CHECK_THAT(refused({"cp", "work:pointer", at("x")}), has("symbolic link"));
    CHECK_THAT(refused({"cp", "file", "work:planted/x"}), has("symbolic link"));
    CHECK_THAT(refused({"cp", "file", "work:planted"}), has("link"));
    ok({"cp", "file", "work:pointer"});
    CHECK(in("cat /tmp/real/*") == "inner\n");
    CHECK_THAT(ctl({"cp", "work:fifo", at("x")}).err, has("no regular file"));
    CHECK(std::filesystem::is_empty(outside.path()));

    outside.write("target/key", "mine\n");
    create("open", {"--set", "filesystem.project=writable"});
    in("ln -s " + at("target") + " lure; echo theirs >/tmp/key", "open");
    CHECK(host("cat lure/key") == "mine\n");
    CHECK_THAT(refused({"cp", "lure/key", "open:/tmp/stolen"}), has("link"));
    CHECK_THAT(refused({"cp", "open:/tmp/key", "lure/key"}), has("link"));
    CHECK(host("cat lure/key") == "mine\n");
}

TEST_CASE_METHOD(WithSandbox, "on the way out, setuid bits, flagged names and guarded places are held back") {
    in("mkdir -p out/.git/hooks; cd out; echo x >tool; chmod 6777 tool; echo x >.envrc; echo x >.git/hooks/pre-commit");
    CHECK(in("stat -c %a out/tool") == "6777\n");
    CHECK_THAT(refused({"cp", "work:out", at("")}), has(".envrc") && has("pre-commit") && has("--include-flagged"));
    CHECK(host("cd " + at("out") + "; ls -A; stat -c %a tool") == "tool\n755\n");
    CHECK_THAT(refused({"cp", "work:file", ".envrc"}), has("--include-flagged"));
    ok({"cp", "--include-flagged", "work:out", at("")});
    CHECK(std::filesystem::exists(at("out/.envrc")));

    const HostPath guarded = daemon.configDirectory() / "policies/new.yaml";
    CHECK_THAT(refused({"cp", "--include-flagged", "work:file", guarded}), has("could overwrite"));
    CHECK_FALSE(std::filesystem::exists(guarded));
}

TEST_CASE_METHOD(WithProject, "a daemon that stops during a copy out of a live run leaves") {
    const TempDir outside;
    Background owner(daemon.ctlCommand(
        {"run", "--", "sh", "-c", "mkdir /tmp/many; cd /tmp/many; seq 15000 | xargs touch; echo ready; cat"}));
    owner.readUntil("ready");
    Background copy(daemon.ctlCommand({"cp", "last:/tmp/many", outside.path()}));
    REQUIRE(eventually([&] { return std::filesystem::exists(outside / "many/1"); }));
    CHECK(daemon.stop() == 0);
}

TEST_CASE_METHOD(WithProject, "a sparse file comes out sparse, and hard links cannot multiply past the limit") {
    policy("maxWorkspaceMb: 16");
    create();
    const TempDir outside;
    in("truncate -s 100M sparse; mkdir many; head -c 4M /dev/urandom >many/0; for n in 1 2 3 4 5; do ln many/0 "
       "many/$n; done");
    ok({"cp", "work:sparse", outside / "sparse"});
    CHECK(host("stat -c '%s %b' " + (outside / "sparse").native()) == "104857600 0\n");
    CHECK_THAT(refused({"cp", "work:many", outside.path()}), has("larger than the limit"));
}

} // namespace sandboxd::test
