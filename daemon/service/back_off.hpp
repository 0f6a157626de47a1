#pragma once

#include <chrono>

namespace sandboxd {

/// How long a service waits for its next life. Each short life in a row doubles the wait.
class BackOff {
public:
    using Duration = std::chrono::steady_clock::duration;

    /// A life that never became healthy is short, however long it took.
    void noteLife(Duration lived, bool becameHealthy);
    void forgive() { shortLives_ = 0; }

    [[nodiscard]] Duration wait() const;
    [[nodiscard]] bool isCrashLoop() const;

private:
    unsigned shortLives_ = 0;
};

} // namespace sandboxd
