#pragma once

#include "daemon/loop/waiting.hpp"

namespace sandboxd {

/// Lets tasks do something one at a time, across their waits.
class Turns {
    struct Ending {
        void operator()(Latch* free) const { free->set(); }
    };

public:
    /// The turn ends when this is destroyed.
    using Turn = std::unique_ptr<Latch, Ending>;

    explicit Turns(Loop& loop) : free_(loop) { free_.set(); }

    Task<Turn> take() {
        while (!free_.isSet()) {
            co_await free_.wait();
        }
        free_.reset();
        co_return Turn(&free_);
    }

private:
    Latch free_;
};

} // namespace sandboxd
