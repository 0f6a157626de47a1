#include "client/batch/job_pool.hpp"

#include <algorithm>
#include <sys/eventfd.h>

namespace sandboxd::client {
namespace {

/// Past this, jobs wait for the disk.
constexpr std::size_t maxEndedBytes = 1 << 20;

} // namespace

JobPool::JobPool(std::vector<JobSlot> slots, std::function<std::optional<PendingJob>()> next)
    : slots_(std::move(slots)),
      next_(std::move(next)),
      urgent_(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an event")),
      working_(slots_.size()) {
    try {
        for (JobSlot& slot : slots_) {
            threads_.emplace_back([this, &slot] { work(slot); });
        }
    } catch (const std::system_error& failure) {
        stop();
        throw Error(SystemError(failure.code().value(), "start a thread for each job").what(), "give a lower -j");
    }
}

JobPool::~JobPool() {
    stop();
}

void JobPool::stop() {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    taken_.notify_all();
    std::ranges::for_each(slots_, &JobSlot::hangUp);
}

JobPool::Ended JobPool::take() {
    const std::scoped_lock lock(mutex_);
    eventfd_t ignored = 0;
    ::eventfd_read(urgent_.get(), &ignored);
    endedBytes_ = 0;
    taken_.notify_all();
    Ended ended{std::exchange(ended_.finished, {}), std::exchange(ended_.withoutResult, {}), ended_.failure};
    ended.isLast = working_ == 0;
    return ended;
}

void JobPool::work(JobSlot& slot) {
    std::exception_ptr failure;
    try {
        runJobs(slot);
    } catch (...) {
        failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    if (failure && !ended_.failure) { // the jobs that run may still end well
        ended_.failure = failure;
        stopping_ = true;
    }
    if (--working_ == 0) {
        ::eventfd_write(urgent_.get(), 1);
    }
}

void JobPool::runJobs(JobSlot& slot) {
    std::unique_lock lock(mutex_);
    while (true) {
        taken_.wait(lock, [this] { return stopping_ || endedBytes_ < maxEndedBytes; });
        const std::optional<PendingJob> job = stopping_ ? std::nullopt : next_();
        if (!job) {
            return;
        }
        lock.unlock();
        auto outcome = slot.run(job->number, job->hasOutput);
        lock.lock();
        if (auto* finished = std::get_if<FinishedJob>(&outcome)) {
            endedBytes_ += finished->resultLine.size() + finished->recordLine.size();
            ended_.finished.push_back(std::move(*finished));
        } else {
            endedBytes_ += ended_.withoutResult.emplace_back(std::get<NoResult>(std::move(outcome))).message.size();
        }
        if (endedBytes_ >= maxEndedBytes) {
            ::eventfd_write(urgent_.get(), 1);
        }
    }
}

} // namespace sandboxd::client
