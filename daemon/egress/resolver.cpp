#include "daemon/egress/resolver.hpp"

#include "common/sys/error.hpp"
#include "daemon/loop/async_fd.hpp"

#include <atomic>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <optional>
#include <sys/eventfd.h>
#include <system_error>
#include <thread>

namespace sandboxd::net {
namespace {

std::vector<IpAddress> ownAddresses() {
    ifaddrs* first = nullptr;
    checked(::getifaddrs(&first), "list this host's addresses");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
    std::vector<IpAddress> addresses;
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (const auto address = IpAddress::of(entry->ifa_addr)) {
            addresses.push_back(*address);
        }
    }
    return addresses;
}

} // namespace

Resolution lookUpName(const std::string& name) {
    const addrinfo wanted{.ai_socktype = SOCK_STREAM};
    addrinfo* first = nullptr;
    if (const int failure = ::getaddrinfo(name.c_str(), nullptr, &wanted, &first); failure != 0) {
        throw Error(fmt::format("cannot resolve {}: {}", name, ::gai_strerror(failure)));
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
    Resolution resolution{.own = ownAddresses()};
    for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
        if (const auto address = IpAddress::of(entry->ai_addr)) {
            resolution.addresses.push_back(*address);
        }
    }
    return resolution;
}

struct Resolver::Query {
    void run(const LookUp& lookUp, const std::string& name) {
        try {
            resolution = lookUp(name);
        } catch (const std::exception& error) {
            failure = error.what();
        }
        answered = true;
        ::eventfd_write(signal.get(), 1);
    }

    Fd signal{checked(::eventfd(0, EFD_CLOEXEC), "start a name look-up")};
    /// The members below are the thread's until this is set.
    std::atomic<bool> answered = false;
    Resolution resolution;
    std::optional<std::string> failure;
};

std::shared_ptr<Resolver::Query> Resolver::queryFor(const std::string& name) {
    std::erase_if(queries_, [](const auto& entry) { return entry.second.expired(); });
    if (auto running = queries_[name].lock(); running && !running->answered) {
        return running;
    }
    auto query = std::make_shared<Query>();
    try {
        std::thread([query, lookUp = lookUp_, name] { query->run(lookUp, name); }).detach();
    } catch (const std::system_error& error) {
        throw SystemError(error.code().value(), "start a look-up of", name);
    }
    queries_[name] = query;
    return query;
}

Task<Resolution> Resolver::resolve(std::string name) {
    const std::shared_ptr<Query> query = queryFor(name);
    AsyncFd signal(loop_, duplicate(query->signal.get()));
    while (!query->answered) {
        co_await signal.readable();
    }
    if (query->failure) {
        throw Error(*query->failure);
    }
    co_return query->resolution;
}

} // namespace sandboxd::net
