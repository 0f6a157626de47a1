#pragma once

#include <condition_variable>
#include <mutex>

namespace sandboxd::client {

/// Lets one thread pause the pumps of the others.
class PumpPause {
public:
    /// A pump holds one for each read or write of the caller's stream. It waits during a pause.
    class Turn {
    public:
        explicit Turn(PumpPause& pause);
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;
        ~Turn();

    private:
        PumpPause& pause_;
    };

    void setPaused(bool paused);
    /// Whether a turn that began before the pause still goes on.
    [[nodiscard]] bool isInUse() const;

private:
    mutable std::mutex mutex_;
    std::condition_variable resumed_;
    bool paused_ = false;
    int turns_ = 0;
};

} // namespace sandboxd::client
