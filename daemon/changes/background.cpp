#include "daemon/changes/background.hpp"

#include <csignal>
#include <pthread.h>

namespace sandboxd::files {

Background::Background() : thread_([this](const std::stop_token& stop) { work(stop); }) {}

void Background::post(Job job) {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
    changed_.notify_all();
}

void Background::drain() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return jobs_.empty(); });
}

void Background::work(const std::stop_token& stop) {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return !jobs_.empty(); })) {
        Job job = std::move(jobs_.front());
        lock.unlock();
        try {
            job(stop);
            job = nullptr;
        } catch (const std::exception&) {
            job = nullptr;
        }
        lock.lock();
        jobs_.pop_front();
        changed_.notify_all();
    }
}

} // namespace sandboxd::files
