#include "daemon/report/event_hub.hpp"

#include "common/text/text.hpp"

#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxQueuedEvents = 1024;

} // namespace

EventHub::Subscription::Subscription(Loop& loop, EventHub& hub) : hub_(hub), arrived_(loop) {
    hub_.readers_.insert(this);
}

EventHub::Subscription::~Subscription() {
    hub_.readers_.erase(this);
}

Task<Event> EventHub::Subscription::next() {
    while (queue_.empty()) {
        arrived_.reset();
        co_await arrived_.wait();
    }
    Event event = std::move(queue_.front());
    queue_.pop_front();
    if (event.dropped) {
        event.message = fmt::format("{} events were dropped, since this reader was too slow", *event.dropped);
    }
    co_return event;
}

void EventHub::publish(Event event) {
    event.timestamp = timestampOf();
    for (Subscription* reader : readers_) {
        std::deque<Event>& queue = reader->queue_;
        if (queue.size() < maxQueuedEvents) {
            queue.push_back(event);
        } else if (auto& dropped = queue.back().dropped) {
            ++*dropped;
        } else {
            queue.push_back({.timestamp = event.timestamp, .type = EventType::Dropped, .dropped = 1});
        }
        reader->arrived_.set();
    }
}

} // namespace sandboxd
