#include "client/streams/valve.hpp"

namespace sandboxd::client {

Valve::Turn::Turn(Valve& valve) : valve_(valve) {
    std::unique_lock lock(valve_.mutex_);
    valve_.opened_.wait(lock, [this] { return !valve_.closed_; });
    ++valve_.turns_;
}

Valve::Turn::~Turn() {
    const std::scoped_lock lock(valve_.mutex_);
    --valve_.turns_;
}

void Valve::setClosed(bool closed) {
    const std::scoped_lock lock(mutex_);
    closed_ = closed;
    opened_.notify_all();
}

bool Valve::isInUse() const {
    const std::scoped_lock lock(mutex_);
    return turns_ != 0;
}

} // namespace sandboxd::client
