#include "daemon/evidence/log_syncer.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/loop/log.hpp"

#include <chrono>
#include <fcntl.h>
#include <unistd.h>
#include <utility>

namespace sandboxd::evidence {

LogSyncer::LogSyncer(const HostPath& log) : log_(openFile(log, O_RDONLY)), thread_([this] { run(); }) {}

LogSyncer::~LogSyncer() {
    {
        const std::scoped_lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
}

void LogSyncer::noteWrite() {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(written_, true)) {
        changed_.notify_one();
    }
}

void LogSyncer::syncNow() const {
    checked(::fdatasync(log_.get()), "sync the ledger");
}

void LogSyncer::run() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [this] { return written_ || stopping_; });
        if (changed_.wait_for(lock, std::chrono::seconds(1), [this] { return stopping_; })) {
            return; // closing the database syncs it
        }
        written_ = false;
        lock.unlock();
        try {
            syncNow();
        } catch (const Error& failure) {
            log::warn("{}", failure.what());
        }
        lock.lock();
    }
}

} // namespace sandboxd::evidence
