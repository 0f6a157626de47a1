#include "common/sys/error.hpp"
#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/run_loop.hpp"
#include "daemon/loop/task_group.hpp"
#include "daemon/loop/waiting.hpp"
#include "daemon/loop/workers.hpp"
#include "tests/support/catch.hpp"

#include <array>
#include <thread>

using namespace sandboxd;
using namespace std::chrono_literals;

namespace {

Task<> setAfter(Clock::duration delay, bool& flag) {
    co_await sleepFor(delay);
    flag = true;
}

Task<> fail() {
    co_await yieldToLoop();
    throw Error("broken");
}

} // namespace

TEST_CASE("stopping a group unwinds its tasks, and their cleanup still runs whole") {
    runLoop([](Loop& loop) -> Task<> {
        AsyncEvent never(loop);
        bool cleaned = false;
        TaskGroup group(loop);
        group.spawn(withCleanup(never.wait(), setAfter(5ms, cleaned)));
        co_await sleepFor(1ms);
        co_await group.stop();
        CHECK(cleaned);
        CHECK(group.size() == 0);
    });
}

TEST_CASE("work past its time limit is cancelled, and a failure within it comes through") {
    runLoop([](Loop&) -> Task<> {
        bool done = false;
        const bool slow = co_await finishesWithin(1ms, setAfter(1h, done));
        CHECK_FALSE((slow || done));
        const bool quick = co_await finishesWithin(1h, setAfter(1ms, done));
        CHECK((quick && done));
    });
    CHECK_THROWS_WITH(runLoop([](Loop&) -> Task<> { co_await finishesWithin(1h, fail()); }), "broken");
}

TEST_CASE("an event wakes its waiters, or times out") {
    runLoop([](Loop& loop) -> Task<> {
        AsyncEvent event(loop);
        const bool early = co_await event.waitFor(1ms);
        CHECK_FALSE(early);
        TaskGroup group(loop);
        group.spawn(event.wait());
        co_await sleepFor(1ms);
        event.set();
        co_await group.join();
        CHECK(group.size() == 0);
    });
}

TEST_CASE("a job runs on another thread and hands back its result") {
    runLoop([](Loop&) -> Task<> {
        Workers workers(1);
        auto job = [] { return std::this_thread::get_id(); };
        const auto thread = co_await workers.run(job);
        CHECK(thread != std::this_thread::get_id());
    });
}

TEST_CASE("a watched pipe gives its bytes, then its end") {
    runLoop([](Loop& loop) -> Task<> {
        Pipe pipe = makePipe();
        AsyncFd reader(loop, std::move(pipe.read));
        AsyncFd writer(loop, std::move(pipe.write));
        co_await writer.writeAll("ab");
        writer.close();
        co_await reader.hungUp();
        std::array<char, 1> byte{};
        std::string seen;
        while (co_await reader.read(byte) != 0) {
            seen += byte[0];
        }
        CHECK(seen == "ab");
    });
}
