#pragma once

#include "daemon/loop/waiting.hpp"
#include "daemon/report/event.hpp"

#include <deque>
#include <set>

namespace sandboxd {

/// Hands each event to every reader. A slow reader misses events, and is told how many; it holds up nobody.
class EventHub {
public:
    class Subscription {
    public:
        Subscription(Loop& loop, EventHub& hub);
        Subscription(const Subscription&) = delete;
        Subscription& operator=(const Subscription&) = delete;
        ~Subscription();

        Task<Event> next();

    private:
        friend class EventHub;
        EventHub& hub_;
        std::deque<Event> queue_;
        AsyncEvent arrived_;
    };

    [[nodiscard]] bool hasReaders() const { return !readers_.empty(); }
    /// Sets its time.
    void publish(Event event);

private:
    std::set<Subscription*> readers_;
};

} // namespace sandboxd
