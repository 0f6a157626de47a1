#include "daemon/loop/run_loop.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <csignal>

namespace sandboxd {

void runLoop(const std::function<Task<>(Loop&)>& main) {
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    Loop loop(1);
    std::exception_ptr failure;
    asio::co_spawn(loop, main(loop), [&](const std::exception_ptr& thrown) {
        failure = thrown;
        loop.stop();
    });
    loop.run();
    if (failure) {
        std::rethrow_exception(failure);
    }
}

Task<> stopSignal() {
    asio::signal_set signals(co_await asio::this_coro::executor, SIGTERM, SIGINT, SIGHUP);
    co_await signals.async_wait(asio::use_awaitable);
    signals.clear();
    for (const int number : {SIGTERM, SIGINT, SIGHUP}) {
        std::ignore = std::signal(number, SIG_IGN);
    }
}

} // namespace sandboxd
