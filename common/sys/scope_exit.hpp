#pragma once

#include <utility>

namespace sandboxd {

/// Calls `action` when its scope is left, also by an exception or by the cancellation of a task.
template <typename Action>
class ScopeExit {
public:
    explicit ScopeExit(Action action) : action_(std::move(action)) {}
    ScopeExit(const ScopeExit&) = delete;
    ScopeExit& operator=(const ScopeExit&) = delete;
    ~ScopeExit() { action_(); }

private:
    Action action_;
};

} // namespace sandboxd
