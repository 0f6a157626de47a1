#include "daemon/egress/dns_server.hpp"

#include <array>
#include <netinet/in.h>
#include <sys/socket.h>

namespace sandboxd::net {
namespace {

/// A question takes 271 bytes at most. The rest is room for options and padding.
constexpr std::size_t maxDnsQueryBytes = 1232;
constexpr std::size_t maxDnsClients = 32;
constexpr std::chrono::seconds dnsClientTime(10);

/// Over TCP, each message follows its size in two bytes.
constexpr std::size_t dnsSizeBytes = 2;

std::size_t dnsSizeAt(std::string_view stream) {
    return (std::size_t{static_cast<unsigned char>(stream[0])} << 8U) | static_cast<unsigned char>(stream[1]);
}

} // namespace

DnsServer::DnsServer(Loop& loop, Fd datagrams, Fd listener, AddressSource addressOf)
    : loop_(loop),
      datagrams_(loop, std::move(datagrams)),
      listener_(loop, std::move(listener)),
      addressOf_(std::move(addressOf)),
      serving_(loop),
      clients_(loop) {
    serving_.spawn(serveDatagrams());
    serving_.spawn(acceptClients());
}

Task<> DnsServer::stop() {
    co_await serving_.stop();
    co_await clients_.stop();
}

Task<std::string> DnsServer::replyTo(std::string_view message) {
    const std::optional<DnsQuery> query = DnsQuery::read(message);
    if (!query) {
        co_return std::string();
    }
    std::optional<std::uint32_t> address;
    if (query->question()) {
        Task<std::optional<std::uint32_t>> finding = addressOf_(*query->question());
        address = co_await std::move(finding);
    }
    co_return query->reply(address);
}

Task<> DnsServer::serveDatagrams() {
    std::array<char, maxDnsQueryBytes> buffer{};
    while (true) {
        co_await datagrams_.readable();
        sockaddr_in client{};
        socklen_t clientSize = sizeof client;
        auto* const from = reinterpret_cast<sockaddr*>(&client);
        const ssize_t size = ::recvfrom(datagrams_.get(), buffer.data(), buffer.size(), 0, from, &clientSize);
        const std::string_view message(buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0);
        const std::string reply = co_await replyTo(message);
        if (!reply.empty()) { // a client asks again for one that is lost
            ::sendto(datagrams_.get(), reply.data(), reply.size(), MSG_DONTWAIT, from, clientSize);
        }
    }
}

Task<> DnsServer::acceptClients() {
    while (true) {
        if (clients_.size() >= maxDnsClients) {
            co_await clients_.join();
        }
        Fd client = co_await listener_.accept();
        clients_.spawn(serveClient(AsyncFd(loop_, std::move(client))));
    }
}

Task<> DnsServer::serveClient(AsyncFd client) {
    co_await finishesWithin(dnsClientTime, answerStream(client));
}

Task<> DnsServer::answerStream(AsyncFd& client) {
    std::array<char, maxDnsQueryBytes> buffer{};
    std::string input;
    while (input.size() < dnsSizeBytes || dnsSizeAt(input) <= maxDnsQueryBytes) {
        if (input.size() < dnsSizeBytes || input.size() < dnsSizeBytes + dnsSizeAt(input)) {
            const std::size_t count = co_await client.read(buffer);
            if (count == 0) {
                break;
            }
            input.append(buffer.data(), count);
            continue;
        }
        const std::string message = input.substr(dnsSizeBytes, dnsSizeAt(input));
        input.erase(0, dnsSizeBytes + message.size());
        std::string reply = co_await replyTo(message);
        if (reply.empty()) {
            break;
        }
        reply.insert(reply.begin(), {static_cast<char>(reply.size() >> 8U), static_cast<char>(reply.size())});
        if (const bool taken = co_await client.writeAll(reply); !taken) {
            break;
        }
    }
}

} // namespace sandboxd::net
