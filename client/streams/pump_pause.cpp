#include "client/streams/pump_pause.hpp"

namespace sandboxd::client {

PumpPause::Turn::Turn(PumpPause& pause) : pause_(pause) {
    std::unique_lock lock(pause_.mutex_);
    pause_.resumed_.wait(lock, [this] { return !pause_.paused_; });
    ++pause_.turns_;
}

PumpPause::Turn::~Turn() {
    const std::scoped_lock lock(pause_.mutex_);
    --pause_.turns_;
}

void PumpPause::setPaused(bool paused) {
    const std::scoped_lock lock(mutex_);
    paused_ = paused;
    resumed_.notify_all();
}

bool PumpPause::isInUse() const {
    const std::scoped_lock lock(mutex_);
    return turns_ != 0;
}

} // namespace sandboxd::client
