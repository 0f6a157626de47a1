#pragma once

#include "daemon/loop/task.hpp"

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>

namespace sandboxd {

/// Threads for calls that block. One is started whenever all are busy, so a job that hangs delays no other, and it
/// leaves again when it has been idle for a while. With one thread at most, jobs run in the order given.
class Workers {
public:
    explicit Workers(std::size_t maxThreads);
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;
    /// Finishes every job first, but for those that were abandoned.
    ~Workers();

    /// Runs `job` on a thread and gives its result or exception to the task. The task always waits for the job, even
    /// when cancelled, so the job may use the task's locals. It takes a named job, for GCC 12's sake (see Task).
    template <typename Job, typename Result = std::invoke_result_t<Job&>>
    Task<Result> run(Job& job) {
        if constexpr (std::is_void_v<Result>) {
            const StoppableJob erased = [&](const std::stop_token&) { job(); };
            co_await runStoppable(erased);
        } else {
            std::optional<Result> result;
            const StoppableJob erased = [&](const std::stop_token&) { result.emplace(job()); };
            co_await runStoppable(erased);
            co_return std::move(*result);
        }
    }

    using StoppableJob = std::function<void(const std::stop_token&)>;
    /// The same, and the job is asked to stop when the task is cancelled.
    Task<> runStoppable(const StoppableJob& job);

    /// For a job that may never return, as on a file system that hangs. A task that is cancelled leaves it behind, so
    /// the job must own all that it uses.
    template <typename Job, typename Result = std::invoke_result_t<Job&>>
    Task<Result> runAbandonable(Job& job) {
        const auto result = std::make_shared<std::optional<Result>>();
        std::function<void()> erased = [result, owned = std::move(job)]() mutable { result->emplace(owned()); };
        co_await executeAbandonable(std::move(erased));
        co_return std::move(**result);
    }

    /// Runs a job that nobody waits for, and destroys it, on a thread. It must not throw.
    void post(std::function<void()> job);

private:
    class Pool;
    Task<> executeAbandonable(std::function<void()> job);

    std::shared_ptr<Pool> pool_;
};

} // namespace sandboxd
