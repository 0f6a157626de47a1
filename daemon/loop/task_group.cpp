#include "daemon/loop/task_group.hpp"

#include "daemon/loop/log.hpp"
#include "daemon/loop/waiting.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <list>

namespace sandboxd {
namespace {

struct Member {
    asio::cancellation_signal signal;
    bool cancelled = false;
};

void logFailure(const std::exception_ptr& failure) {
    try {
        std::rethrow_exception(failure);
    } catch (const std::exception& error) {
        const auto* system = dynamic_cast<const boost::system::system_error*>(&error);
        if (system == nullptr || system->code() != asio::error::operation_aborted) {
            log::warn("a task failed: {}", error.what());
        }
    }
}

} // namespace

struct TaskGroup::Members {
    explicit Members(Loop& owner) : loop(owner), empty(owner) { empty.set(); }

    void remove(std::list<Member>::iterator member) {
        list.erase(member);
        if (list.empty()) {
            empty.set();
        }
    }

    Loop& loop;
    std::list<Member> list;
    AsyncEvent empty;
};

TaskGroup::TaskGroup(Loop& loop) : members_(std::make_shared<Members>(loop)) {}

TaskGroup::~TaskGroup() {
    cancel();
}

void TaskGroup::spawn(Task<> task) {
    const auto member = members_->list.emplace(members_->list.end());
    members_->empty.reset();
    asio::post(members_->loop, [members = members_, member, task = std::move(task)]() mutable {
        if (member->cancelled) {
            members->remove(member);
            return;
        }
        const auto finish = [members, member](const std::exception_ptr& failure) {
            if (failure) {
                logFailure(failure);
            }
            // Asio still uses the signal while this handler runs.
            asio::post(members->loop, [members, member] { members->remove(member); });
        };
        asio::co_spawn(members->loop, std::move(task), asio::bind_cancellation_slot(member->signal.slot(), finish));
    });
}

std::size_t TaskGroup::size() const {
    return members_->list.size();
}

void TaskGroup::cancel() {
    for (Member& member : members_->list) {
        if (!std::exchange(member.cancelled, true)) {
            member.signal.emit(asio::cancellation_type::terminal);
        }
    }
}

Task<> TaskGroup::join() {
    return members_->empty.wait();
}

Task<> TaskGroup::stop() {
    cancel();
    co_await join();
}

Task<bool> finishesBefore(Task<> rival, Task<> work) {
    const auto executor = co_await asio::this_coro::executor;
    auto race = asio::experimental::make_parallel_group(asio::co_spawn(executor, std::move(work), asio::deferred),
                                                        asio::co_spawn(executor, std::move(rival), asio::deferred));
    const asio::experimental::wait_for_one firstWins;
    const auto outcome = co_await std::move(race).async_wait(firstWins, asio::use_awaitable);
    const auto& [order, failure, rivalFailure] = outcome;
    if (failure && (order[0] == 0 || rivalFailure)) {
        std::rethrow_exception(failure);
    }
    co_return !failure;
}

Task<bool> finishesWithin(Clock::duration limit, Task<> work) {
    return finishesBefore(sleepFor(limit), std::move(work));
}

Task<> uncancellable(Task<> work) {
    // It gets a task of its own, which no cancellation reaches.
    co_await asio::this_coro::throw_if_cancelled(false);
    const auto executor = co_await asio::this_coro::executor;
    auto detached = asio::bind_cancellation_slot(asio::cancellation_slot(), asio::use_awaitable);
    std::exception_ptr failure;
    try {
        co_await asio::co_spawn(executor, std::move(work), std::move(detached));
    } catch (...) {
        failure = std::current_exception();
    }
    co_await asio::this_coro::throw_if_cancelled(true);
    if (failure) {
        std::rethrow_exception(failure);
    }
}

Task<> withCleanup(Task<> work, Task<> cleanup) {
    std::exception_ptr failure;
    try {
        co_await std::move(work);
    } catch (...) {
        failure = std::current_exception();
    }
    co_await asio::this_coro::throw_if_cancelled(false);
    try {
        co_await uncancellable(std::move(cleanup));
    } catch (...) {
        failure = failure ? failure : std::current_exception();
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

} // namespace sandboxd
