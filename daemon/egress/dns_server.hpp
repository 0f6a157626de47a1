#pragma once

#include "daemon/egress/dns_message.hpp"
#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/task_group.hpp"

#include <functional>

namespace sandboxd::net {

/// Answers DNS queries over UDP and TCP. It sends none.
class DnsServer {
public:
    /// Gives the name's IPv4 address in host order, or none if there is no such name.
    using AddressSource = std::function<Task<std::optional<std::uint32_t>>(DnsQuestion question)>;

    /// Both sockets are bound, and the second listens.
    DnsServer(Loop& loop, Fd datagrams, Fd listener, AddressSource addressOf);

    /// Await it before destruction.
    Task<> stop();

private:
    /// Empty if none is due.
    Task<std::string> replyTo(std::string_view message);
    Task<> serveDatagrams();
    Task<> acceptClients();
    Task<> serveClient(AsyncFd client);
    Task<> answerStream(AsyncFd& client);

    Loop& loop_;
    AsyncFd datagrams_;
    AsyncFd listener_;
    AddressSource addressOf_;
    TaskGroup serving_;
    TaskGroup clients_;
};

} // namespace sandboxd::net
