#pragma once

#include "daemon/loop/task.hpp"

#include <memory>

namespace sandboxd {

Task<> sleepFor(Clock::duration duration);

/// Lets whatever else is ready run first.
Task<> yieldToLoop();

/// A flag that tasks can wait for.
class AsyncEvent {
public:
    explicit AsyncEvent(Loop& loop);
    AsyncEvent(const AsyncEvent&) = delete;
    AsyncEvent& operator=(const AsyncEvent&) = delete;
    ~AsyncEvent();

    void set();
    void reset() { set_ = false; }
    [[nodiscard]] bool isSet() const { return set_; }

    Task<> wait();
    /// False if the time ran out first.
    Task<bool> waitFor(Clock::duration limit);

private:
    struct Sleepers;
    Task<bool> waitUntil(Clock::time_point deadline);

    std::unique_ptr<Sleepers> sleepers_;
    bool set_ = false;
};

} // namespace sandboxd
