#include "daemon/egress/egress.hpp"

#include "daemon/egress/egress_session.hpp"
#include "daemon/egress/transparent_network.hpp"
#include "daemon/loop/task_group.hpp"

#include <boost/intrusive/list.hpp>
#include <list>
#include <sys/socket.h>

namespace sandboxd::net {
namespace {

/// How many connections past the limit are being told so at one time. Further ones wait in the listener's backlog.
constexpr std::size_t maxTurnedAway = 32;

} // namespace

Uplink::Uplink(Loop& loop) : Uplink(loop, {.proxies = ProxyVariables::fromEnvironment()}) {}

Uplink::Uplink(Loop& loop, UplinkSettings settings) : dialer_(std::make_unique<Dialer>(loop, std::move(settings))) {}

Uplink::~Uplink() = default;

struct Egress::State {
    struct Entrance {
        AsyncFd listener;
        ListenerConfig config;
    };

    explicit State(EgressRules given)
        : rules(std::move(given)), accepting(rules.loop), serving(rules.loop), turningAway(rules.loop) {}

    void listen(Fd listener, ListenerConfig config) {
        entrances.push_back({.listener = AsyncFd(rules.loop, std::move(listener)), .config = std::move(config)});
        accepting.spawn(acceptAll(entrances.back()));
    }

    Task<> acceptAll(Entrance& entrance) {
        while (true) {
            if (turningAway.size() >= maxTurnedAway) {
                co_await turningAway.join();
            }
            Fd client = co_await entrance.listener.accept();
            take(entrance.config, std::move(client));
        }
    }

    /// A workload can connect, send and exit before its connection was accepted.
    void takeBacklog(Entrance& entrance) {
        while (entrance.listener && turningAway.size() < maxTurnedAway) {
            Fd client(::accept4(entrance.listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
            if (!client) {
                break;
            }
            take(entrance.config, std::move(client));
        }
    }

    void take(const ListenerConfig& config, Fd client) {
        const bool hasRoom = serving.size() < rules.dialer.limits().connectionsPerSandbox;
        (hasRoom ? serving : turningAway).spawn(run(config, std::move(client), hasRoom));
    }

    /// Such a client speaks no HTTP with us, so one too many is not told why.
    void takeTransparent(const HostRule& target, Fd client) {
        if (serving.size() < rules.dialer.limits().connectionsPerSandbox) {
            serving.spawn(runTransparent(target, std::move(client)));
            return;
        }
        resetOnClose(client.get());
        Attempt attempt(rules.observer, evidence::EgressKind::Connect);
        attempt.aimAt(toString(target));
        attempt.fail(tooManyConnections(rules));
    }

    void enlist(EgressSession& session) {
        sessions.push_back(session);
        if (stopping) {
            session.expectNoReader();
        }
    }

    Task<> runTransparent(HostRule target, Fd client) {
        const ListenerConfig config;
        EgressSession session(rules, config, std::move(client));
        enlist(session);
        co_await finishesBefore(session.revoked(), session.serveTarget(target));
    }

    Task<> run(const ListenerConfig& config, Fd client, bool hasRoom) {
        EgressSession session(rules, config, std::move(client));
        enlist(session);
        Task<> life = hasRoom ? session.serve() : session.turnAway();
        co_await finishesBefore(session.revoked(), std::move(life));
    }

    Task<> joinSessions() {
        co_await serving.join();
        co_await turningAway.join();
    }

    EgressRules rules;
    std::list<Entrance> entrances;
    boost::intrusive::list<EgressSession, boost::intrusive::constant_time_size<false>> sessions;
    bool stopping = false;
    TaskGroup accepting;
    TaskGroup serving;
    TaskGroup turningAway;
    std::optional<TransparentNetwork> transparent;
};

Egress::Egress(Loop& loop, Uplink& uplink, const NetworkPlan& plan, Observer observer,
               std::shared_ptr<TlsAuthority> authority)
    : gate_(std::make_unique<Gate>(loop, plan.policy, plan.savedHosts)),
      state_(std::make_unique<State>(EgressRules{.loop = loop,
                                                 .dialer = uplink.dialer(),
                                                 .gate = *gate_,
                                                 .policyId = plan.policyId,
                                                 .network = plan.policy,
                                                 .readHosts = ReadHosts(plan),
                                                 .authority = std::move(authority),
                                                 .observer = std::make_shared<Observer>(std::move(observer))})) {}

Egress::~Egress() = default;

void Egress::serveConnect(Fd listener) {
    state_->listen(std::move(listener), {.kind = evidence::EgressKind::Connect});
}

void Egress::serveProxy(Fd listener) {
    state_->listen(std::move(listener), {.kind = evidence::EgressKind::Http});
}

TransparentNetwork& Egress::serveTransparent(TransparentSockets sockets) {
    State& state = *state_;
    return state.transparent.emplace(state.rules, std::move(sockets), [&state](const HostRule& target, Fd client) {
        state.takeTransparent(target, std::move(client));
    });
}

void Egress::serveHostPort(Fd listener, std::uint16_t port) {
    state_->listen(std::move(listener), {.kind = evidence::EgressKind::HostPort, .hostPort = port});
}

void Egress::serveTarget(Fd listener, const HostRule& target) {
    state_->listen(std::move(listener), {.target = target});
}

void Egress::serveCredential(Fd listener, const Credential& credential, const Secret& key) {
    state_->listen(std::move(listener),
                   {.kind = evidence::EgressKind::Credential, .credential = CredentialRoute(credential, key)});
}

Task<> Egress::stop() {
    State& state = *state_;
    state.stopping = true;
    gate_->stopAsking();
    co_await state.accepting.stop();
    if (state.transparent) {
        co_await state.transparent->stop();
    }
    for (State::Entrance& entrance : state.entrances) {
        state.takeBacklog(entrance);
        entrance.listener.close();
    }
    for (const EgressSession& session : state.sessions) {
        session.expectNoReader();
    }
    if (state.serving.size() + state.turningAway.size() > 0) {
        co_await finishesWithin(state.rules.dialer.limits().stopTime, state.joinSessions());
    }
    state.serving.cancel();
    state.turningAway.cancel();
    co_await state.joinSessions();
}

} // namespace sandboxd::net
