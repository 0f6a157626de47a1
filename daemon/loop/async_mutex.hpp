#pragma once

#include "daemon/loop/waiting.hpp"

namespace sandboxd {

/// Lets tasks do something one at a time, across their waits.
class AsyncMutex {
    struct Unlock {
        void operator()(AsyncEvent* free) const { free->set(); }
    };

public:
    /// Unlocks when it is destroyed.
    using Lock = std::unique_ptr<AsyncEvent, Unlock>;

    explicit AsyncMutex(Loop& loop) : free_(loop) { free_.set(); }

    Task<Lock> lock() {
        while (!free_.isSet()) {
            co_await free_.wait();
        }
        free_.reset();
        co_return Lock(&free_);
    }

private:
    AsyncEvent free_;
};

} // namespace sandboxd
