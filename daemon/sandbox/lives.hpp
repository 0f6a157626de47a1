#pragma once

#include "daemon/sandbox/life.hpp"

#include <list>

namespace sandboxd {

/// Every run, exec and life of a service that has not ended yet.
class Lives {
public:
    explicit Lives(Loop& loop) : lives_(loop), flushes_(loop) {}

    /// Drives `life` to its record. With too many at once, or while the daemon stops, that record is a refusal.
    void begin(const std::shared_ptr<Life>& life);

    /// By its id, the start of one, or "last". Throws Error.
    [[nodiscard]] std::shared_ptr<Life> find(const std::string& id) const;
    /// Oldest first.
    [[nodiscard]] const std::list<std::shared_ptr<Life>>& all() const { return live_; }
    /// Also true while a caller is still reading the output of one that has ended.
    [[nodiscard]] bool isBusy() const { return lives_.size() + flushes_.size() != 0; }

    /// Cancels them all, and waits for their records. Await it before destruction.
    Task<> stop();

private:
    Task<> drive(std::list<std::shared_ptr<Life>>::iterator place, std::optional<std::string> refusal);
    static Task<> flush(std::shared_ptr<Life> life);

    std::list<std::shared_ptr<Life>> live_;
    bool stopping_ = false;
    TaskGroup lives_;
    TaskGroup flushes_;
};

} // namespace sandboxd
