#include "tests/daemon/egress/rig.hpp"

#include "common/sys/error.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/http/tls_authority.hpp"
#include "daemon/relay/sockets.hpp"
#include "tests/support/command.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <csignal>
#include <future>
#include <random>

namespace sandboxd::test {
namespace {

Task<> callOnLoop(Loop& loop, const std::function<void(Loop&)>& work) {
    work(loop);
    co_return;
}

} // namespace

struct LoopThread::Running {
    Loop loop{1};
    asio::executor_work_guard<Loop::executor_type> guard{loop.get_executor()};
    std::jthread thread{[this] { loop.run(); }};
};

LoopThread::LoopThread() : running_(std::make_unique<Running>()) {
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
}

LoopThread::~LoopThread() {
    running_->loop.stop();
}

void LoopThread::await(const std::function<Task<>(Loop&)>& work) {
    const auto ended = std::make_shared<std::promise<std::exception_ptr>>();
    auto outcome = ended->get_future();
    asio::co_spawn(running_->loop, work(running_->loop),
                   [ended](const std::exception_ptr& failure) { ended->set_value(failure); });
    if (const std::exception_ptr failure = outcome.get()) {
        std::rethrow_exception(failure);
    }
}

void LoopThread::call(const std::function<void(Loop&)>& work) {
    await([&](Loop& loop) { return callOnLoop(loop, work); });
}

Policy policyListing(const std::vector<std::string>& hosts, bool allowPrivate) {
    Policy policy{.id = "base", .network = {.mode = NetworkMode::Allowlist, .allowPrivate = allowPrivate}};
    for (const std::string& host : hosts) {
        policy.network.hosts.push_back(parseHostRule(host));
    }
    return policy;
}

net::UplinkSettings loopbackUplink() {
    return {.lookUp = [](const std::string&) { return net::lookUpName("127.0.0.1"); }};
}

EgressRig::EgressRig(const Policy& policy, net::UplinkSettings settings) : loop_(std::make_shared<LoopThread>()) {
    loop_->call([&](Loop& loop) { uplink_ = std::make_shared<net::Uplink>(loop, std::move(settings)); });
    start(policy);
}

EgressRig::EgressRig(const Policy& policy, const EgressRig& neighbour)
    : loop_(neighbour.loop_), uplink_(neighbour.uplink_) {
    start(policy);
}

EgressRig::~EgressRig() {
    stop();
    loop_->call([&](Loop&) { egress_.reset(); });
}

void EgressRig::start(const Policy& policy) {
    const auto observer = [this](const evidence::NetworkEvent& event, const std::string& allowWith) {
        const std::scoped_lock lock(mutex_);
        log_.push_back({event, allowWith});
        logged_.notify_all();
    };
    Fd listener = net::listenOnHostLoopback(0);
    proxyPort_ = net::localPort(listener.get());
    loop_->call([&](Loop& loop) {
        const NetworkPlan plan{.policyId = policy.id, .policy = policy.network};
        egress_ = std::make_unique<net::Egress>(loop, *uplink_, plan, observer, std::make_shared<net::TlsAuthority>());
        egress_->serveConnect(listenUnix(socketPath()));
        egress_->serveProxy(std::move(listener));
    });
}

std::uint16_t EgressRig::openHostPort(std::uint16_t port) {
    Fd listener = net::listenOnHostLoopback(0);
    const std::uint16_t inside = net::localPort(listener.get());
    loop_->call([&](Loop&) { egress_->serveHostPort(std::move(listener), port); });
    return inside;
}

std::uint16_t EgressRig::openCredential(const Credential& credential, const std::string& key) {
    Fd listener = net::listenOnHostLoopback(0);
    const std::uint16_t inside = net::localPort(listener.get());
    loop_->call([&](Loop&) { egress_->serveCredential(std::move(listener), credential, Secret(key)); });
    return inside;
}

Peer EgressRig::connect() const {
    return Peer(connectUnix(socketPath()));
}

Peer EgressRig::ask(const std::string& target, const std::string& early) const {
    Peer client = connect();
    client.send("CONNECT " + target + " HTTP/1.1\r\n\r\n" + early);
    return client;
}

Peer EgressRig::tunnel(const std::string& target, const std::string& early) const {
    Peer client = ask(target, early);
    if (const std::string answer = client.readHttp(); !answer.starts_with("HTTP/1.1 200 ")) {
        throw Error("no tunnel: " + answer);
    }
    return client;
}

Logged EgressRig::event(std::size_t index) {
    std::unique_lock lock(mutex_);
    if (!logged_.wait_for(lock, patience, [&] { return log_.size() > index; })) {
        throw Error("the attempt was never logged");
    }
    return log_[index];
}

std::vector<Logged> EgressRig::stop() {
    loop_->await([&](Loop&) { return egress_->stop(); });
    return log_;
}

std::string noise(std::size_t size) {
    std::minstd_rand random(size);
    std::string block(std::min<std::size_t>(size, 100'003), '\0');
    for (char& byte : block) {
        byte = static_cast<char>(random() >> 8U);
    }
    std::string bytes;
    while (bytes.size() < size) {
        bytes.append(block, 0, size - bytes.size());
    }
    return bytes;
}

} // namespace sandboxd::test
