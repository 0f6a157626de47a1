#pragma once

#include "client/batch/job_slot.hpp"

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

namespace sandboxd::client {

struct PendingJob {
    std::uint64_t number = 0;
    bool hasOutput = false;
};

/// Keeps every slot busy, each on a thread, while the caller stores what has ended.
class JobPool {
public:
    struct Ended {
        std::vector<FinishedJob> finished;
        std::vector<NoResult> withoutResult;
        /// Why no further job was started.
        std::exception_ptr failure;
        /// Nothing more will end.
        bool isLast = false;
    };

    /// `next` is called by one thread at a time.
    JobPool(std::vector<JobSlot> slots, std::function<std::optional<PendingJob>()> next);
    JobPool(const JobPool&) = delete;
    JobPool& operator=(const JobPool&) = delete;
    /// Ends the jobs that still run.
    ~JobPool();

    /// Readable when `take` should not wait any longer: much has gathered, or all has ended.
    [[nodiscard]] int fd() const { return urgent_.get(); }
    Ended take();

private:
    void work(JobSlot& slot);
    void runJobs(JobSlot& slot);
    void stop();

    std::vector<JobSlot> slots_;
    std::function<std::optional<PendingJob>()> next_;
    Fd urgent_;
    std::mutex mutex_;
    std::condition_variable taken_;
    Ended ended_;
    std::size_t endedBytes_ = 0;
    std::size_t working_;
    bool stopping_ = false;
    std::vector<std::jthread> threads_;
};

} // namespace sandboxd::client
