#include "daemon/cgroup/cgroups.hpp"

#include "common/sys/process.hpp"
#include "daemon/cgroup/backend.hpp"
#include "daemon/cgroup/hierarchy.hpp"
#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/async_mutex.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/workers.hpp"

#include <array>
#include <csignal>
#include <fmt/format.h>
#include <set>
#include <sys/socket.h>

namespace sandboxd::cgroup {
namespace {

constexpr Limits trialLimits{.memoryBytes = std::uint64_t{64} << 20, .tasks = 16, .cpus = 0.5};

Unavailable explained(const Error& error) {
    const auto* known = dynamic_cast<const Unavailable*>(&error);
    return known != nullptr ? *known : Unavailable(error.what(), "");
}

Finding lacking(const std::string& name, const Unavailable& why) {
    return {
        .name = name, .reason = why.reason, .remedy = why.remedy.empty() ? std::nullopt : std::optional(why.remedy)};
}

Support nothingWorks(const Unavailable& why) {
    return {.memory = lacking("memory", why), .processes = lacking("processes", why), .cpu = lacking("cpu", why)};
}

Support judgeControllers(const Backend& backend, Cgroup& cgroup) {
    const auto judge = [&](const std::string& name, const std::string& controller, const Limits& limit) {
        if (!hasController(cgroup.workPath().parent_path(), controller)) {
            return lacking(name, backend.missing(controller));
        }
        try {
            cgroup.limit(limit);
        } catch (const Error& error) {
            return lacking(name, explained(error));
        }
        return Finding{
            .name = name, .works = true, .mechanism = fmt::format("cgroup {}.max in {}", controller, backend.place())};
    };
    return {.memory = judge("memory", "memory", {.memoryBytes = trialLimits.memoryBytes}),
            .processes = judge("processes", "pids", {.tasks = trialLimits.tasks}),
            .cpu = judge("cpu", "cpu", {.cpus = trialLimits.cpus})};
}

/// Of two failures, the one whose remedy suits this host.
Unavailable neitherBackend(const Unavailable& scopes, const Unavailable& subtree) {
    return hostRunsSystemd() ? scopes : Unavailable("systemd does not run here, and " + subtree.reason, subtree.remedy);
}

} // namespace

struct Cgroups::State {
    State(Loop& eventLoop, Workers& threads, const std::string& instance, std::vector<std::string> keeper)
        : loop(eventLoop),
          workers(threads),
          prefix(fmt::format("sandboxd-{}-", instance)),
          keeperCommand(std::move(keeper)),
          scopes(makeScopes(loop, workers, prefix)),
          subtree(makeSubtree(loop, workers, prefix)),
          probing(loop) {}

    /// `exact` is for `work/`.
    Task<std::unique_ptr<Cgroup>> enclose(Backend& backend, const Request& request, const Limits& exact) {
        const HostPath top = co_await backend.allot(request);
        // Moving a process makes the kernel wait for every core.
        auto build = [&] { return std::make_unique<Cgroup>(loop, top, backend.owner(), request.keeper, exact); };
        co_return co_await workers.run(build);
    }

    Task<Support> tryOut(Backend& backend) {
        if (!opened.contains(&backend)) { // later, what it holds are no leftovers
            co_await backend.open();
            opened.insert(&backend);
        }
        const auto channel = makeSocketPair(SOCK_SEQPACKET);
        const SpawnOptions options{.command = keeperCommand, .descriptors = {-1, -1, -1, channel.second.get()}};
        Process keeper(options);
        const Request request{.keeper = keeper.pid(),
                              .name = fmt::format("{}probe-{}", prefix, keeper.pid()),
                              .description = "sandboxd: a trial of the resource limits",
                              .limits = trialLimits};
        const Limits noneYet;
        const std::unique_ptr<Cgroup> cgroup = co_await enclose(backend, request, noneYet);
        Support support = judgeControllers(backend, *cgroup);

        keeper.signal(SIGKILL);
        AsyncFd ended(loop, duplicate(keeper.pidfd()));
        co_await ended.readable();
        keeper.wait();
        co_await cgroup->remove();
        co_return support;
    }

    Task<Support> choose() {
        std::vector<Unavailable> failures;
        const std::array backends{scopes.get(), subtree.get()};
        for (Backend* backend : backends) {
            try {
                Support support = co_await tryOut(*backend);
                chosen = backend;
                co_return support;
            } catch (const Error& error) {
                log::debug("cannot set limits in {}: {}", backend->place(), error.what());
                failures.push_back(explained(error));
            }
        }
        chosen = nullptr;
        co_return nothingWorks(neitherBackend(failures.front(), failures.back()));
    }

    Loop& loop;
    Workers& workers;
    std::string prefix;
    std::vector<std::string> keeperCommand;
    std::unique_ptr<Backend> scopes;
    std::unique_ptr<Backend> subtree;
    std::set<Backend*> opened;
    Backend* chosen = nullptr;
    AsyncMutex probing;
};

Cgroups::Cgroups(Loop& loop, Workers& workers, const std::string& instance, std::vector<std::string> keeperCommand)
    : state_(std::make_unique<State>(loop, workers, instance, std::move(keeperCommand))) {}

Cgroups::~Cgroups() = default;

Task<Support> Cgroups::probe() {
    try {
        requireUnifiedHierarchy();
    } catch (const Unavailable& why) {
        co_return nothingWorks(why);
    }
    // One at a time, or the first would clear the second's trial away as a leftover.
    const AsyncMutex::Lock turn = co_await state_->probing.lock();
    co_return co_await state_->choose();
}

Task<std::unique_ptr<Cgroup>> Cgroups::enclose(pid_t keeper, std::string name, std::string description, Limits limits) {
    if (state_->chosen == nullptr) {
        throw Error("this host gives the daemon no cgroups", "see why with: sandboxctl doctor");
    }
    const Request request{
        .keeper = keeper, .name = state_->prefix + name, .description = std::move(description), .limits = limits};
    co_return co_await state_->enclose(*state_->chosen, request, limits);
}

Task<> Cgroups::stop() {
    state_->chosen = nullptr;
    co_await state_->scopes->close();
    co_await state_->subtree->close();
}

} // namespace sandboxd::cgroup
