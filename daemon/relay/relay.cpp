#include "daemon/relay/relay.hpp"

#include "common/sys/error.hpp"
#include "daemon/loop/waiting.hpp"
#include "daemon/relay/flow.hpp"

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <exception>
#include <span>
#include <sys/epoll.h>

// Asio pays an epoll_ctl and a handler for each wait. So relayed sockets live in an epoll set of their own, and Asio
// waits only for that set: a message costs one read and one write. The set is level-triggered, and a turn gives each
// ready socket one read, so neither another connection nor the rest of the loop waits for a fast one.
namespace sandboxd::net {
namespace {

class Link;

struct LinkEnd {
    Link& link;
    int socket;
    Flow& outOf;
    Flow& into;
    /// 0 until it is in the set.
    std::uint32_t watched = 0;
};

class RelaySet : public asio::execution_context::service {
public:
    static inline asio::execution_context::id id;

    explicit RelaySet(Loop& loop)
        : service(loop), epoll_(loop, checked(::epoll_create1(EPOLL_CLOEXEC), "watch relayed connections")) {
        awaitTurn();
    }

    PipePool& pipes() { return pipes_; }

    void watch(LinkEnd& end, std::uint32_t events) {
        if (events == end.watched) {
            return;
        }
        epoll_event event{.events = events, .data = {.ptr = &end}};
        const bool isNew = end.watched == 0;
        checked(::epoll_ctl(epoll_.native_handle(), isNew ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, end.socket, &event),
                "watch a relayed connection");
        end.watched = events;
        ends_ += isNew ? 1 : 0;
    }

    void forget(LinkEnd& end) {
        if (std::exchange(end.watched, 0) != 0) {
            ::epoll_ctl(epoll_.native_handle(), EPOLL_CTL_DEL, end.socket, nullptr);
            --ends_;
        }
        if (ends_ == 0) {
            pipes_.closeSpares();
        }
    }

private:
    void shutdown() override {}

    void awaitTurn() {
        epoll_.async_wait(asio::posix::descriptor_base::wait_read, [this](const boost::system::error_code& failure) {
            if (!failure) {
                takeTurn();
                awaitTurn();
            }
        });
    }

    void takeTurn();

    asio::posix::stream_descriptor epoll_;
    PipePool pipes_;
    std::size_t ends_ = 0;
};

class Link {
public:
    Link(Loop& loop, int client, int server, Traffic& traffic)
        : set_(asio::use_service<RelaySet>(loop)),
          upward_(set_.pipes(), client, server, traffic.sent),
          downward_(set_.pipes(), server, client, traffic.received),
          client_{*this, client, upward_, downward_},
          server_{*this, server, downward_, upward_},
          ended_(loop) {}
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;
    ~Link() {
        set_.forget(client_);
        set_.forget(server_);
    }

    Task<> run(RelayOpening& opening) {
        upward_.start(std::move(opening.fromClient), std::move(opening.screen));
        downward_.start(std::move(opening.fromServer), nullptr);
        settle();
        co_await ended_.wait();
        if (failure_) {
            std::rethrow_exception(failure_);
        }
    }

    void handle(LinkEnd& end, std::uint32_t events) {
        try {
            const bool gone = (events & (EPOLLHUP | EPOLLERR)) != 0;
            if (gone) {
                end.into.abandon(); // what it sent before it left is still read
            } else if ((events & EPOLLOUT) != 0 && end.into.wantsToWrite()) {
                end.into.write();
            }
            if ((gone || (events & EPOLLIN) != 0) && end.outOf.wantsToRead()) {
                end.outOf.read();
            }
            settle();
        } catch (const std::exception&) {
            failure_ = std::current_exception();
            upward_.abandon();
            downward_.abandon();
            ended_.set();
        }
    }

private:
    void settle() {
        if (upward_.finished() && downward_.finished()) {
            ended_.set(); // `run` resumes after this turn, so the turn's other events still find the link
            return;
        }
        for (LinkEnd* end : {&client_, &server_}) {
            const std::uint32_t wanted =
                (end->outOf.wantsToRead() ? EPOLLIN : 0U) | (end->into.wantsToWrite() ? EPOLLOUT : 0U);
            // A hang-up cannot be masked. On an edge it is told once, and not on every turn.
            set_.watch(*end, wanted != 0 ? wanted : EPOLLET);
        }
    }

    RelaySet& set_;
    Flow upward_;
    Flow downward_;
    LinkEnd client_;
    LinkEnd server_;
    AsyncEvent ended_;
    std::exception_ptr failure_;
};

void RelaySet::takeTurn() {
    std::array<epoll_event, 128> events;
    const int count = ::epoll_wait(epoll_.native_handle(), events.data(), static_cast<int>(events.size()), 0);
    for (const epoll_event& event : std::span(events.data(), count > 0 ? count : 0)) {
        auto& end = *static_cast<LinkEnd*>(event.data.ptr);
        end.link.handle(end, event.events);
    }
}

} // namespace

void prepareRelays(Loop& loop) {
    asio::use_service<RelaySet>(loop);
}

Task<> relay(Loop& loop, int client, int server, Traffic& traffic, RelayOpening& opening) {
    Link link(loop, client, server, traffic);
    co_await link.run(opening);
}

} // namespace sandboxd::net
