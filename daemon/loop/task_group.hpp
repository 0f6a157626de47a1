#pragma once

#include "daemon/loop/task.hpp"

#include <cstddef>
#include <memory>

namespace sandboxd {

/// Tasks that run beside their owner. The owner awaits `stop()` or `join()` before it destroys what they use.
class TaskGroup {
public:
    explicit TaskGroup(Loop& loop);
    TaskGroup(const TaskGroup&) = delete;
    TaskGroup& operator=(const TaskGroup&) = delete;
    ~TaskGroup();

    /// Starts `task` on a later turn of the loop. A failure that it lets out is logged, and ends only that task.
    void spawn(Task<> task);
    [[nodiscard]] std::size_t size() const;

    /// Cancels the tasks that there are now. Each unwinds at its current or next `co_await`.
    void cancel();
    Task<> join();
    Task<> stop();

private:
    struct Members;
    std::shared_ptr<Members> members_;
};

/// Runs both, and cancels the one that is left when the other ends. False if that was `work`.
Task<bool> finishesBefore(Task<> rival, Task<> work);

/// Runs `work`, and cancels it after `limit`. False if it had to.
Task<bool> finishesWithin(Clock::duration limit, Task<> work);

/// Runs `work` whole, even if the task that awaits it is cancelled.
Task<> uncancellable(Task<> work);

/// Runs `work` and then `cleanup`, however `work` ends. After a cancellation `cleanup` still runs whole.
Task<> withCleanup(Task<> work, Task<> cleanup);

} // namespace sandboxd
