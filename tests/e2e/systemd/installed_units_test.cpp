// The installed units, in the user's own manager. That is done only in the throwaway guest.

#include "common/sys/installation.hpp"
#include "common/sys/process.hpp"
#include "common/text/text.hpp"
#include "tests/e2e/systemd/session.hpp"

#include <csignal>

namespace sandboxd::test {
namespace {

/// Installs into ~/.local at the first call. `cmake --install` would write its manifest to the build tree.
bool isInstalled() {
    static const bool installed = [] {
        if (!environmentVariable("SANDBOXD_GUEST")) {
            return false;
        }
        inSession("set -e; mkdir -p ~/.local; cd " + shellWords(Words{installation::prefix()}) +
                  "; cp -r bin libexec share ~/.local; cmake -DCMAKE_INSTALL_PREFIX=$HOME/.local -P " +
                  shellWords(Words{sourceRoot() / "systemd/InstallUnits.cmake"}) +
                  "; systemctl --user enable sandboxd");
        return true;
    }();
    return installed;
}

std::string unitProperty(const std::string& name) {
    return inSession("systemctl --user show sandboxd --value --property " + name);
}

/// A run under high-risk, which starts only with all three limits, and lasts until its input ends.
class LiveRun : public Background {
public:
    explicit LiveRun(const Stragglers& stragglers)
        : Background(
              sessionCommand("printf 'id: long\\nextends: high-risk\\nresources: {timeoutSeconds: 900}' >~/long.yaml; "
                             "exec sandboxctl run -p ~/long.yaml -- sh -c " +
                             shellWords(Words{stragglers.script() + "echo ready; cat"}))) {
        readUntil("ready");
    }
};

constexpr const char* onlyInGuest = "it would change your own units";

} // namespace

TEST_CASE("a new user enables the unit, compiles, and serves") {
    SKIP_UNLESS(isInstalled(), onlyInGuest);
    const Json doctor = parseJson(inSession("sandboxctl doctor --json"));
    CHECK(doctor["controls"].size() == 11);
    for (const Json& control : doctor["controls"]) {
        CAPTURE(dumpJson(control));
        CHECK(control["works"] == true);
    }
    CHECK(parseJson(inSession("sandboxctl status --json"))["daemon"]["pid"] == std::stoi(unitProperty("MainPID")));
    CHECK_THAT(unitProperty("StatusText"), has("listening on"));

    const TempDir project;
    project.write("src/main.c", "int main(void) { return __builtin_puts(\"built\") < 0; }\n");
    CHECK(inSession("cd " + project.path().native() +
                    " && sandboxctl run -p compiler --ro ./src --out ./bin -- "
                    "gcc -O2 -o /workspace/build/app /workspace/source/main.c && bin/app") == "built\n");

    const std::string fetch = "curl -fsS http://127.0.0.1:8080/";
    inSession("sandboxctl service up " + shellWords(Words{sourceRoot() / "examples/web"}));
    CHECK_FALSE(inSession(fetch).empty());
    CHECK_THAT(inSession("sandboxctl status"), has("service-isolated") && has("8080"));
    CHECK_THAT(inSession("systemctl --user status --full"), has("sandboxd-") && has("server.py"));
    const std::string scopes = "systemctl --user list-units --all --full 'sandboxd-*.scope'";
    CHECK_THAT(inSession(scopes), has("service web under service-isolated"));
    inSession("sandboxctl service down --all");
    CHECK(run(sessionCommand(fetch)).exitCode == 7);
    CHECK(eventually([&] { return inSession(scopes).find("service web") == std::string::npos; }));
}

TEST_CASE("the socket starts the daemon, and a stop ends and records its runs") {
    SKIP_UNLESS(isInstalled(), onlyInGuest);
    inSession("systemctl --user stop sandboxd.service && systemctl --user start sandboxd.socket");
    CHECK(unitProperty("ActiveState") == "inactive\n");
    inSession("sandboxctl --socket $XDG_RUNTIME_DIR/sandboxd/control.sock status");
    CHECK(unitProperty("ActiveState") == "active\n");

    const Stragglers stragglers;
    LiveRun live(stragglers);
    REQUIRE(stragglers.appear());
    inSession("systemctl --user stop sandboxd.service");
    CHECK(stragglers.alive() == 0);
    CHECK(unitProperty("Result") == "success\n");
    CHECK(live.wait().exitCode == 137);
    CHECK(parseJson(inSession("sandboxctl evidence show last --json"))["status"] == "cancelled");
}

TEST_CASE("a run goes on, and new ones get their limits, after the manager or the bus was restarted") {
    SKIP_UNLESS(isInstalled(), onlyInGuest);
    const Stragglers stragglers;
    LiveRun live(stragglers);
    for (const std::string upset : {"daemon-reexec", "restart dbus.service"}) {
        // A mount of its own keeps each run from being one that was prepared before.
        inSession("systemctl --user " + upset + " && sandboxctl run -p high-risk --ro $(mktemp -d) -- true");
        CHECK(stragglers.alive() == Stragglers::count);
    }
    CHECK(live.wait().exitCode == 0);
}

TEST_CASE("while the bus is gone a run is refused rather than left without limits") {
    SKIP_UNLESS(isInstalled(), onlyInGuest);
    inSession("sandboxctl doctor && systemctl --user stop dbus.socket dbus.service");
    const Command fresh = sessionCommand("sandboxctl run -p high-risk --ro $(mktemp -d) -- echo ran");
    const Outcome refused = run(fresh);
    inSession("systemctl --user start dbus.socket");
    CHECK(refused.exitCode == 125);
    CHECK(refused.out.empty());
    CHECK_THAT(refused.err, has("no user bus") && has("systemctl --user start dbus.socket"));
    CHECK(run(fresh).out == "ran\n");
}

TEST_CASE("kill -9 of the daemon leaves no process and no scope, and systemd starts another") {
    SKIP_UNLESS(isInstalled(), onlyInGuest);
    const Stragglers stragglers;
    LiveRun live(stragglers);
    REQUIRE(stragglers.appear());
    const std::string scopes = "systemctl --user list-units --all --no-legend 'sandboxd-*.scope' | grep long || true";
    CHECK_FALSE(inSession(scopes).empty());
    const std::string killed = unitProperty("MainPID");
    inSession("kill -9 " + killed);
    CHECK(stragglers.vanish());
    CHECK(live.wait().exitCode == 125);
    CHECK(eventually([&] { return inSession(scopes).empty(); }));
    inSession("sandboxctl run -p high-risk -- true");
    CHECK(unitProperty("MainPID") != killed);
}

TEST_CASE("the daemon feeds the watchdog, and one that hangs is replaced") {
    SKIP_UNLESS(isInstalled(), onlyInGuest);
    const std::string dropIn = "$XDG_RUNTIME_DIR/systemd/user/sandboxd.service.d";
    inSession("mkdir -p " + dropIn + " && printf '[Service]\\nWatchdogSec=15\\n' >" + dropIn +
              "/watchdog.conf && systemctl --user daemon-reload && systemctl --user restart sandboxd");
    const std::string first = unitProperty("MainPID");
    const std::string fed = unitProperty("WatchdogTimestampMonotonic");
    CHECK(eventually([&] { return unitProperty("WatchdogTimestampMonotonic") != fed; }));
    CHECK(unitProperty("MainPID") == first);

    const Fd daemon = openPidfd(std::stoi(first));
    signalPidfd(daemon.get(), SIGSTOP);
    CHECK(becomesReadable(daemon.get(), guestPatience));
    inSession("rm -r " + dropIn + " && systemctl --user daemon-reload && sandboxctl run -- true");
}

} // namespace sandboxd::test
