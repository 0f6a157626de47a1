#pragma once

#include <condition_variable>
#include <mutex>

namespace sandboxd::client {

/// Lets one thread pause the pumps of the others.
class Valve {
public:
    /// A pump holds one for each read or write of the caller's stream. It waits while the valve is closed.
    class Turn {
    public:
        explicit Turn(Valve& valve);
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;
        ~Turn();

    private:
        Valve& valve_;
    };

    void setClosed(bool closed);
    /// Whether a turn that began before it was closed still goes on.
    [[nodiscard]] bool isInUse() const;

private:
    mutable std::mutex mutex_;
    std::condition_variable opened_;
    bool closed_ = false;
    int turns_ = 0;
};

} // namespace sandboxd::client
