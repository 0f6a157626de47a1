#include "daemon/rpc/server.hpp"

#include "common/sys/unix_socket.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/rpc/connection.hpp"

#include <fmt/format.h>

namespace sandboxd {

Server::Server(Loop& loop, Fd listener, const Dispatcher& dispatcher, uid_t owner)
    : loop_(loop),
      dispatcher_(dispatcher),
      owner_(owner),
      listener_(loop, std::move(listener)),
      acceptor_(loop),
      clients_(loop) {
    acceptor_.spawn(acceptClients());
}

Task<> Server::acceptClients() {
    while (true) {
        Fd socket = co_await listener_.accept();
        clients_.spawn(serve(std::move(socket)));
    }
}

Task<> Server::serve(Fd socket) {
    if (const uid_t peer = peerOf(socket.get()).uid; peer != owner_) {
        log::warn("refused a client of user {}", peer);
        const auto message = fmt::format("this daemon serves only user {}; start one of your own", owner_);
        sendWithDescriptors(socket.get(), errorResponse(nullptr, rpc::ErrorCode::Failed, message) + '\n', {});
        co_return;
    }
    if (stopping_) {
        co_return;
    }
    RpcConnection connection(loop_, std::move(socket), dispatcher_);
    connections_.insert(&connection);
    changed_(connections_.size());
    co_await connection.serve();
    connections_.erase(&connection);
    changed_(connections_.size());
}

void Server::stopAccepting() {
    acceptor_.cancel();
    listener_.close();
}

Task<> Server::stop(Clock::duration grace) {
    stopping_ = true;
    stopAccepting();
    for (RpcConnection* connection : connections_) {
        connection->windDown();
    }
    co_await acceptor_.join();
    co_await finishesWithin(grace, clients_.join());
    for (RpcConnection* connection : connections_) {
        connection->abort();
    }
    co_await clients_.join();
}

} // namespace sandboxd
