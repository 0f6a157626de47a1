#include "common/sys/file.hpp"
#include "tests/client/pseudo_terminal.hpp"
#include "tests/client/scripted_daemon.hpp"
#include "tests/support/catch.hpp"

#include <array>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace sandboxd::test {
namespace {

/// A client whose run has started.
struct StartedRun {
    explicit StartedRun(const Words& words = {"run", "--", "x"}, const ClientOptions& options = {})
        : client(daemon, words, options), request(daemon.next()), ends(daemon.start()) {}

    /// Returns once the client pumps, and so catches signals.
    void awaitPumps() const { writeAll(ends.err.get(), std::string(128 << 10, '.'), "stderr"); }
    int finish(const Json& result = Json::object()) {
        ends = {};
        daemon.answer(result);
        return client.wait();
    }

    ScriptedDaemon daemon;
    Client client;
    Json request;
    WorkloadEnds ends;
};

bool losesReader(int pipe) {
    pollfd watched{.fd = pipe};
    return ::poll(&watched, 1, 60'000) == 1;
}

} // namespace

TEST_CASE("run sends every option, and the command's words as they are") {
    StartedRun run({"run",       "-p", "dev",       "--ro",    "a:/in",   "--rw", "b",     "--overlay", "c",  "--out",
                    "o",         "-C", "sub",       "-e",      "A=[1,2]", "-e",   "TOKEN", "--publish", "80", "-q",
                    "--timeout", "09", "--runtime", "unshare", "--",      "echo", "[a,b]", "",          "--", "\xff"});
    Json params = run.request["params"];
    CHECK(params["callerEnvironment"]["TOKEN"] == "hush");
    CHECK(params["callerEnvironment"].size() == 6);
    CHECK(params["cwd"] == canonical(run.daemon.home().path()).native());
    params.erase("callerEnvironment");
    params.erase("cwd");
    CHECK(params["caller"].contains("umask"));
    params.erase("caller");
    CHECK(
        params ==
        parseJson(
            R"({"set": [], "allow": [], "publishAs": [], "command": ["echo", "[a,b]", "", "--", {"hex": "ff"}], "policy": "dev",
        "mounts": [{"mode": "read-only", "host": "a", "inside": "/in"}, {"mode": "writable", "host": "b"},
                   {"mode": "overlay", "host": "c"}],
        "out": "o", "workdir": "sub", "environment": ["A=[1,2]", "TOKEN"], "publish": [80], "timeoutSeconds": 9,
        "runtime": "unshare", "io": "descriptors", "learn": false, "detach": false, "mergeOutput": false, "pipes": []})"));
}

TEST_CASE("streams pass whole, even what is written after the result, and the exit code is the workload's") {
    const std::string data(1 << 20, 'd');
    const Fd input = memoryFile(data);
    StartedRun run({"run", "--", "x"}, {.in = input.get()});
    CHECK(readToEnd(run.ends.in.get()) == data);
    run.daemon.answer({{"exitCode", 7}, {"errors", {"too\x1b big"}}, {"notices", {"by the way"}}});
    writeAll(run.ends.out.get(), data, "stdout");
    writeAll(run.ends.err.get(), "oops\n", "stderr");
    run.ends = {};
    CHECK(run.client.wait() == 7);
    CHECK(run.client.out() == data);
    CHECK(run.client.err() == "oops\nsandboxctl: too\\x1b big\nsandboxctl: by the way\n");
}

TEST_CASE("-q drops notices but not errors") {
    StartedRun run({"run", "-q", "--", "x"});
    run.finish({{"errors", {"bad"}}, {"notices", {"by the way"}}});
    CHECK(run.client.err() == "sandboxctl: bad\n");
}

TEST_CASE("a stalled stdout holds up neither stderr, stdin nor signals, and stays blocking") {
    const Pipe in = makePipe();
    const Pipe out = makePipe();
    StartedRun run({"run", "--", "x"}, {.in = in.read.get(), .out = out.write.get()});
    writeAll(run.ends.out.get(), std::string(100 << 10, 'o'), "stdout");
    run.awaitPumps();
    writeAll(in.write.get(), "i", "stdin");
    awaitReadable(run.ends.in.get());
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
        run.client.signal(signal);
        CHECK(run.daemon.next()["params"] == Json{{"id", "r1"}, {"signal", signal}});
    }
    CHECK((::fcntl(in.read.get(), F_GETFL) & O_NONBLOCK) == 0);
    CHECK((::fcntl(out.write.get(), F_GETFL) & O_NONBLOCK) == 0);
}

TEST_CASE("when stdout's reader goes, so does the workload's") {
    Pipe out = makePipe();
    StartedRun run({"run", "--", "x"}, {.out = out.write.get()});
    out.read.reset();
    CHECK(losesReader(run.ends.out.get()));
    CHECK(run.finish({{"exitCode", 141}}) == 141);
    CHECK(run.client.err().empty());
}

TEST_CASE("output that cannot be written is no success") {
    const Fd full = openFile("/dev/full", O_WRONLY);
    StartedRun run({"run", "--", "x"}, {.out = full.get()});
    writeAll(run.ends.out.get(), "lost", "stdout");
    CHECK(run.finish() == 123);
    CHECK_THAT(run.client.err(), has("cannot write to stdout: No space left"));
}

TEST_CASE("run works with all three streams closed") {
    StartedRun run({"run", "--", "x"}, {.wrapper = R"(exec "$@" <&- >&- 2>&-)"});
    CHECK(readToEnd(run.ends.in.get()).empty());
    run.awaitPumps();
    CHECK(run.finish({{"exitCode", 3}}) == 3);
}

TEST_CASE("a file on stdin is left at the first byte that the workload did not read") {
    const Fd input = memoryFile(std::string(GENERATE(10, 1 << 20), 'i'));
    StartedRun run({"run", "--", "x"}, {.in = input.get()});
    std::array<char, 4> taken{};
    REQUIRE(::read(run.ends.in.get(), taken.data(), taken.size()) == 4);
    CHECK(run.finish() == 0);
    CHECK(::lseek(input.get(), 0, SEEK_CUR) == 4);
}

TEST_CASE("the client dies of SIGINT only if the workload died of the one that it forwarded") {
    const bool forwarded = GENERATE(true, false);
    StartedRun run;
    run.awaitPumps();
    if (forwarded) {
        run.client.signal(SIGINT);
        run.daemon.next();
    }
    CHECK(run.finish({{"exitCode", 130}, {"evidence", {{"result", {{"signal", SIGINT}}}}}}) ==
          (forwarded ? -SIGINT : 130));
}

TEST_CASE("a signal before the start ends the client") {
    ScriptedDaemon daemon;
    Client client(daemon, {"run", "--", "x"});
    daemon.next();
    client.signal(SIGTERM);
    CHECK(client.wait() == -SIGTERM);
}

TEST_CASE("a signal that the caller ignores is not forwarded") {
    StartedRun run({"run", "--", "x"}, {.wrapper = R"(trap "" HUP; exec "$@")"});
    run.awaitPumps();
    run.client.signal(SIGHUP);
    run.client.signal(SIGTERM);
    CHECK(run.daemon.next()["params"]["signal"] == SIGTERM);
}

TEST_CASE("SIGTSTP stops the workload for no longer than the client") {
    StartedRun run;
    run.awaitPumps();
    run.client.signal(SIGTSTP);
    CHECK(run.daemon.next()["params"]["signal"] == SIGSTOP);
    CHECK(run.daemon.next()["params"]["signal"] == SIGCONT); // it leads a session, so the kernel does not stop it
}

TEST_CASE("-t sends the size, follows it, and restores the terminal however the run ends") {
    const PseudoTerminal pty;
    StartedRun run({"run", "-t", "--", "x"}, {.in = pty.slave.get()});
    CHECK(run.request["params"]["terminal"] ==
          Json{{"rows", 33}, {"columns", 111}, {"type", "vt100"}, {"stoppable", false}});
    CHECK(run.daemon.next()["method"] == "run.resize");
    CHECK(pty.isRaw());

    const winsize size{.ws_row = 40, .ws_col = 90};
    ::ioctl(pty.master.get(), TIOCSWINSZ, &size);
    run.client.signal(SIGWINCH);
    CHECK(run.daemon.next()["params"] == Json{{"id", "r1"}, {"rows", 40}, {"columns", 90}});

    SECTION("by itself") {
        CHECK(run.finish() == 0);
    }
    SECTION("with the daemon's death") {
        run.ends = {};
        run.daemon.hangUp();
        CHECK(run.client.wait() == 125);
    }
    SECTION("with the client's") {
        run.client.signal(SIGALRM);
        CHECK(run.client.wait() == -SIGALRM);
    }
    CHECK_FALSE(pty.isRaw());
}

TEST_CASE("-t works with no terminal") {
    StartedRun run({"exec", "web", "-t", "--", "x"});
    CHECK(run.request["params"]["id"] == "web");
    CHECK(run.request["params"]["terminal"]["columns"] == 80);
    CHECK(run.finish() == 0);
}

TEST_CASE("run --json prints one JSON text that holds the output") {
    StartedRun run({"run", "--json", "--", "x"});
    writeAll(run.ends.out.get(), "out\xc2\x9b", "stdout");
    writeAll(run.ends.err.get(), "err", "stderr");
    CHECK(run.finish({{"exitCode", 2}}) == 2);
    CHECK(parseJson(run.client.out())["stderr"] == "err");
    CHECK_THAT(run.client.out(), has(R"("stdout": "out\u009b")"));
}

TEST_CASE("run --json gives long output whole, as text or in hexadecimal") {
    std::string text;
    while (text.size() < 300'000) {
        text += "\u20ac\U0001F600\"\x01";
    }
    StartedRun run({"run", "--json", "--", "x"});
    writeAll(run.ends.out.get(), text, "stdout");
    writeAll(run.ends.err.get(), std::string(100'000, 'w') + std::string(100'000, '\x88'), "stderr");
    CHECK(run.finish() == 0);
    const Json result = parseJson(run.client.out());
    CHECK((result["stdout"] == text));
    CHECK((result["stderr"] == Json{{"hex", std::string(200'000, '7') + std::string(200'000, '8')}}));
}

TEST_CASE("run --json needs no heap for the output") {
    const std::string limited = "ulimit -d 49152; exec \"$@\"";
    const ScriptedDaemon unused;
    SKIP_UNLESS(Client(unused, {"--version"}, {.wrapper = limited}).wait() == 0,
                "a sanitized program cannot run under a limit on its data");
    StartedRun run({"run", "--json", "--", "x"}, {.wrapper = limited});
    writeAll(run.ends.out.get(), std::string(12 << 20, 'x'), "stdout");
    CHECK(run.finish() == 0);
    CHECK(run.client.out().size() > (12 << 20));
}

TEST_CASE("--evidence gets the record of a refused run, with keys that the client does not know") {
    ScriptedDaemon daemon;
    Client client(daemon, {"run", "--evidence", "e.json", "--", "x"});
    daemon.next();
    const Json record{{"status", "blocked"}, {"fromLaterRelease", 1}};
    daemon.answer({{"exitCode", 125}, {"evidence", record}});
    CHECK(client.wait() == 125);
    CHECK(parseJson(readFile(daemon.home() / "e.json")) == record);
}

TEST_CASE("--evidence changes no file and leaves none when the call brings no record") {
    const bool existed = GENERATE(true, false);
    ScriptedDaemon daemon;
    const HostPath file = existed ? daemon.home().write("e.json", "an earlier record") : daemon.home() / "e.json";
    Client client(daemon, {"exec", "nobody", "--evidence", "e.json", "--", "x"});
    daemon.next();
    SECTION("it is refused") {
        daemon.send({{"id", 1}, {"error", {{"code", -32000}, {"message", "no such sandbox"}}}});
    }
    SECTION("the daemon dies") {
        daemon.hangUp();
    }
    CHECK(client.wait() == 125);
    CHECK((exists(file) ? readFile(file) : "none") == (existed ? "an earlier record" : "none"));
}

TEST_CASE("--evidence follows no link, whether this run or an earlier one left it") {
    const Words words{"run", "--evidence", "e.json", "--", "x"};
    StartedRun run(words);
    const HostPath precious = run.daemon.home().write("precious", "kept");
    remove(run.daemon.home() / "e.json");
    create_symlink(precious, run.daemon.home() / "e.json");
    CHECK(run.finish() == 125);
    CHECK_THAT(run.client.err(), has("replaced during the run"));

    Client later(run.daemon, words);
    CHECK(later.wait() == 125);
    CHECK_THAT(later.err(), has("is a symbolic link"));
    CHECK(readFile(precious) == "kept");
}

TEST_CASE("policy learn warns, keeps stdout for the policy, and learns from the run that it made") {
    StartedRun run({"policy", "learn", "--id", "job", "--", "x"});
    CHECK(run.request["params"]["learn"] == true);
    writeAll(run.ends.out.get(), "building\n", "stdout");
    run.ends = {};
    run.daemon.answer({{"runId", "r1"}, {"evidence", {{"verdict", "contained"}}}});
    CHECK(run.daemon.next()["params"]["runs"] == Json{"r1"});
    run.daemon.answer({{"yaml", "id: job\n"}});
    CHECK(run.client.wait() == 0);
    CHECK(run.client.out() == "id: job\n");
    CHECK_THAT(run.client.err(), has("open egress") && has("building"));
}

} // namespace sandboxd::test
