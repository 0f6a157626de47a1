#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace sandboxd::evidence {

/// Takes the write-ahead log to the disk a second after it was written to, on a thread of its own, so that no run
/// waits for the disk and a power cut loses little. With nothing written, the thread sleeps without a timer.
class LogSyncer {
public:
    explicit LogSyncer(const HostPath& log);
    LogSyncer(const LogSyncer&) = delete;
    LogSyncer& operator=(const LogSyncer&) = delete;
    ~LogSyncer();

    void noteWrite();
    /// From any thread.
    void syncNow() const;

private:
    void run();

    // SQLite locks the database and its index, never the log, so closing this drops no lock.
    Fd log_;
    std::mutex mutex_;
    std::condition_variable changed_;
    bool written_ = false;
    bool stopping_ = false;
    std::thread thread_;
};

} // namespace sandboxd::evidence
