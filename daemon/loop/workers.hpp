#pragma once

#include "daemon/loop/task.hpp"

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>

namespace sandboxd {

/// Threads for calls that block. With one thread, jobs run in the order given.
class Workers {
public:
    explicit Workers(std::size_t threads);
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;
    /// Finishes every job first.
    ~Workers();

    /// Runs `job` on a thread and gives its result or exception to the task. The task always waits for the job, even
    /// when cancelled, so the job may use the task's locals. It takes a named job, for GCC 12's sake (see Task).
    template <typename Job, typename Result = std::invoke_result_t<Job&>>
    Task<Result> run(Job& job) {
        if constexpr (std::is_void_v<Result>) {
            const std::function<void()> erased = std::ref(job);
            co_await execute(erased);
        } else {
            std::optional<Result> result;
            const std::function<void()> erased = [&] { result.emplace(job()); };
            co_await execute(erased);
            co_return std::move(*result);
        }
    }

    /// Runs a job that nobody waits for, and destroys it, on a thread. It must not throw.
    void post(std::function<void()> job);

private:
    struct Pool;
    Task<> execute(const std::function<void()>& job);

    std::unique_ptr<Pool> pool_;
};

} // namespace sandboxd
