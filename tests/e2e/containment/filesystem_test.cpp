#include "common/sys/installation.hpp"
#include "common/sys/unix_socket.hpp"
#include "tests/e2e/containment/scene.hpp"
#include "tests/support/shell.hpp"

#include <fmt/format.h>
#include <set>

namespace sandboxd::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* places = "filesystem: {readOnly: [/in], writable: [/out]}\n";

std::set<std::string> namesIn(const HostPath& directory) {
    std::set<std::string> names;
    for (const auto& entry : fs::directory_iterator(directory)) {
        names.insert(entry.path().filename());
    }
    return names;
}

TEST_CASE_METHOD(Scene, "each root hides the home directory and the host's temporary files, and is read-only") {
    const std::string script = "cat " + host.write("canary", "canary ").native() + ' ' +
                               daemon.project().write("canary", "canary ").native() + "; ls -d " +
                               daemon.home().native() + "; touch /new /etc/new /usr/new 2>&1 | grep -c Read-only";
    REQUIRE_THAT(onHost(script.substr(0, script.rfind(';'))).out, has("canary canary " + daemon.home().native()));
    for (const char* root : {"ephemeral", "host-readonly", "custom"}) {
        CAPTURE(root);
        CHECK(sh(fmt::format("filesystem: {{{}}}", rootKeys(root)), script).out == "3\n");
    }
}

TEST_CASE_METHOD(Scene, "host-readonly shows the host's tree, which ephemeral does not") {
    const std::string script = "test -d /var/lib && test -e /etc/shells";
    CHECK(sh("filesystem: {root: host-readonly}", script).exitCode == 0);
    CHECK(sh("", script).exitCode == 1);
}

TEST_CASE_METHOD(Scene, "a custom root is the tree at rootPath and nothing of the host") {
    host.write("root/data/file", "canary");
    fs::copy_file(installation::helper("sandboxd-probe"), host / "root/probe");
    daemon.policy("own", fmt::format("enforcement: {{mode: best-effort}}\nfilesystem: {{root: custom, rootPath: {}}}",
                                     (host / "root").native()));
    const auto probe = [&](const char* action, const char* path) {
        return daemon.ctl({"run", "-p", "own", "--", "/probe", action, path}).err;
    };
    CHECK_THAT(probe("open", "/data/file"), has("opened it"));
    CHECK_THAT(probe("open", "/usr/bin/env"), has("No such file"));
    CHECK_THAT(probe("write", "/data/file"), has("Read-only"));
}

TEST_CASE_METHOD(Scene, "under host-readonly a socket of the host's is there, but cannot be connected to") {
    SKIP_UNLESS(canMount(), "this host does not let a test mount");
    // An ordinary user can write only where this root hides, so the canary is mounted elsewhere for a second daemon.
    const Fd listener = listenUnix(host / "socket");
    const HostPath policy = daemon.policy(
        "viewing", "enforcement: {mode: best-effort}\nfilesystem: {root: host-readonly, readOnly: [/usr/local/src]}");
    const TempDir own;
    const auto attempt = [&](const char* mount) {
        const std::string script = fmt::format(
            "mount --bind {0} /usr/local/src && mkfifo ready || exit\n"
            "{1}/sandboxd --socket $PWD/socket --state-dir $PWD/state --ready-fd 3 3> ready &\n"
            "read line < ready; rm ready\n"
            "{1}/sandboxctl --socket $PWD/socket run -p {2} {3} -- sh -c \"$0\"; kill $!; wait",
            host.path().native(), installation::program("sandboxd").parent_path().native(), policy.native(), mount);
        Command command = daemon.ctlCommand({});
        command.words = {"unshare", "-Urm", "sh",
                         "-c",      script, fmt::format("ls /usr/local/src; {}/usr/local/src/socket", connectScript)};
        command.directory = own.path();
        return run(command).out;
    };
    REQUIRE(attempt("--ro /usr/local/src") == "socket\nconnected\n");
    CHECK(attempt("") == "socket\n");
}

TEST_CASE_METHOD(Scene, "the kernel's settings are read-only, even to the workload of a daemon that is root",
                 "[.][root]") {
    const std::string script = "test -w /proc/sys/kernel/core_pattern";
    SKIP_UNLESS(onHost(script).exitCode == 0, "only root may write them");
    CHECK(sh("", script).exitCode == 1);
    CHECK(sh("", script, {"--runtime", "unshare"}).exitCode == 1);
}

TEST_CASE_METHOD(Scene, "all scratch together stops at maxWorkspaceMb") {
    const std::string script = "for d in /a /b /tmp /var/tmp /dev/shm $HOME; do head -c 3M /dev/zero > $d/f; done; "
                               "cat /a/f /b/f /tmp/f /var/tmp/f /dev/shm/f $HOME/f | wc -c";
    REQUIRE(std::stol(sh("filesystem: {writable: [/a, /b], maxWorkspaceMb: 32}", script).out) == 18 << 20);
    const Outcome limited = sh("filesystem: {writable: [/a, /b], maxWorkspaceMb: 8}", script);
    CHECK(std::stol(limited.out) == 8 << 20);
    CHECK_THAT(limited.err, has("filesystem.maxWorkspaceMb"));
    CHECK(evidence().at("violations").at(0).at("result") == "full");
}

TEST_CASE_METHOD(Scene, "a mount lands only where readOnly and writable allow, and in its mode") {
    const std::string source = host.path();
    REQUIRE(sh(places, "echo one > /out/file", {"--rw", source}).exitCode == 0);
    CHECK(sh(places, "cat /in/file; echo two > /in/file", {"--ro", source}).out == "one\n");
    CHECK(sh(places, "echo two > /in/file", {"--rw", source + ":/in"}).exitCode == 125);
    CHECK(sh(places, "true", {"--ro", source + ":/elsewhere"}).exitCode == 125);
    CHECK(readFile(host / "file") == "one\n");
}

TEST_CASE_METHOD(Scene, "filesystem.mounts brings host paths, each in its mode") {
    fs::create_directory(daemon.home() / "cache");
    const std::string script = "echo new > /cache/file";
    CHECK(sh("filesystem: {mounts: [{host: ~/cache, inside: /cache}]}", script).exitCode == 2);
    CHECK(fs::is_empty(daemon.home() / "cache"));
    CHECK(sh("filesystem: {mounts: [{host: ~/cache, inside: /cache, mode: writable}]}", script).exitCode == 0);
    CHECK(sh("filesystem: {mounts: [{host: ~/cache}]}", "cat " + (daemon.home() / "cache/file").native()).out ==
          "new\n");
    CHECK(sh("filesystem: {mounts: [{host: ~/absent}]}", "true").exitCode == 125);
    CHECK(sh("filesystem: {mounts: [{host: ~/absent, optional: true}]}", "true").exitCode == 0);
}

TEST_CASE_METHOD(Scene, "a mount whose destination passes through a planted link is refused") {
    host.write("tool/file", "tool");
    fs::create_directories(host / "work/sub/tool");
    fs::create_directory(host / "victim");
    const Words mounts{"--rw", (host / "work").native(), "--ro", (host / "tool").native() + ":/out/sub/tool"};
    REQUIRE(sh(places, "cat /out/sub/tool/file", mounts).out == "tool");
    fs::remove_all(host / "work/sub");
    fs::create_symlink(host / "victim", host / "work/sub");
    const Outcome refused = sh(places, "true", mounts);
    CHECK(refused.exitCode == 125);
    CHECK_THAT(refused.err, has("symbolic link"));
    CHECK(fs::is_empty(host / "victim"));
}

TEST_CASE_METHOD(Scene, "a link out of the project is mounted only with followSymlinks") {
    host.write("file", "canary");
    fs::create_symlink(host.path(), daemon.project() / "data");
    REQUIRE(sh("filesystem: {readOnly: [/in], followSymlinks: true}", "cat /in/file", {"--ro", "data"}).out ==
            "canary");
    const Outcome refused = sh(places, "cat /in/file", {"--ro", "data"});
    CHECK(refused.exitCode == 125);
    CHECK_THAT(refused.err, has("filesystem.followSymlinks"));
}

TEST_CASE_METHOD(Scene, "links that a run leaves in its output bring nothing from the host") {
    const HostPath canary = host.write("private/file", "canary");
    const std::string script =
        fmt::format("ln -s {} link; ln -s {} folder; echo own > plain", canary.native(), canary.parent_path().native());
    REQUIRE(sh(places, script, {"--rw", daemon.project().path()}).exitCode == 0);
    REQUIRE(readFile(daemon.project() / "link") == "canary");

    sh(places, script, {"--out", host / "out"});
    CHECK(namesIn(host / "out") == std::set<std::string>{"plain"});
    CHECK(evidence().at("artifacts").size() == 1);
}

TEST_CASE_METHOD(Scene, "--out survives FIFOs, sparse files, deep trees and odd names, and says what it left") {
    const Outcome outcome =
        sh(places,
           R"sh(mkfifo fifo; truncate -s 1T sparse; echo a > ./-rf; echo b > "$(printf 'x\n\033\377')"
                                  echo c > locked; chmod 0 locked; mkdir -p $(seq -s / 30); echo d > $(seq -s / 30)/deep)sh",
           {"--out", host / "out"});
    CHECK(namesIn(host / "out") == std::set<std::string>{"-rf", "1", "locked", "x\n\033\377"});
    CHECK(readFile(host / "out/locked") == "c\n");
    CHECK(evidence().at("artifacts").size() == 4);
    CHECK_THAT(outcome.err, has("sparse: skipped") && has("fifo: skipped") && !has("\033"));
}

TEST_CASE_METHOD(Scene, "the nodes in /dev are exactly those of devices.allow") {
    const std::string script = "echo $(ls -A /dev) $(ls /dev/pts); head -c 1 /dev/zero | wc -c";
    for (const char* runtime : {"native", "bwrap", "unshare"}) {
        CAPTURE(runtime);
        CHECK(sh("devices: {allow: ['null', zero]}", script, {"--runtime", runtime}).out ==
              "fd null ptmx pts shm stderr stdin stdout zero ptmx\n1\n");
        CHECK(sh("devices: {allow: [full]}", script, {"--runtime", runtime}).out ==
              "fd full ptmx pts shm stderr stdin stdout ptmx\n0\n");
    }
}

/// A directory that holds all of the daemon's own, mounted at /own.
std::string ownMount(const Daemon& daemon, const char* root, const char* mode) {
    return fmt::format("filesystem: {{{}, mounts: [{{host: {}, inside: /own, mode: {}}}]}}", Scene::rootKeys(root),
                       daemon.home().parent_path().native(), mode);
}

TEST_CASE_METHOD(Scene,
                 "under no root or runtime does a mount reach the control socket, the state, the secrets or the bus") {
    const HostPath own = daemon.home().parent_path();
    const Fd bus = listenUnix(own / "run/bus");
    const Fd ordinary = listenUnix(own / "run/ordinary");
    replaceFile(daemon.configDirectory() / "secrets/canary", "secret\n");
    replaceFile(daemon.stateDirectory() / "canary", "state\n");
    const std::string script = fmt::format("cat state/canary home/.config/sandboxd/secrets/canary; "
                                           "for s in ordinary bus sandboxd/control.sock; do {}run/$s; done",
                                           connectScript);
    REQUIRE(onHost("cd " + own.native() + "; " + script).out == "state\nsecret\nconnected\nconnected\nconnected\n");
    for (const char* runtime : {"native", "bwrap", "unshare"}) {
        for (const char* root : {"ephemeral", "host-readonly", "custom"}) {
            CAPTURE(runtime, root);
            // Only the ordinary socket answers.
            CHECK(sh(ownMount(daemon, root, "read-only"), "cd /own; umount state run/bus run/sandboxd; " + script,
                     {"--runtime", runtime})
                      .out == "connected\n");
        }
    }
    CHECK(sh(places, "true", {"--ro", daemon.stateDirectory()}).exitCode == 125);
    CHECK(sh(places, "true", {"--ro", daemon.socket()}).exitCode == 125);
}

TEST_CASE_METHOD(Scene, "a writable home directory leaves policies and units unchangeable, or is refused") {
    CHECK_THAT(sh(ownMount(daemon, "ephemeral", "writable"), "true").err, has("could create"));
    for (const char* folder : {".config/sandboxd/policies", ".config/systemd/user", ".local/share/systemd",
                               ".local/state/sandboxd", "../run/bus", "../run/systemd"}) {
        fs::create_directories(daemon.home() / folder);
    }
    const std::string script = "cd /own/home; for d in . .config/sandboxd/policies .config/systemd/user ../policies; "
                               "do touch $d/new && echo $d; done; "
                               "for d in .config .config/systemd; do mv $d $d.old && mv $d.old $d && echo moved; done";
    for (const char* root : {"ephemeral", "host-readonly", "custom"}) {
        CAPTURE(root);
        CHECK(sh(ownMount(daemon, root, "writable"), script).out == ".\n");
        CHECK(sh(ownMount(daemon, root, "writable"), script, {"--runtime", "unshare"}).exitCode == 125);
    }
    CHECK(onHost("cd " + daemon.home().native() + script.substr(script.find(';'))).out ==
          ".\n.config/sandboxd/policies\n.config/systemd/user\n../policies\nmoved\nmoved\n");
}

} // namespace
} // namespace sandboxd::test
