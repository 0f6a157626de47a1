#pragma once

#include "daemon/command/command.hpp"

#include <deque>
#include <list>

namespace sandboxd {

/// Every command that has not ended yet, and the last few detached ones that have.
class CommandRegistry {
public:
    explicit CommandRegistry(Loop& loop) : driving_(loop), flushing_(loop) {}

    /// Runs `steps`, which take `command` to its record. With too many at once, or while the daemon stops, that record
    /// is a refusal.
    void begin(const std::shared_ptr<Command>& command, Task<> steps);

    /// A live one by its id, the start of one, or "last". Throws Error.
    [[nodiscard]] std::shared_ptr<Command> find(const std::string& id) const;
    /// The same for a detached one, which may have ended.
    [[nodiscard]] std::shared_ptr<Command> findDetached(const std::string& id) const;
    /// The newest detached one of a named sandbox: of those that run or, with none, of those that have ended.
    [[nodiscard]] std::shared_ptr<Command> findDetachedIn(const std::string& sandbox) const;
    /// Oldest first.
    [[nodiscard]] const std::list<std::shared_ptr<Command>>& all() const { return live_; }
    /// The run, or command in a named sandbox, that began last. Null if it has ended.
    [[nodiscard]] std::shared_ptr<Command> newest() const;
    /// Also true while a caller is still reading the output of one that has ended.
    [[nodiscard]] bool isBusy() const { return driving_.size() + flushing_.size() != 0; }
    /// Whether a detached one has ended a short while ago, so that somebody may yet come for its output.
    [[nodiscard]] bool awaitsViewer() const;
    void forgetEndedIn(const std::string& sandbox);

    /// Cancels them all, and waits for their records. Await it before destruction.
    Task<> stop();

private:
    Task<> drive(std::list<std::shared_ptr<Command>>::iterator place, Task<> steps);
    [[nodiscard]] std::vector<std::shared_ptr<Command>> detached() const;

    std::list<std::shared_ptr<Command>> live_;
    std::deque<std::shared_ptr<Command>> endedDetached_;
    Clock::time_point lastDetachedEnd_;
    std::weak_ptr<Command> newest_;
    bool stopping_ = false;
    TaskGroup driving_;
    TaskGroup flushing_;
};

} // namespace sandboxd
