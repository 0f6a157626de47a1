#include "common/sys/file.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace sandboxd::test {
namespace {

namespace fs = std::filesystem;

constexpr int refused = 125;

} // namespace

TEST_CASE("a link in the project cannot choose a hidden or protected path as a mount") {
    const Daemon daemon;
    daemon.policy("open", "extends: default\nfilesystem: {hide: [], protect: []}");
    daemon.project().write(".env", "token");
    daemon.project().write(".git/hooks/sample", "");
    fs::create_symlink(".env", daemon.project() / "data");
    fs::create_symlink(".git/hooks", daemon.project() / "build");

    CHECK(daemon.ctl({"run", "-p", "open", "--ro", "data", "--", "cat", "/workspace/input"}).out == "token");
    CHECK(daemon.ctl({"run", "-p", "open", "--rw", "build", "--", "touch", "/workspace/output/a"}).exitCode == 0);

    CHECK_THAT(daemon.ctl({"run", "--ro", "data", "--", "true"}).err, has("the policy hides it"));
    CHECK_THAT(daemon.ctl({"run", "--rw", "build", "--", "true"}).err, has("the policy protects it"));
}

TEST_CASE("--out cannot write into a repository's own files") {
    const Daemon daemon;
    daemon.project().write(".git/config", "");
    fs::create_symlink(".git", daemon.project() / "dist");
    const auto copyTo = [&](const char* out) {
        return daemon.ctl({"run", "-p", "minimal", "--out", out, "--", "touch", "/workspace/output/planted"}).exitCode;
    };
    CHECK(copyTo("elsewhere") == 0);
    CHECK(fs::exists(daemon.project() / "elsewhere/planted"));
    CHECK(copyTo(".") == refused);
    CHECK(copyTo("dist") == refused);
    CHECK_FALSE(fs::exists(daemon.project() / ".git/planted"));
}

TEST_CASE("a policy or a secret that is a link is guarded where it really lies") {
    const Daemon daemon;
    daemon.policy("editing", "extends: default\nfilesystem: {project: writable}");
    const HostPath policy = daemon.project().write("kept.yaml", "id: kept\n");
    const HostPath secret = daemon.project().write("key", "token");
    const auto attempt = [&] {
        return daemon.ctl({"run", "-p", "editing", "--", "sh", "-c", "cat key; echo >>kept.yaml"});
    };

    CHECK(attempt().out == "token");
    CHECK(readFile(policy) == "id: kept\n\n");
    fs::create_directories(daemon.configDirectory() / "policies");
    fs::create_symlink(policy, daemon.configDirectory() / "policies/kept.yaml");
    fs::create_symlink(secret, daemon.configDirectory() / "secrets/KEY");
    CHECK(attempt().out.empty());
    CHECK(readFile(policy) == "id: kept\n\n");
}

TEST_CASE("a hidden file that the host replaces during a run is covered again, and the run says so") {
    const Daemon daemon;
    daemon.project().write(".env", "old");
    Background client(daemon.ctlCommand(
        {"run", "--", "sh", "-c", "echo ready; read go; while [ -s .env ]; do sleep 0.1; done; echo covered"}));
    client.readUntil("ready");
    fs::rename(daemon.project().write("draft", "new"), daemon.project() / ".env");
    client.write("go\n");
    const Outcome outcome = client.wait();
    CHECK_THAT(outcome.out, has("covered"));
    CHECK_THAT(outcome.err, has("was replaced on the host"));
}

TEST_CASE("a refused run's record holds no secret") {
    const Daemon daemon;
    Command command = daemon.ctlCommand({"run", "-e", "TOKEN", "--ro", "missing", "--", "echo", "Bearer hunter22"});
    command.environment["TOKEN"] = "hunter22";
    CHECK(run(command).exitCode == refused);
    CHECK_THAT(daemon.ctl({"evidence", "export"}).out, has("Bearer [redacted]") && !has("hunter22"));
}

TEST_CASE("a run for learning does not report the filter as effective") {
    const Daemon daemon;
    const auto filtered = [&](bool learn) {
        const Json result = daemon.call("run", {{"command", {"true"}}, {"learn", learn}});
        return result.at("evidence").at("limits").at("effective").contains("syscalls");
    };
    CHECK(filtered(false));
    CHECK_FALSE(filtered(true));
}

} // namespace sandboxd::test
