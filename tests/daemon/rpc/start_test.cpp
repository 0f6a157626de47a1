#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/loop/run_loop.hpp"
#include "daemon/loop/task_group.hpp"
#include "daemon/loop/waiting.hpp"
#include "daemon/rpc/control_socket.hpp"
#include "daemon/rpc/service_manager.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

#include <array>
#include <cstdlib>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace sandboxd;
using namespace sandboxd::test;

TEST_CASE("the socket is private whatever the umask, and leaves nothing behind") {
    const TempDir folder;
    const HostPath path = folder / "new/control.sock";
    const mode_t usual = ::umask(0);
    {
        const ControlSocket socket(path);
        CHECK(::umask(usual) == 0);
        CHECK(std::filesystem::status(path).permissions() == std::filesystem::perms(0600));
        CHECK_NOTHROW(connectUnix(path));
    }
    CHECK(std::filesystem::is_empty(path.parent_path()));
}

TEST_CASE("a second daemon on one socket or state directory is told the first one's pid") {
    const TempDir folder;
    const auto first = has("pid " + std::to_string(::getpid()));
    {
        const ControlSocket socket(folder / "socket");
        const auto lock = InstanceLock::forStateDirectory(folder / "state");
        for (int attempt = 0; attempt < 2; ++attempt) {
            CHECK_THROWS_WITH(ControlSocket(folder / "socket"), first && has("--socket"));
            CHECK_THROWS_WITH(InstanceLock::forStateDirectory(folder / "state"), first && has("--state-dir"));
        }
        CHECK_NOTHROW(connectUnix(folder / "socket"));
    }
    CHECK_NOTHROW(InstanceLock::forStateDirectory(folder / "state"));
}

TEST_CASE("a stale socket is replaced, but no live one and no other kind of file") {
    const TempDir folder;
    Fd other = listenUnix(folder / "socket");
    CHECK_THROWS_WITH(ControlSocket(folder / "socket"), has("another program listens"));
    other.reset();
    folder.write("socket.lock", "12345");
    const ControlSocket socket(folder / "socket");
    CHECK_NOTHROW(connectUnix(folder / "socket"));

    const HostPath file = folder.write("notes", "precious");
    CHECK_THROWS_WITH(ControlSocket(file), has("is not a socket"));
    CHECK(readFile(file) == "precious");
}

TEST_CASE("a socket that was handed over is used under its own path, and stays") {
    const TempDir folder;
    const Fd listener = listenUnix(folder / "socket");
    const pid_t child = checked(::fork(), "fork");
    if (child == 0) {
        ::dup2(listener.get(), 3);
        ::setenv("LISTEN_FDS", "1", 1);
        ::setenv("LISTEN_PID", std::to_string(::getpid()).c_str(), 1);
        const auto adopts = [&]() noexcept {
            ControlSocket socket(std::nullopt);
            return socket.path() == folder / "socket" && socket.takeListener().get() == 3;
        };
        ::_exit(adopts() ? 0 : 1);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    CHECK(status == 0);
    CHECK_NOTHROW(connectUnix(folder / "socket"));
}

TEST_CASE("readiness, status, the watchdog and stopping go to the notification socket") {
    const TempDir folder;
    const Fd inbox(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    (folder / "notify").native().copy(address.sun_path, sizeof address.sun_path - 1);
    REQUIRE(::bind(inbox.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
    ::setenv("NOTIFY_SOCKET", address.sun_path, 1);
    ::setenv("WATCHDOG_USEC", "3600000000", 1);

    service_manager::ready();
    service_manager::status("idle\nMAINPID=1");
    runLoop([](Loop&) -> Task<> {
        co_await finishesWithin(std::chrono::milliseconds(1), service_manager::watchdog(yieldToLoop));
    });
    service_manager::stopping();
    ::unsetenv("NOTIFY_SOCKET");
    ::unsetenv("WATCHDOG_USEC");

    const auto next = [&] {
        std::array<char, 100> text{};
        ::recv(inbox.get(), text.data(), text.size() - 1, MSG_DONTWAIT);
        return std::string(text.data());
    };
    CHECK(next() == "READY=1");
    CHECK_THAT(next(), has("STATUS=idle") && !has("\n"));
    CHECK(next() == "WATCHDOG=1");
    CHECK(next() == "STOPPING=1");
}
