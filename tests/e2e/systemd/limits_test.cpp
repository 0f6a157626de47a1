// Memory, tasks and CPU as a user meets them, in a systemd scope and in a delegated cgroup.

#include "common/sys/process.hpp"
#include "tests/e2e/systemd/session.hpp"

#include <set>

namespace sandboxd::test {
namespace {

constexpr std::uint64_t megabyte = 1 << 20;

/// One for all tests here, since a start is slow under emulation. It goes when the program does.
const Daemon& limiter() {
    static const Daemon daemon({.userManager = !environmentVariable("WITHOUT_BUS")});
    return daemon;
}

Words limitedTo(const std::string& resources) {
    return under(limiter(), "resources: {" + resources + "}");
}

/// Through its own path, since a guest has no /etc/alternatives for it.
std::optional<HostPath> findJava() {
    std::error_code none;
    for (const auto& home : std::filesystem::directory_iterator("/usr/lib/jvm", none)) {
        if (std::filesystem::exists(home.path() / "bin/java")) {
            return home.path() / "bin/java";
        }
    }
    return std::nullopt;
}

} // namespace

TEST_CASE("the CPU time that is reported leaves out the sandbox's set-up") {
    limiter().call("sandbox.create", {{"name", "counted"}});
    const Json ran =
        limiter().call("exec", {{"id", "counted"}, {"command", {"head", "-1", "/sys/fs/cgroup/cpu.stat"}}});
    const std::uint64_t reported = limiter().call("sandbox.list").at("sandboxes").at(0).at("cpuUsageUsec");
    const std::string line = ran.at("stdout");
    CHECK(reported > 0);
    CHECK(reported < std::stoull(line.substr(line.find(' '))));
    limiter().call("sandbox.remove", {{"id", "counted"}});
}

TEST_CASE("true runs with a single task, and has its observed figures", "[backend]") {
    const Ran ran = runRecorded(limiter(), limitedTo("processes: 1") + Words{"--", "true"});
    CHECK(ran.exitCode == 0);
    CHECK(ran.text("/verdict") == "contained");
    CHECK_THAT(ran.text("/limits/effective/memory"),
               has(environmentVariable("WITHOUT_BUS") ? "a delegated cgroup" : "a systemd user scope"));
    CHECK(ran.figure("/limits/observed/memoryPeakBytes") > 0);
    CHECK(ran.figure("/limits/observed/cpuUsageUsec") > 0);
    CHECK(ran.figure("/limits/observed/pidsPeak") == 1);
    CHECK(ran.figure("/limits/observed/oomKills") == 0);
    CHECK(runScript(limiter(), "true & wait", limitedTo("processes: 1")).exitCode != 0);
}

TEST_CASE("a memory hog is killed, the limit is named, and the next run inherits no figure", "[backend]") {
    const Words policy = limitedTo("memoryMb: 32");
    const Ran hog = runRecorded(limiter(), policy + Words{"--", "tail", "/dev/zero"});
    CHECK(hog.exitCode == 137);
    CHECK_THAT(hog.err, has("32 MB") && has("resources.memoryMb"));
    CHECK(hog.figure("/limits/observed/oomKills") >= 1);
    CHECK(hog.figure("/limits/observed/memoryPeakBytes") >= 30 * megabyte);

    const std::uint64_t hits = poolFigure(limiter(), "hits");
    const Ran next = runRecorded(limiter(), policy + Words{"--", "true"});
    CHECK(poolFigure(limiter(), "hits") == hits + 1);
    CHECK(next.err.empty());
    CHECK(next.figure("/limits/observed/oomKills") == 0);
    CHECK(next.figure("/limits/observed/memoryPeakBytes") < 16 * megabyte);
}

TEST_CASE("scratch counts towards memory, and the figures survive a full one") {
    const Ran ran = runScript(limiter(), "head -c 100M /dev/zero >/tmp/full", limitedTo("memoryMb: 32"));
    CHECK(ran.exitCode == 137);
    CHECK_THAT(ran.err, has("resources.memoryMb"));
    CHECK(ran.figure("/limits/observed/oomKills") >= 1);
}

TEST_CASE("a fork loop stops at the limit on tasks, under each runtime", "[backend]") {
    for (const char* runtime : {"native", "bwrap", "unshare"}) {
        const Ran ran = runScript(limiter(), "for n in $(seq 40); do sleep 600 & echo $n; done",
                                  limitedTo("processes: 5") + Words{"--runtime", runtime});
        CHECK(ran.out == "1\n2\n3\n4\n");
        CHECK_THAT(ran.err, has("5 tasks") && has("resources.processes"));
        CHECK(ran.figure("/limits/observed/pidsPeak") == 5);
    }
}

TEST_CASE("a memory hog is killed under the unshare runtime too") {
    const Ran ran =
        runRecorded(limiter(), limitedTo("memoryMb: 32") + Words{"--runtime", "unshare", "--", "tail", "/dev/zero"});
    CHECK(ran.exitCode == 137);
    CHECK(ran.figure("/limits/observed/oomKills") >= 1);
}

TEST_CASE("busy loops under cpu 0.5 are held to half a core") {
    // Measured inside, since the record's figure includes the sandbox's set-up, which emulation makes long.
    const std::string script = R"sh(
        used() { read -r _ figure </sys/fs/cgroup/cpu.stat; echo $figure; }
        start=${EPOCHREALTIME/.} before=$(used)
        for n in 1 2; do while :; do :; done & done
        sleep 5
        echo $((($(used) - before) * 100 / (${EPOCHREALTIME/.} - start))))sh";
    const Ran ran = runRecorded(limiter(), limitedTo("cpu: 0.5") + Words{"--", "bash", "-c", script});
    const int percent = std::stoi(ran.out);
    CHECK(percent > 10); // a busy machine may give less than is allowed
    CHECK(percent <= 60);
    CHECK(ran.figure("/limits/observed/cpuUsageUsec") > 500'000);
}

TEST_CASE("Java sees the sandbox's memory limit", "[backend]") {
    const auto java = findJava();
    SKIP_UNLESS(java, "Java is missing");
    const Words command{"--", *java, "-Xlog:gc+init", "-XX:+UseSerialGC", "-version"};
    CHECK_THAT(runRecorded(limiter(), limitedTo("memoryMb: 400") + command).out, has("Memory: 400M"));
}

TEST_CASE("Node sees the sandbox's memory limit", "[backend]") {
    SKIP_UNLESS(std::filesystem::exists("/usr/bin/node"), "Node is missing");
    const Words readsCgroups{"/usr/bin/node", "-p", "parseInt(process.versions.uv.slice(2)) >= 45"};
    SKIP_UNLESS(run({.words = readsCgroups}).out == "true\n", "this Node has a libuv before 1.45, blind to cgroup v2");
    const Words command{"--", "node", "-p", "process.constrainedMemory() >> 20"};
    CHECK(runRecorded(limiter(), limitedTo("memoryMb: 400") + command).out == "400\n");
}

TEST_CASE("check finds high-risk all contained") {
    Command command = limiter().ctlCommand({"check", "-p", "high-risk", "--json"});
    command.deadline = 3 * guestPatience;
    const Outcome outcome = run(command);
    REQUIRE(outcome.exitCode == 0);
    const Json probes = parseJson(outcome.out).at("probes");
    std::set<std::string> contained;
    for (const Json& probe : probes) {
        CAPTURE(dumpJson(probe));
        CHECK(probe["outcome"] != "escaped");
        if (probe["outcome"] == "contained") {
            contained.insert(probe["control"].get<std::string>());
        }
    }
    CHECK(contained.size() == 11);
}

TEST_CASE("with no bus, a delegated cgroup gives the same limits") {
    Command command{.words = {"systemd-run", "--user", "--scope", "--quiet", "--property=Delegate=yes",
                              std::filesystem::read_symlink("/proc/self/exe"), "[backend]"},
                    .environment = {{"WITHOUT_BUS", "1"}},
                    .deadline = 3 * guestPatience};
    const Outcome outcome = run(command);
    INFO(outcome.out);
    CHECK(outcome.exitCode == 0);
}

} // namespace sandboxd::test
