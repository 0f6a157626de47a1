#include "daemon/loop/workers.hpp"

#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace sandboxd {

struct Workers::Pool : asio::thread_pool {
    using asio::thread_pool::thread_pool;
};

Workers::Workers(std::size_t threads) : pool_(std::make_unique<Pool>(threads)) {}

Workers::~Workers() {
    pool_->join();
}

void Workers::post(std::function<void()> job) {
    asio::post(*pool_, std::move(job));
}

Task<> Workers::execute(const std::function<void()>& job) {
    std::exception_ptr failure;
    const auto start = [&](auto resume) {
        auto loop = asio::prefer(asio::get_associated_executor(resume), asio::execution::outstanding_work.tracked);
        asio::post(*pool_, [&job, &failure, loop, resume = std::move(resume)]() mutable {
            try {
                job();
            } catch (...) {
                failure = std::current_exception();
            }
            asio::post(loop, std::move(resume));
        });
    };
    co_await asio::async_initiate<const asio::use_awaitable_t<>, void()>(start, asio::use_awaitable);
    if (failure) {
        std::rethrow_exception(failure);
    }
}

} // namespace sandboxd
