// The one file that knows sdbus-c++, in its versions 1 and 2.

#include "daemon/cgroup/systemd_bus.hpp"

#include "daemon/cgroup/unavailable.hpp"
#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/waiting.hpp"
#include "daemon/loop/workers.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <fmt/format.h>
#include <poll.h>
#include <sdbus-c++/sdbus-c++.h>
#include <set>
#include <unistd.h>

namespace sandboxd::cgroup {
namespace {

#if SANDBOXD_SDBUS_MAJOR >= 2
using BusFailure = std::optional<sdbus::Error>;
using BusName = sdbus::ServiceName;

bool processOne(sdbus::IConnection& bus) {
    return bus.processPendingEvent();
}

void finishSubscribing(sdbus::IProxy& /*proxy*/) {}

sdbus::Slot watchMatch(sdbus::IConnection& bus, const std::string& rule, sdbus::message_handler handler) {
    return bus.addMatch(rule, std::move(handler), sdbus::return_slot);
}
#else
using BusFailure = const sdbus::Error*;
using BusName = std::string;

bool processOne(sdbus::IConnection& bus) {
    return bus.processPendingRequest();
}

void finishSubscribing(sdbus::IProxy& proxy) {
    proxy.finishRegistration();
}

sdbus::Slot watchMatch(sdbus::IConnection& bus, const std::string& rule, sdbus::message_handler handler) {
    return bus.addMatch(rule, std::move(handler));
}
#endif

constexpr const char* systemdName = "org.freedesktop.systemd1";
constexpr const char* systemdInterface = "org.freedesktop.systemd1.Manager";
constexpr std::chrono::seconds busPatience{25};
constexpr int busAttempts = 4;

using UnitProperties = std::vector<sdbus::Struct<std::string, sdbus::Variant>>;
using AuxiliaryUnits = std::vector<sdbus::Struct<std::string, UnitProperties>>;
using UnitRow = sdbus::Struct<std::string, std::string, std::string, std::string, std::string, std::string,
                              sdbus::ObjectPath, std::uint32_t, std::string, sdbus::ObjectPath>;

UnitProperties propertiesOf(const Scope& scope) {
    UnitProperties properties;
    const auto add = [&](const std::string& name, const auto& value) {
        properties.emplace_back(name, sdbus::Variant(value));
    };
    add("Description", scope.description);
    add("PIDs", std::vector{static_cast<std::uint32_t>(scope.process)});
    // This also makes OOMPolicy=continue the default. Managers before 252 refuse that property on a scope.
    add("Delegate", true);
    add("KillSignal", std::int32_t{SIGKILL});
    add("CollectMode", std::string("inactive-or-failed"));
    if (scope.limits.memoryBytes) {
        add("MemoryMax", *scope.limits.memoryBytes);
        add("MemorySwapMax", std::uint64_t{0});
    }
    if (scope.limits.tasks) {
        add("TasksMax", *scope.limits.tasks);
    }
    if (scope.limits.cpus) {
        add("CPUQuotaPerSecUSec", static_cast<std::uint64_t>(*scope.limits.cpus * 1e6));
    }
    return properties;
}

Unavailable unreachable(const std::string& reason) {
    // Only Debian and its kin have the user bus in a package of its own.
    const bool isDebian = ::access("/etc/debian_version", F_OK) == 0;
    return {reason, fmt::format("run: {1}sudo loginctl enable-linger {0} && "
                                "export XDG_RUNTIME_DIR=/run/user/{0} && systemctl --user start dbus.socket",
                                ::geteuid(), isDebian ? "sudo apt install dbus-user-session && " : "")};
}

} // namespace

struct SystemdBus::Answer {
    /// D-Bus's name for the error; empty on success.
    std::string error;
    std::string message;
    /// The bus or the manager went away, and the call may or may not have had its effect.
    bool cutOff = false;
    bool repeated = false;
    std::string jobResult;
    std::vector<std::string> units;

    void requireSuccess(std::string_view action, std::string_view subject) const {
        if (!error.empty() || (!jobResult.empty() && jobResult != "done")) {
            throw Unavailable(fmt::format("the systemd user manager could not {} {}: {}", action, subject,
                                          error.empty() ? "its job ended as " + jobResult : message),
                              "see why with: journalctl --user -n 20");
        }
    }
};

/// One call in flight, with the job that it queues.
struct SystemdBus::Call {
    Call(Loop& loop, Connection& via);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

    template <typename... Arguments>
    void queueJob(const char* method, const Arguments&... arguments) {
        invoke(
            method,
            [this](BusFailure failure, const sdbus::ObjectPath& queued) {
                if (failure) {
                    fail(*failure);
                }
                job = queued;
            },
            arguments...);
    }

    template <typename Handler, typename... Arguments>
    void invoke(const char* method, Handler handler, const Arguments&... arguments);

    void fail(const sdbus::Error& error) {
        answer.error = error.getName();
        answer.message = error.getMessage();
        answer.cutOff = std::ranges::any_of(
            std::array{".NoReply", ".Disconnected", ".ServiceUnknown", ".NameHasNoOwner", ".Spawn.ChildExited"},
            [this](const char* name) { return answer.error.ends_with(name); });
        over.set();
    }

    Connection& connection;
    sdbus::PendingAsyncCall pending;
    std::string job;
    Answer answer;
    AsyncEvent over;
};

struct SystemdBus::Connection {
    explicit Connection(Loop& loop) : managerPresent(loop) { managerPresent.set(); }

    /// Blocks. The manager tells a job's sender of its end without `Subscribe`, which would bring much else.
    void open() {
        bus = sdbus::createSessionBusConnection();
        manager = sdbus::createProxy(*bus, BusName(systemdName), sdbus::ObjectPath("/org/freedesktop/systemd1"));
        manager->uponSignal("JobRemoved")
            .onInterface(systemdInterface)
            .call([this](std::uint32_t /*id*/, const sdbus::ObjectPath& job, const std::string& /*unit*/,
                         const std::string& result) { endJob(job, result); });
        finishSubscribing(*manager);
        const std::string rule =
            fmt::format("type='signal',sender='org.freedesktop.DBus',member='NameOwnerChanged',arg0='{}'", systemdName);
        ownerWatch = watchMatch(*bus, rule, [this](auto&& signal) {
            std::string name;
            std::string before;
            std::string now;
            signal >> name >> before >> now;
            if (now.empty()) {
                managerPresent.reset();
                cutOffCalls("it left the bus");
            } else {
                managerPresent.set();
            }
        });
    }

    void endJob(const std::string& job, const std::string& result) {
        for (Call* call : calls) {
            if (call->job == job) {
                call->answer.jobResult = result;
                call->over.set();
            }
        }
    }

    void cutOffCalls(const std::string& why) {
        for (Call* call : calls) {
            if (!call->over.isSet()) {
                call->answer.cutOff = true;
                call->answer.message = why;
                call->over.set();
            }
        }
    }

    void lose(const std::string& why) {
        if (!std::exchange(lost, true)) {
            log::debug("left the user bus: {}", why);
            cutOffCalls(why);
            managerPresent.set();
        }
    }

    void process() {
        try {
            while (!lost && processOne(*bus)) {
            }
        } catch (const sdbus::Error& error) {
            lose(error.getMessage());
        }
    }

    static Task<> read(std::shared_ptr<Connection> self) {
        for (self->process(); !self->lost; self->process()) {
            co_await self->socket.readable();
        }
    }

    Task<> flush() {
        while (!lost && (bus->getEventLoopPollData().events & POLLOUT) != 0) {
            co_await socket.writable();
            process();
        }
    }

    Task<Answer> exchange(Loop& loop, const Send& send) {
        if (!managerPresent.isSet()) {
            co_await managerPresent.waitFor(busPatience);
        }
        Call call(loop, *this);
        try {
            send(call);
            co_await flush();
        } catch (const sdbus::Error& error) {
            lose(error.getMessage());
        }
        if (lost) {
            cutOffCalls("the connection was lost");
        }
        const bool answered = co_await call.over.waitFor(busPatience);
        if (!answered) {
            throw Unavailable(fmt::format("the systemd user manager gave no answer in {} s", busPatience.count()),
                              "look at it with: systemctl --user status");
        }
        co_return std::move(call.answer);
    }

    std::unique_ptr<sdbus::IConnection> bus;
    std::unique_ptr<sdbus::IProxy> manager;
    sdbus::Slot ownerWatch;
    AsyncFd socket;
    std::set<Call*> calls;
    AsyncEvent managerPresent;
    bool lost = false;
};

SystemdBus::Call::Call(Loop& loop, Connection& via) : connection(via), over(loop) {
    connection.calls.insert(this);
}

SystemdBus::Call::~Call() {
    pending.cancel();
    connection.calls.erase(this);
}

template <typename Handler, typename... Arguments>
void SystemdBus::Call::invoke(const char* method, Handler handler, const Arguments&... arguments) {
    pending = connection.manager->callMethodAsync(method)
                  .onInterface(systemdInterface)
                  .withArguments(arguments...)
                  .uponReplyInvoke(std::move(handler));
}

SystemdBus::SystemdBus(Loop& loop, Workers& workers) : loop_(loop), workers_(workers), readers_(loop) {}

Task<std::shared_ptr<SystemdBus::Connection>> SystemdBus::connect() {
    const auto usable = [this] { return connection_ && !connection_->lost; };
    if (usable()) {
        co_return connection_;
    }
    const auto fresh = std::make_shared<Connection>(loop_);
    auto open = [&fresh] {
        try {
            fresh->open();
            return duplicate(fresh->bus->getEventLoopPollData().fd);
        } catch (const sdbus::Error& error) {
            log::debug("cannot join the user bus: {}", error.getMessage());
            throw unreachable("there is no user bus to reach systemd on");
        }
    };
    Fd socket = co_await workers_.run(open);
    if (!usable()) { // unless another call was quicker
        fresh->socket = AsyncFd(loop_, std::move(socket));
        connection_ = fresh;
        readers_.spawn(Connection::read(fresh));
    }
    co_return connection_;
}

Task<SystemdBus::Answer> SystemdBus::ask(const Send& send) {
    for (int attempt = 1;; ++attempt) {
        const std::shared_ptr<Connection> connection = co_await connect();
        Answer answer = co_await connection->exchange(loop_, send);
        answer.repeated = attempt > 1;
        if (!answer.cutOff) {
            co_return answer;
        }
        if (attempt == busAttempts) {
            throw unreachable("no systemd user manager answers on the session bus: " + answer.message);
        }
    }
}

Task<> SystemdBus::startScope(const Scope& scope) {
    const Send create = [&scope](Call& call) {
        call.queueJob("StartTransientUnit", scope.unit, "fail", propertiesOf(scope), AuxiliaryUnits());
    };
    Answer answer = co_await ask(create);
    if (answer.repeated && answer.error.ends_with(".UnitExists")) {
        // The call that was cut off did arrive. This joins its job, or ends at once.
        const Send join = [&scope](Call& call) { call.queueJob("StartUnit", scope.unit, "fail"); };
        answer = co_await ask(join);
    }
    answer.requireSuccess("start", scope.unit);
}

Task<> SystemdBus::stopUnit(std::string unit) {
    const Send stop = [&unit](Call& call) { call.queueJob("StopUnit", unit, "replace"); };
    const Answer answer = co_await ask(stop);
    if (!answer.error.ends_with(".NoSuchUnit")) {
        answer.requireSuccess("stop", unit);
    }
}

Task<std::vector<std::string>> SystemdBus::listUnits(std::string pattern) {
    const Send list = [&pattern](Call& call) {
        const auto collect = [&call](BusFailure failure, const std::vector<UnitRow>& rows) {
            if (failure) {
                call.fail(*failure);
            }
            for (const UnitRow& row : rows) {
                call.answer.units.push_back(std::get<0>(row));
            }
            call.over.set();
        };
        call.invoke("ListUnitsByPatterns", collect, std::vector<std::string>(), std::vector{pattern});
    };
    Answer answer = co_await ask(list);
    answer.requireSuccess("list", pattern);
    co_return std::move(answer.units);
}

Task<> SystemdBus::close() {
    co_await readers_.stop();
    if (connection_) {
        std::exchange(connection_, nullptr)->lose("the daemon stops");
    }
}

} // namespace sandboxd::cgroup
