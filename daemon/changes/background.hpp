#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace sandboxd::files {

/// One thread for work that nobody waits for, in the order given. A job that fails is left for the next start.
class Background {
public:
    Background();
    /// Runs the jobs that are left, and asks them to stop.
    ~Background() = default;

    using Job = std::function<void(const std::stop_token&)>;
    void post(Job job);
    /// Waits until there is none.
    void drain();

private:
    void work(const std::stop_token& stop);

    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::deque<Job> jobs_;
    std::jthread thread_;
};

} // namespace sandboxd::files
