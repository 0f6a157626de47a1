#include "daemon/relay/forwarder.hpp"

#include "common/sys/error.hpp"
#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/task_group.hpp"
#include "daemon/relay/relay.hpp"
#include "daemon/relay/sockets.hpp"

namespace sandboxd::net {
namespace {

constexpr std::size_t maxForwardedConnections = 4096;

} // namespace

struct Forwarder::State {
    State(Loop& owner, Fd listening, Dial dialServer)
        : loop(owner), listener(owner, std::move(listening)), dial(std::move(dialServer)), tasks(owner) {}

    Task<> acceptAll() {
        while (true) {
            Fd client = co_await listener.accept();
            // One more task is this one.
            if (tasks.size() <= maxForwardedConnections) {
                tasks.spawn(forward(std::move(client)));
            }
        }
    }

    Task<> forward(Fd client) const {
        try {
            const Fd server = co_await dial();
            tuneForRelay(client.get());
            tuneForRelay(server.get());
            Traffic traffic;
            RelayOpening opening;
            co_await relay(loop, client.get(), server.get(), traffic, opening);
        } catch (const Error& error) {
            log::debug("a connection was not forwarded: {}", error.what());
        }
    }

    Loop& loop;
    AsyncFd listener;
    Dial dial;
    TaskGroup tasks;
};

Forwarder::Forwarder(Loop& loop, Fd listener, Dial dial)
    : state_(std::make_unique<State>(loop, std::move(listener), std::move(dial))) {
    prepareRelays(loop);
    state_->tasks.spawn(state_->acceptAll());
}

Forwarder::~Forwarder() = default;

Task<> Forwarder::stop() {
    state_->tasks.cancel();
    if (state_->listener) {
        stopListening(state_->listener.get());
    }
    state_->listener.close();
    co_await state_->tasks.join();
}

} // namespace sandboxd::net
