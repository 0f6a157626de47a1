#pragma once

#include "common/sys/path.hpp"
#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/task_group.hpp"
#include "daemon/loop/waiting.hpp"

#include <functional>
#include <map>
#include <set>

namespace sandboxd {

class Workers;

/// Tells of changes in the host's directories below overlays. A user has few inotify instances and a bounded number of
/// watches, which their editor needs too, so all sandboxes share one instance and its watches.
class HostWatcher {
public:
    struct Listener {
        /// Gets the directories in which something changed, relative to the top.
        std::function<Task<>(std::set<std::string> directories)> changed;
        /// Is told once, if some directories are not watched.
        std::function<void(const std::string& why)> incomplete;
    };

    /// For whoever must know that all changes so far have been told.
    struct Pace {
        explicit Pace(Loop& loop) : hurry(loop), idle(loop) {}
        /// While it is set, nothing is put off.
        AsyncEvent hurry;
        AsyncEvent idle;
    };

    HostWatcher(Loop& loop, Workers& workers);

    /// Until it is cancelled.
    Task<> follow(HostPath top, Listener listener, Pace& pace);
    /// Await it before destruction, once nobody follows.
    Task<> stop() { return reader_.stop(); }

private:
    struct Follower;

    Task<> watchBelow(Follower& follower, std::set<std::string> directories);
    Task<> readEvents(std::shared_ptr<Fd> instance);
    void dispatch(std::string_view events);
    void leave(Follower& follower);

    Loop& loop_;
    Workers& workers_;
    /// Open while anybody follows. Workers that add watches hold it too.
    std::shared_ptr<Fd> instance_;
    /// For each watch, who wants it, and under which relative path.
    std::map<int, std::map<Follower*, std::string>> watches_;
    std::set<Follower*> followers_;
    /// While a worker adds watches, none is removed: it may be one that the worker has just been given too.
    unsigned adding_ = 0;
    TaskGroup reader_;
};

} // namespace sandboxd
