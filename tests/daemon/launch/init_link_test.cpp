#include "common/sys/process.hpp"
#include "daemon/launch/init_link.hpp"
#include "daemon/loop/run_loop.hpp"
#include "tests/support/catch.hpp"

#include <sys/socket.h>

namespace sandboxd::test {
namespace {

using jail::MessageType;

/// An init that says what the test tells it to, as one that a workload has taken over could.
struct ScriptedInit {
    explicit ScriptedInit(Loop& loop) {
        AsyncChannel channel;
        theirs = channel.open(loop);
        link.emplace(loop, std::move(channel), duplicate(process.pidfd()), Fd(::socket(AF_UNIX, SOCK_STREAM, 0)).get());
    }

    std::shared_ptr<JailedProcess> start() {
        return link->start({.command = {"true"}}, std::array{makePipe().read, makePipe().write, makePipe().write});
    }

    void say(MessageType type, const JailedProcess& about, int value = 0) const {
        REQUIRE(jail::send(theirs.get(), type, about.number, value));
    }

    Process process{{.command = {"sleep", "600"}}};
    Fd theirs;
    std::optional<InitLink> link;
};

} // namespace

TEST_CASE("that nothing was started is believed only until a workload has run") {
    runLoop([](Loop& loop) -> Task<> {
        ScriptedInit init(loop);
        const auto first = init.start();
        init.say(MessageType::NotConfined, *first, EPERM);
        co_await first->ended.wait();
        CHECK(first->answer == MessageType::NotConfined);
        CHECK(first->answerIsCertain);

        const auto second = init.start();
        init.say(MessageType::Starting, *second);
        init.say(MessageType::NotConfined, *second, EPERM);
        co_await second->ended.wait();
        CHECK(second->answer == MessageType::NotConfined);
        CHECK_FALSE(second->answerIsCertain);
        co_await init.link->close();
    });
}

TEST_CASE("an init that closes its channel is killed, and its processes end with no status") {
    runLoop([](Loop& loop) -> Task<> {
        ScriptedInit init(loop);
        const auto process = init.start();
        init.say(MessageType::Started, *process);
        co_await process->answered.wait();
        CHECK_FALSE(process->ended.isSet());
        init.theirs.reset();
        co_await process->ended.wait();
        CHECK_FALSE(process->status);
        CHECK(init.process.wait() == 137);
        CHECK_THROWS_WITH(init.start(), has("has ended"));
        co_await init.link->close();
    });
}

TEST_CASE("a descriptor that is no seccomp listener is not taken for one") {
    runLoop([](Loop& loop) -> Task<> {
        ScriptedInit init(loop);
        const auto process = init.start();
        const Pipe pipe = makePipe();
        REQUIRE(jail::send(init.theirs.get(), MessageType::Started, process->number, 0, std::array{pipe.read.get()}));
        co_await process->answered.wait();
        CHECK(process->answer == MessageType::Started);
        CHECK_FALSE(process->listener);
        co_await init.link->close();
    });
}

} // namespace sandboxd::test
