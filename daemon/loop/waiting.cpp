#include "daemon/loop/waiting.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/intrusive/list.hpp>

namespace sandboxd {
namespace {

struct Sleeper : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
    explicit Sleeper(Loop& loop) : timer(loop) {}
    asio::steady_timer timer;
};

} // namespace

Task<> sleepFor(Clock::duration duration) {
    asio::steady_timer timer(co_await asio::this_coro::executor, duration);
    co_await timer.async_wait(asio::use_awaitable);
}

Task<> yieldToLoop() {
    const auto executor = co_await asio::this_coro::executor;
    co_await asio::post(executor, asio::use_awaitable);
}

struct AsyncEvent::Sleepers {
    explicit Sleepers(Loop& owner) : loop(owner) {}
    Loop& loop;
    boost::intrusive::list<Sleeper, boost::intrusive::constant_time_size<false>> list;
};

AsyncEvent::AsyncEvent(Loop& loop) : sleepers_(std::make_unique<Sleepers>(loop)) {}

AsyncEvent::~AsyncEvent() = default;

void AsyncEvent::set() {
    set_ = true;
    for (Sleeper& sleeper : sleepers_->list) {
        sleeper.timer.cancel();
    }
}

Task<> AsyncEvent::wait() {
    co_await waitUntil(Clock::time_point::max());
}

Task<bool> AsyncEvent::waitFor(Clock::duration limit) {
    return waitUntil(Clock::now() + limit);
}

Task<bool> AsyncEvent::waitUntil(Clock::time_point deadline) {
    Sleeper sleeper(sleepers_->loop);
    sleeper.timer.expires_at(deadline);
    sleepers_->list.push_back(sleeper);
    // If it was the task that was cancelled, the next co_await throws.
    for (boost::system::error_code woken = asio::error::operation_aborted; woken && !set_;) {
        co_await sleeper.timer.async_wait(asio::redirect_error(asio::use_awaitable, woken));
    }
    co_return set_;
}

} // namespace sandboxd
