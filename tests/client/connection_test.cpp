#include "common/sys/daemon_note.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "tests/client/scripted_daemon.hpp"
#include "tests/support/catch.hpp"

#include <list>
#include <unistd.h>

namespace sandboxd::test {
namespace {

/// A copy of the client, with `script` as the daemon beside it.
ClientOptions installedWith(const ScriptedDaemon& daemon, const std::string& script) {
    permissions(daemon.home().write("bin/sandboxd", "#!/bin/sh\n" + script), std::filesystem::perms::owner_all);
    copy_file(installation::program("sandboxctl"), daemon.home() / "bin/sandboxctl");
    return {.namesSocket = false, .program = daemon.home() / "bin/sandboxctl"};
}

const char* const startsListening = R"(mv "$HOME/scripted.sock" "$HOME/sandboxd/control.sock"; echo >&3)";

} // namespace

TEST_CASE("clients that race start one daemon, which gets none of the caller's secrets") {
    ScriptedDaemon daemon;
    const auto options =
        installedWith(daemon, std::string(R"(echo "$PWD $*" >>"$HOME/starts"; env >"$HOME/env"; )") + startsListening);
    std::list<Client> clients;
    while (clients.size() < 8) {
        clients.emplace_back(daemon, Words{"status"}, options);
    }
    for (std::size_t served = 0; served < clients.size(); ++served) {
        daemon.next();
        daemon.answer(Json::object());
        daemon.hangUp();
    }
    for (Client& client : clients) {
        CHECK(client.wait() == 0);
    }
    CHECK(readFile(daemon.home() / "starts") == "/ --exit-when-idle 60 --ready-fd 3\n");
    CHECK_THAT(readFile(daemon.home() / "env"), has("XDG_RUNTIME_DIR=") && !has("TOKEN"));
}

TEST_CASE("a client finds the daemon of its state directory, whatever runtime directory either has") {
    const std::string environment = GENERATE("-u XDG_RUNTIME_DIR", "XDG_RUNTIME_DIR=\"$HOME/other\"");
    ScriptedDaemon daemon;
    daemon.home().write(".local/state/sandboxd/daemon.lock", DaemonNote{::getpid(), daemon.socket()}.text());
    ClientOptions options = installedWith(daemon, R"(touch "$HOME/started")");
    options.wrapper = "exec env " + environment + R"( "$@")";
    Client client(daemon, {"status"}, options);
    daemon.next();
    daemon.answer(Json::object());
    CHECK(client.wait() == 0);
    CHECK_FALSE(exists(daemon.home() / "started"));
}

TEST_CASE("a daemon that fails to start is shown by the end of its log") {
    const ScriptedDaemon daemon;
    Client client(daemon, {"run", "--", "x"}, installedWith(daemon, "echo the disk is on fire >&2"));
    CHECK(client.wait() == 125);
    CHECK_THAT(client.err(), has("daemon.log, ends:\nthe disk is on fire\n"));
}

TEST_CASE("a start that meets a leaving daemon is tried again") {
    ScriptedDaemon daemon;
    Client client(daemon, {"status"},
                  installedWith(daemon, std::string(R"(mkdir "$HOME/once" && exit 1; )") + startsListening));
    daemon.next();
    daemon.answer(Json::object());
    CHECK(client.wait() == 0);
}

TEST_CASE("neither a named socket nor completion starts a daemon") {
    const ScriptedDaemon daemon;
    const auto options = installedWith(daemon, R"(touch "$HOME/started")");
    Client named(daemon, {"--socket", "absent.sock", "status"}, options);
    CHECK(named.wait() == 1);
    CHECK_THAT(named.err(), has("start one with: sandboxd --socket absent.sock"));
    CHECK(Client(daemon, {"__complete", "--", "service", "logs", ""}, options).wait() == 0);
    CHECK_FALSE(exists(daemon.home() / "started"));

    Client(daemon, {"status"}, options).wait();
    CHECK(exists(daemon.home() / "started"));
}

TEST_CASE("a request is sent again only if the daemon left without reading it") {
    ScriptedDaemon daemon;
    Client client(daemon, {"run", "--", "x"});
    daemon.accept();
    awaitReadable(daemon.connection());
    daemon.hangUp();
    CHECK(daemon.next()["method"] == "run");
    daemon.hangUp();
    CHECK(client.wait() == 125);
    CHECK_THAT(client.err(), has("the daemon went away"));
}

TEST_CASE("a call that the daemon does not know is blamed on its version, if that differs") {
    const bool differs = GENERATE(true, false);
    ScriptedDaemon daemon;
    Client client(daemon, {"check"});
    daemon.next();
    daemon.send({{"id", 1}, {"error", {{"code", -32601}, {"message", "no such method"}}}});
    CHECK(daemon.next()["method"] == "daemon.status");
    daemon.answer({{"daemon", {{"version", differs ? "0.0.1" : installation::version()}}}});
    CHECK(client.wait() == 1);
    CHECK_THAT(client.err(), has("no such method"));
    CHECK((client.err().find("the daemon is 0.0.1; restart it") != std::string::npos) == differs);
}

} // namespace sandboxd::test
