#include "daemon/loop/workers.hpp"

#include "common/sys/scope_exit.hpp"
#include "daemon/loop/waiting.hpp"

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace sandboxd {
namespace {

constexpr auto idleThreadLimit = std::chrono::seconds(30);

std::exception_ptr failureOf(const std::function<void()>& job) {
    try {
        job();
    } catch (...) {
        return std::current_exception();
    }
    return nullptr;
}

/// How a job tells the task that waits for it, if that still does.
struct Completion {
    std::mutex mutex;
    AsyncEvent* waiter = nullptr;
    std::exception_ptr failure;
};

} // namespace

// Its threads are detached, and share it: one that is stuck must not keep the daemon from leaving.
class Workers::Pool : public std::enable_shared_from_this<Pool> {
public:
    explicit Pool(std::size_t maxThreads) : maxThreads_(maxThreads) {}

    void add(std::function<void()> job, bool awaitedAtClose) {
        const std::scoped_lock lock(mutex_);
        if (queue_.size() >= idle_ && threads_ < maxThreads_) {
            startThread();
        }
        queue_.push_back({std::move(job), awaitedAtClose});
        unfinished_ += awaitedAtClose ? 1 : 0;
        arrived_.notify_one();
    }

    void close() {
        std::unique_lock lock(mutex_);
        finished_.wait(lock, [this] { return unfinished_ == 0; });
        closed_ = true;
        arrived_.notify_all();
        finished_.wait(lock, [this] { return idle_ == 0; });
    }

private:
    struct Entry {
        std::function<void()> job;
        bool awaitedAtClose = false;
    };

    void startThread() {
        try {
            std::thread([self = shared_from_this()] { self->serve(); }).detach();
            ++threads_;
        } catch (const std::system_error&) {
            if (threads_ == 0) { // else the job waits for one of those
                throw;
            }
        }
    }

    void serve() {
        std::unique_lock lock(mutex_);
        while (true) {
            ++idle_;
            arrived_.wait_for(lock, idleThreadLimit, [this] { return closed_ || !queue_.empty(); });
            --idle_;
            if (closed_ || queue_.empty()) {
                break;
            }
            Entry entry = std::move(queue_.front());
            queue_.pop_front();
            lock.unlock();
            std::exchange(entry.job, nullptr)();
            lock.lock();
            unfinished_ -= entry.awaitedAtClose ? 1 : 0;
            finished_.notify_all();
        }
        --threads_;
        finished_.notify_all();
    }

    std::size_t maxThreads_;
    std::mutex mutex_;
    std::condition_variable arrived_;
    std::condition_variable finished_;
    std::deque<Entry> queue_;
    std::size_t threads_ = 0;
    std::size_t idle_ = 0;
    std::size_t unfinished_ = 0;
    bool closed_ = false;
};

Workers::Workers(std::size_t maxThreads) : pool_(std::make_shared<Pool>(maxThreads)) {}

Workers::~Workers() {
    pool_->close();
}

void Workers::post(std::function<void()> job) {
    pool_->add(std::move(job), true);
}

Task<> Workers::runStoppable(const StoppableJob& job) {
    std::exception_ptr failure;
    std::stop_source stop;
    const auto start = [&](auto resume) {
        if (auto slot = asio::get_associated_cancellation_slot(resume); slot.is_connected()) {
            slot.assign([&stop](asio::cancellation_type) { stop.request_stop(); });
        }
        auto loop = asio::prefer(asio::get_associated_executor(resume), asio::execution::outstanding_work.tracked);
        post([&, loop, held = std::make_shared<decltype(resume)>(std::move(resume))] {
            failure = failureOf([&] { job(stop.get_token()); });
            asio::post(loop, std::move(*held));
        });
    };
    co_await asio::async_initiate<const asio::use_awaitable_t<>, void()>(start, asio::use_awaitable);
    if (failure) {
        std::rethrow_exception(failure);
    }
}

Task<> Workers::executeAbandonable(std::function<void()> job) {
    const auto executor = co_await asio::this_coro::executor;
    auto& loop = static_cast<Loop&>(asio::query(executor, asio::execution::context));
    AsyncEvent done(loop);
    const auto completion = std::make_shared<Completion>();
    completion->waiter = &done;
    const ScopeExit leave([&] {
        const std::scoped_lock lock(completion->mutex);
        completion->waiter = nullptr;
    });
    pool_->add(
        [&loop, completion, job = std::move(job)] {
            completion->failure = failureOf(job);
            const std::scoped_lock lock(completion->mutex);
            if (completion->waiter != nullptr) { // so the loop is still there
                asio::post(loop, [completion] {
                    if (completion->waiter != nullptr) {
                        completion->waiter->set();
                    }
                });
            }
        },
        false);
    co_await done.wait();
    if (completion->failure) {
        std::rethrow_exception(completion->failure);
    }
}

} // namespace sandboxd
