#include "tests/e2e/containment/scene.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace sandboxd::test {
namespace {

using Controls = std::set<std::string>;

Json checkResult(const Daemon& daemon, Words options) {
    options.insert(options.begin(), {"check", "--json"});
    const Outcome outcome = daemon.ctl(options);
    REQUIRE(outcome.exitCode == 0);
    return Json::parse(outcome.out);
}

/// Leaves out those that need cgroups, which only some hosts have.
Controls controlsWith(const Json& result, const char* outcome) {
    Controls found;
    for (const Json& probe : result.at("probes")) {
        if (probe.at("outcome") == outcome) {
            found.insert(probe.at("control").get<std::string>());
        }
    }
    for (const char* control : {"memory", "processes", "cpu"}) {
        found.erase(control);
    }
    return found;
}

Json probeNamed(const Json& result, const std::string& part) {
    for (const Json& probe : result.at("probes")) {
        if (probe.at("probe").get<std::string>().find(part) != std::string::npos) {
            return probe;
        }
    }
    return {};
}

bool works(const Daemon& daemon, const char* section, const char* name) {
    const Json findings = daemon.call("daemon.doctor").at(section);
    return std::ranges::any_of(
        findings, [&](const Json& found) { return found.at("name") == name && found.at("works") == true; });
}

TEST_CASE_METHOD(Scene, "check shows a strict policy's controls as contained, and this host's gaps as gaps") {
    const Json result = checkResult(daemon, {"-p", "high-risk"});
    CHECK(controlsWith(result, "contained") ==
          Controls{"filesystem", "network", "timeout", "capabilities", "syscalls", "devices", "environment", "output"});
    CHECK(controlsWith(result, "escaped").empty());
    CHECK(controlsWith(result, "not-applicable").empty());
    for (const auto& [control, probe] : {std::pair{"memory", "64 MB"}, std::pair{"processes", "16 processes"}}) {
        CHECK(probeNamed(result, probe).at("outcome") ==
              (works(daemon, "controls", control) ? "contained" : "escaped"));
    }
    // On a busy machine there may be no telling.
    CHECK(probeNamed(result, "core").at("outcome") != (works(daemon, "controls", "cpu") ? "escaped" : "contained"));
}

TEST_CASE_METHOD(Scene, "check shows the gaps of the unshare runtime") {
    CHECK(controlsWith(checkResult(daemon, {"-p", "high-risk", "--runtime", "unshare"}), "escaped") ==
          Controls{"capabilities", "syscalls"});
}

TEST_CASE_METHOD(Scene, "with the host's network its loopback is open, and Landlock closes its abstract sockets") {
    daemon.policy("open", "network: {mode: unrestricted}");
    const Json result = checkResult(daemon, {"-p", "open"});
    CHECK(probeNamed(result, "loopback").at("outcome") == "escaped");
    CHECK(probeNamed(result, "abstract").at("outcome") ==
          (works(daemon, "host", "landlock") ? "contained" : "escaped"));
}

TEST_CASE_METHOD(Scene, "check needs no key and no call of a custom profile, and leaves nothing behind") {
    daemon.policy("odd", "filesystem: {project: overlay, home: kept}\n"
                         "syscalls: {profile: custom, allow: [execve, exit_group]}\n"
                         "resources: {processes: 1, openFiles: 8, addressSpaceMb: 16}\n"
                         "network: {mode: allowlist, hosts: [localhost], credentials: [{secret: UNSET_KEY, "
                         "url: 'http://127.0.0.1:1', header: 'Authorization: Bearer {}', urlVariable: API_URL}]}");
    const Json result = checkResult(daemon, {"-p", "odd"});
    CHECK(controlsWith(result, "escaped").empty());
    CHECK(controlsWith(result, "not-applicable").empty());
    CHECK(probeNamed(result, "proxy").at("outcome") == "contained");
    CHECK(probeNamed(result, "no rule allows").at("outcome") == "contained");
    CHECK(probeNamed(result, "a rule's path").at("outcome") == "contained");

    const Json status = daemon.call("daemon.status");
    CHECK(status.at("ledger").at("records") == 0);
    CHECK(status.at("changes").empty());
    CHECK(status.at("runs").empty());
    CHECK(daemon.call("home.list").at("homes").empty());
    CHECK(std::filesystem::is_empty(daemon.project().path()));
}

TEST_CASE_METHOD(Scene, "after check, last is still the user's own run") {
    REQUIRE(sh("filesystem: {project: overlay}", "touch made").exitCode == 0);
    checkResult(daemon, {});
    CHECK_THAT(daemon.ctl({"changes", "diff", "last"}).out, has("made"));
}

TEST_CASE_METHOD(Scene, "check fails when a control that is reported effective is escaped") {
    // A faulty bubblewrap, which adds its usual /dev: more nodes, and a /dev/shm outside the budget.
    const HostPath faulty = host.write("bwrap.c", fmt::format(R"(
        #include <string.h>
        #include <unistd.h>
        int main(int count, char** given) {{
            char* words[256] = {{0}};
            for (int from = 0, to = 0; from < count; ++from) {{
                if (strcmp(given[from], "--chdir") == 0) {{
                    words[to++] = "--dev";
                    words[to++] = "/dev";
                }}
                words[to++] = given[from];
            }}
            return execv("{}", words);
        }})",
                                                              findProgram("bwrap").value_or("").native()));
    SKIP_UNLESS(findProgram("gcc"), "there is no gcc");
    REQUIRE(run({.words = {"gcc", "-o", host / "bwrap", faulty}}).exitCode == 0);
    const Daemon misled({.environment = {{"PATH", host.path().native() + ":/usr/bin:/bin"}}});
    const Outcome outcome = misled.ctl({"check", "--runtime", "bwrap", "-p", "high-risk", "--json"});
    CHECK(outcome.exitCode == 1);
    CHECK(controlsWith(Json::parse(outcome.out), "escaped") == Controls{"devices", "filesystem"});
}

} // namespace
} // namespace sandboxd::test
