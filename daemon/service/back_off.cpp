#include "daemon/service/back_off.hpp"

#include <algorithm>

namespace sandboxd {
namespace {

constexpr std::chrono::milliseconds shortestBackOff(100);
constexpr std::chrono::seconds longestBackOff(60);
constexpr std::chrono::seconds shortLife(10);
constexpr unsigned shortLivesUntilCrashLoop = 5;
constexpr unsigned mostDoublings = 16;

} // namespace

void BackOff::noteLife(Duration lived, bool becameHealthy) {
    shortLives_ = becameHealthy && lived >= shortLife ? 0 : std::min(shortLives_ + 1, mostDoublings);
}

BackOff::Duration BackOff::wait() const {
    return std::min<Duration>(shortestBackOff * (1U << shortLives_), longestBackOff);
}

bool BackOff::isCrashLoop() const {
    return shortLives_ >= shortLivesUntilCrashLoop;
}

} // namespace sandboxd
