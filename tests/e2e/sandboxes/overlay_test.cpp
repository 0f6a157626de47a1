#include "tests/e2e/sandboxes/with_project.hpp"

namespace sandboxd::test {
namespace {

/// `mv` would fall back to a copy.
const std::string renaming = "rename() { perl -e 'rename $ARGV[0], $ARGV[1] or die \"$!\\n\"' \"$@\"; }; ";
const std::string describing =
    "find . -mindepth 1 -printf '%p %y %m %l\\n' | sort; cat ./*/a; stat -c %Y ./*/a ./*/frozen";

} // namespace

TEST_CASE_METHOD(WithProject, "one of the host's directories can be renamed, with all that it holds", "[kernel]") {
    host("mkdir -p src/deep/er src/frozen; echo a >src/a; echo b >src/frozen/b; ln -s a src/link; chmod 555 src/frozen;"
         "touch -d 2001-02-03 src/a src/frozen");
    const std::string script =
        renaming + "echo more >src/deep/new; cd src/deep; rename er /$PWD/est; cd ../..; rename src/ lib; " +
        describing;
    const Outcome unfiltered = ctl(
        {"run", "-p", "lasting", "--set", "syscalls.profile=none", "--runtime", "unshare", "--", "sh", "-ec", script});
    CHECK_THAT(unfiltered.err, has("cross-device"));
    ok({"changes", "discard", "--all"});

    const std::string inside = ok({"run", "-p", "lasting", "--", "sh", "-ec", script});
    const TempDir twin;
    CHECK(inside == host("cp -a . " + twin.path().native() + "; cd " + twin.path().native() + ";" + script));
    CHECK(host("ls") == "file\nsrc\n");
    ok({"changes", "apply", "last"});
    CHECK(host("ls . lib/deep; cat lib/frozen/b") == ".:\nfile\nlib\n\nlib/deep:\nest\nnew\nb\n");
}

TEST_CASE_METHOD(WithProject, "a rename that fails changes nothing") {
    host("mkdir src full; echo a >src/a; echo b >full/b");
    const Ran ran = runScript(
        daemon,
        renaming +
            "cd src; for to in ../full ../file ../no/such /var/tmp/x in; do rename ../src $to; done; cat a; ls -A ..",
        {"-p", "lasting"});
    CHECK_THAT(ran.err, has("Not a directory") && has("No such file") && has("Invalid argument"));
    CHECK(ran.out == "a\nfile\nfull\nsrc\n");
    CHECK_FALSE(ran.record.contains("changes"));
    CHECK(ran.record.at("violations").empty());
}

TEST_CASE_METHOD(WithProject, "a sandbox that ends during a rename leaves the directory whole") {
    host("mkdir big; cd big; seq 3000 | xargs touch");
    ok({"run", "-p", "lasting", "--", "sh", "-c",
        "echo >>file; mv big moved & until ls -A | grep -q 'sandboxd\\|moved'; do :; done"});
    CHECK(ok({"run", "-p", "lasting", "--continue", "last", "--", "sh", "-c", "ls -A | wc -l; ls */ | wc -l"}) ==
          "2\n3000\n");
}

TEST_CASE_METHOD(WithProject, "a directory with a hidden file stays where it is, and the run names the mode") {
    host("mkdir src; echo a >src/a; echo key >src/secret");
    policy("hide: [src/secret]");
    const Outcome outcome = ctl({"run", "-p", "lasting", "--", "sh", "-c",
                                 renaming + "rename src lib; cat lib/secret src/secret src/a; ls -A"});
    CHECK(outcome.out == "a\nfile\nsrc\n");
    CHECK_THAT(outcome.err, has("src/secret is hidden") && has("filesystem.project=writable"));
}

TEST_CASE_METHOD(WithProject, "a policy that denies rename still does") {
    policy("", "syscalls: {deny: [rename, renameat, renameat2]}");
    const Ran ran = runScript(daemon, renaming + "rename file other", {"-p", "lasting"});
    CHECK_THAT(ran.err, has("not permitted"));
    CHECK(ran.text("/violations/0/target") == "rename");
}

TEST_CASE_METHOD(WithProject, "what the host saves shows inside and wakes a watcher, unless the sandbox changed it",
                 "[kernel]") {
    host("mkdir src; echo one >src/a; echo one >src/mine; echo one >src/gone");
    Background sandbox(daemon.ctlCommand({"run", "-p", "lasting", "--", "python3", "-uc", R"(
import ctypes, os, time
libc = ctypes.CDLL(None)
watch = libc.inotify_init()
open("src/mine", "w").write("inside\n")
def look():
    return [open("src/" + name).read().strip() if os.path.exists("src/" + name) else "-" for name in ("a", "mine", "gone", "new/b")]
libc.inotify_add_watch(watch, b"src", 0x3c6)
while True:
    print(*look())
    os.read(watch, 4096)
)"}));
    sandbox.readUntil("one inside one -\n");
    host("for name in a mine; do echo two >src/saved; mv src/saved src/$name; done; rm src/gone; mkdir src/new; echo b "
         ">src/new/b");
    sandbox.readUntil("two inside - b\n");
    host("echo three >src/saved; mv src/saved src/a");
    sandbox.readUntil("three inside - b\n");
    ok({"kill", "last"});
    CHECK_THAT(ok({"changes", "diff", "last"}), has("src/mine") && !has("src/a") && !has("gone"));
}

TEST_CASE_METHOD(WithProject, "each command of a named sandbox builds on the host's newest save", "[kernel]") {
    create();
    CHECK(in("cat file; test ! -e later") == "one\n");
    host("echo two >saved; mv saved file; echo here >later");
    CHECK(in("echo three >>file; cat file later") == "two\nthree\nhere\n");
    ok({"changes", "apply", "work"});
    CHECK(host("cat file") == "two\nthree\n");

    in("cat file later");
    host("sed -i s/two/2/ file");
    in("sed -i s/three/3/ file; echo mine >>later");
    host("echo theirs >saved; mv saved later");
    in("sed -i s/mine/ours/ later");
    CHECK(ctl({"changes", "apply", "work"}).exitCode == 1);
    CHECK(host("cat file later") == "2\n3\ntheirs\n");
}

TEST_CASE_METHOD(WithProject, "an edit of a file that was held open while the host saved it is a conflict",
                 "[kernel]") {
    create();
    in("exec 3<file; sleep 600 &");
    host("echo two >saved; mv saved file");
    CHECK(in("echo three >>file; cat file") == "one\nthree\n");
    CHECK(ctl({"changes", "apply", "work"}).exitCode == 1);
    CHECK(host("cat file") == "two\n");
}

} // namespace sandboxd::test
