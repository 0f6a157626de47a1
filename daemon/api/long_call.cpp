#include "daemon/api/long_call.hpp"

#include "common/rpc/changes_methods.hpp"
#include "common/sys/error.hpp"
#include "daemon/loop/task_group.hpp"
#include "daemon/loop/waiting.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/rpc/dispatcher.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/this_coro.hpp>
#include <condition_variable>
#include <mutex>

namespace sandboxd {

/// Holds the one notification that is on its way from the job's thread to the loop.
struct LongCall::Outbox {
    explicit Outbox(Loop& own) : loop(own), filled(own) {}

    std::optional<std::string> take() {
        const std::scoped_lock lock(mutex);
        emptied.notify_all();
        return std::exchange(waiting, std::nullopt);
    }

    Loop& loop;
    AsyncEvent filled;
    std::stop_source stop;
    bool over = false;
    std::mutex mutex;
    std::condition_variable_any emptied;
    std::optional<std::string> waiting;
};

Task<> LongCall::run(const Job& job) {
    const auto executor = co_await asio::this_coro::executor;
    outbox_ = std::make_shared<Outbox>(static_cast<Loop&>(asio::query(executor, asio::execution::context)));
    files::Progress progress(outbox_->stop.get_token());
    std::exception_ptr failure;
    const Workers::StoppableJob stoppable = [&](const std::stop_token& stop) {
        const std::stop_callback forward(stop, [&] { outbox_->stop.request_stop(); });
        try {
            job(progress);
        } catch (const files::Cancelled& cancelled) {
            failure = std::make_exception_ptr(Error(cancelled.what()));
        } catch (...) {
            failure = std::current_exception();
        }
    };
    TaskGroup beside(outbox_->loop);
    beside.spawn(attend(progress));
    co_await withCleanup(workers_.runStoppable(stoppable), finish(beside));
    if (failure) {
        std::rethrow_exception(failure);
    }
}

Task<> LongCall::finish(TaskGroup& beside) {
    outbox_->over = true;
    outbox_->filled.set();
    co_await beside.join();
}

Task<> LongCall::attend(files::Progress& progress) {
    co_await finishesBefore(caller_.gone(), relay(progress));
    outbox_->stop.request_stop();
}

Task<> LongCall::relay(files::Progress& progress) {
    using namespace std::chrono_literals;
    for (auto due = Clock::now() + 250ms;;) {
        outbox_->filled.reset();
        if (auto notification = outbox_->take()) {
            co_await caller_.sendNotification(std::move(*notification), std::vector<Fd>());
        } else if (outbox_->over) {
            co_return;
        } else {
            co_await outbox_->filled.waitFor(250ms);
        }
        if (report_ && !outbox_->over && Clock::now() >= due) {
            const rpc::ChangesProgress now{progress.step(), progress.done(), progress.total()};
            co_await caller_.notify(rpc::changesProgress, now);
            due = Clock::now() + 250ms;
        }
    }
}

void LongCall::send(std::string notification) {
    std::unique_lock lock(outbox_->mutex);
    if (!outbox_->emptied.wait(lock, outbox_->stop.get_token(), [&] { return !outbox_->waiting; })) {
        throw files::Cancelled();
    }
    outbox_->waiting = std::move(notification);
    asio::post(outbox_->loop, [outbox = outbox_] { outbox->filled.set(); });
}

} // namespace sandboxd
