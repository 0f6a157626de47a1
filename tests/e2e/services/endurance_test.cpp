// The daemon under strain: slow readers, hostile text, and too few descriptors or too little disk.

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "tests/e2e/services/subject.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/rpc_client.hpp"
#include "tests/support/shell.hpp"

#include <algorithm>
#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <sys/resource.h>
#include <unistd.h>

namespace sandboxd::test {
namespace {

RpcClient eventReader(const Daemon& daemon) {
    RpcClient reader(daemon.socket());
    reader.request(1000, "events.follow");
    reader.call("daemon.status"); // by its answer, the earlier call has begun
    return reader;
}

/// Skips others.
Json nextEvent(RpcClient& reader, const std::string& type) {
    while (true) {
        Json event = reader.receive().at("params");
        if (event.at("type") == type) {
            return event;
        }
    }
}

/// Gives the limit that there was.
rlim_t limitDescriptors(pid_t process, rlim_t count) {
    rlimit limit{};
    checked(::prlimit(process, RLIMIT_NOFILE, nullptr, &limit), "read a limit");
    const rlim_t before = std::exchange(limit.rlim_cur, std::min(count, limit.rlim_max));
    checked(::prlimit(process, RLIMIT_NOFILE, &limit, nullptr), "set a limit");
    return before;
}

bool isInert(const std::string& text) {
    return text.find_first_of("\x1b\a\r\x9b\xff") == std::string::npos;
}

} // namespace

TEST_CASE("events tell of starts, health, egress, violations and exits, and a slow reader slows nobody") {
    const Daemon daemon;
    daemon.policy("listed", "extends: service-isolated\nnetwork: {mode: allowlist, hosts: ['127.0.0.1:" +
                                std::to_string(freePort()) + "']}");
    const Subject subject(daemon, {"policy: listed"});
    RpcClient slow = eventReader(daemon);
    subject.up();
    CHECK(subject.call("/knock/3000") == "403");
    RpcClient prompt = eventReader(daemon);
    subject.down();
    CHECK(nextEvent(prompt, "exit").at("status") == "cancelled");
    CHECK(subject.recorded("/omitted/networkEvents") == Texts{"2000"});

    CHECK(nextEvent(slow, "start").at("service") == "subject");
    CHECK(nextEvent(slow, "health").at("state") == "healthy");
    CHECK(nextEvent(slow, "egress").at("egress").at("allowed") == false);
    CHECK(nextEvent(slow, "violation").at("violation").at("control") == "network");
    CHECK(nextEvent(slow, "dropped").at("dropped") > 0);
}

TEST_CASE("a workload's text cannot drive the terminal, or break JSON") {
    const Daemon daemon;
    const Subject subject(daemon, {"restart: always", R"(args: ["\e]0;title\a\r\u009b"])"});
    subject.breakWith("\x1b[2Jwiped\r\xff\n");
    const std::string failure = subject.tryUp().err;
    CHECK_THAT(failure, has("wiped"));
    CHECK(isInert(failure));
    const Json log = parseJson(daemon.ctl({"service", "logs", "--json", "subject"}).out);
    CHECK(log.at("text").at("hex") == "1b5b324a77697065640dff0a");
    const std::string record = daemon.ctl({"evidence", "show", subject.recorded("/runId").at(0)}).out;
    CHECK_THAT(record, has("title"));
    CHECK(isInert(record));

    Subject(daemon, {R"(command: "\e[2Jmissing\a")"}, "missing").tryUp();
    const std::string status = daemon.ctl({"status"}).out;
    CHECK_THAT(status, has("[2Jmissing"));
    CHECK(isInert(status));

    // A crash loop has starts to tell of, however late the reader begins.
    Background events(daemon.ctlCommand({"events"}));
    subject.mend();
    subject.up();
    subject.breakWith("");
    subject.call("/exit/1");
    CHECK(isInert(events.readUntil("title")));
    CHECK(isInert(daemon.log()));
}

TEST_CASE("a run that finds too few descriptors is refused, at whichever step, and leaks none") {
    const Daemon daemon({.arguments = {"--pool-size", "0"}});
    REQUIRE(daemon.ctl({"run", "--", "true"}).exitCode == 0);
    rlim_t atRest = daemon.openDescriptors();
    int refusals = 0;
    int exitCode = -1;
    for (rlim_t spare = 1; exitCode != 0 && spare < 100; ++spare) {
        REQUIRE(eventually([&] { return daemon.openDescriptors() <= atRest; }));
        atRest = std::min<rlim_t>(atRest, daemon.openDescriptors());
        limitDescriptors(daemon.pid(), atRest + spare);
        const Outcome outcome = daemon.ctl({"run", "-q", "--", "true"});
        exitCode = outcome.exitCode;
        if (exitCode != 0) {
            ++refusals;
            CHECK(exitCode == 125);
            CHECK_THAT(outcome.err, has("Too many")); // open files, or references while they travel
        }
    }
    CHECK(exitCode == 0);
    CHECK(refusals > 0);
    CHECK(daemon.ctl({"evidence", "verify"}).exitCode == 0);
}

TEST_CASE("a service outlives a crowd that uses up the daemon's descriptors") {
    const Daemon daemon;
    const Subject subject(daemon);
    subject.up();
    const std::string life = subject.call("/life");
    for (const rlim_t spare : {17U, 18U, 19U, 20U, 21U}) {
        const rlim_t limit = daemon.openDescriptors() + spare;
        limitDescriptors(daemon.pid(), limit);
        std::vector<Fd> crowd;
        while (crowd.size() < 60) {
            crowd.push_back(connectTo(subject.port()));
        }
        CHECK(eventually([&] { return daemon.openDescriptors() + 2 >= limit || hasVisitor(crowd.back().get()); }));
        crowd.clear();
        limitDescriptors(daemon.pid(), RLIM_INFINITY);
        CHECK(fetch(subject.port(), "/life") == life);
    }
}

TEST_CASE("a published port closes the connections past its limit") {
    constexpr std::size_t limit = 4096;
    limitDescriptors(::getpid(), RLIM_INFINITY);
    SKIP_UNLESS(limitDescriptors(::getpid(), RLIM_INFINITY) > 3 * limit, "the hard limit on open files is too low");
    const Daemon daemon;
    daemon.policy("roomy", "extends: service-isolated\nresources: {openFiles: 8192}");
    const Subject subject(daemon, {"policy: roomy", "healthPath: ~", "entrypoint: hoarder.py"});
    subject.directory().write("hoarder.py", R"(import os, socket
listener, held = socket.create_server(("127.0.0.1", int(os.environ["SANDBOX_PORT"])), backlog=4096), []
while True:
    held.append(listener.accept()[0])
    held[-1].send(b"+")
)");
    subject.up();
    std::vector<Fd> crowd;
    while (crowd.size() < limit) {
        crowd.push_back(connectTo(subject.port()));
    }
    CHECK(std::ranges::all_of(crowd, [](const Fd& socket) { return receive(socket.get(), 1) == "+"; }));
    CHECK(receive(connectTo(subject.port()).get(), 1).empty());
    crowd.clear();
    subject.restart();
    CHECK(eventually([&] { return receive(connectTo(subject.port()).get(), 1) == "+"; }));
}

TEST_CASE("nothing starts while the ledger's disk is full") {
    SKIP_UNLESS(canMount(), "this host does not let a test mount");
    Daemon daemon;
    daemon.stop();
    Command command = daemon.ctlCommand({});
    command.words = {"bwrap",
                     "--dev-bind",
                     "/",
                     "/",
                     "--die-with-parent",
                     "--size",
                     "16777216",
                     "--tmpfs",
                     daemon.stateDirectory(),
                     installation::program("sandboxd"),
                     "--socket",
                     daemon.socket(),
                     "--state-dir",
                     daemon.stateDirectory(),
                     "--ready-fd",
                     "1"};
    Background cramped(command);
    cramped.readUntil("\n");
    const pid_t pid = daemon.call("daemon.status").at("daemon").at("pid").get<pid_t>();
    const HostPath ballast = "/proc/" + std::to_string(pid) + "/root" + (daemon.stateDirectory() / "ballast").native();

    const HostPath policy = daemon.policy("writer", "extends: default\nfilesystem: {project: writable}");
    const Subject running(daemon, {}, "running");
    const Subject late(daemon, {}, "late");
    running.up();
    CHECK_THROWS_WITH(writeAll(openFile(ballast, O_WRONLY | O_CREAT, 0600).get(), std::string(16 << 20, 'x'), "it"),
                      has("No space left"));
    const Outcome refused = daemon.ctl({"run", "-p", policy, "--", "touch", "ran"});
    CHECK(refused.exitCode == 125);
    CHECK_THAT(refused.err, has("is full"));
    CHECK(!std::filesystem::exists(daemon.project() / "ran"));
    CHECK(late.tryUp().exitCode == 1);
    CHECK(!connectTo(late.port()));
    CHECK(running.call("/say/still") == "None");
    CHECK_THAT(daemon.ctl({"service", "down", "running"}).err, has("is down, but may come back"));
    CHECK(!connectTo(running.port()));

    std::filesystem::remove(ballast);
    CHECK(daemon.ctl({"run", "-p", policy, "--", "touch", "ran"}).exitCode == 0);
    CHECK(std::filesystem::exists(daemon.project() / "ran"));
    CHECK(daemon.ctl({"evidence", "verify"}).exitCode == 0);
    ::kill(pid, SIGTERM);
    CHECK(cramped.wait().exitCode == 0);
}

} // namespace sandboxd::test
