#include "daemon/sandbox/run.hpp"

#include "common/evidence/sha256.hpp"
#include "common/sys/error.hpp"
#include "daemon/artifacts/artifacts.hpp"
#include "daemon/host/host_probe.hpp"
#include "daemon/host/local_files.hpp"
#include "daemon/launch/pool.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/relay/sockets.hpp"
#include "daemon/seccomp/denials.hpp"

#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr auto deathLimit = std::chrono::seconds(30);
constexpr auto freshProbe = std::chrono::seconds(2);

} // namespace

Task<PlannedJob> planJob(const DaemonContext& context, JobSource source) {
    PlannedJob planned;
    auto plan = [&] {
        LocalFiles files;
        planned.job = source();
        planned.plan = makePlan(planned.job, *planned.abilities, context.own, files);
    };
    planned.abilities = co_await context.host.abilities();
    co_await context.quick.run(plan);
    if (planned.plan.refusal && !planned.plan.missingControls().empty()) {
        planned.abilities = co_await context.host.abilities(freshProbe);
        co_await context.quick.run(plan);
    }
    co_return planned;
}

Run::Run(const DaemonContext& context, JobSource source, RunOptions options)
    : Life(context, std::move(options.log)),
      source_(std::move(source)),
      repeats_(options.repeats),
      sentries_(context.loop) {
    if (!options.ledgered) {
        stayOutOfLedger();
    }
    evidence::Record& record = recorder_.record();
    record.policy.id = std::move(options.askedPolicy);
    record.service = std::move(options.service);
    record.integrity.policySha256 = record.integrity.workloadSha256 = sha256Hex("");
}

Task<> Run::prepare() {
    PlannedJob planned = co_await planJob(context_, source_);
    source_ = nullptr;
    job_ = std::move(planned.job);
    job_.request.callerEnvironment.clear();
    plan_ = std::move(planned.plan);
    abilities_ = std::move(planned.abilities);
    adoptPlan(*abilities_);

    if (job_.request.workload) {
        co_await hashWorkload();
    }
    auto prepareHarvest = [this] { harvest_.emplace(plan_); };
    if (OutputCollector::needsPreparing(plan_)) {
        co_await context_.bulk.run(prepareHarvest);
    } else {
        prepareHarvest();
    }
    co_await acquireJail();
    sentries_.spawn(jail_->keepCovered());
    co_await wiring_.connect(context_, plan_.policy, plan_.network, jail_, recorder_);
}

Task<> Run::hashWorkload() {
    auto hash = [this] { return files::hashTree(job_.request.workload.value_or("")); };
    try {
        std::string digest = co_await context_.bulk.run(hash);
        recorder_.record().integrity.workloadSha256 = std::move(digest);
    } catch (const Error& error) {
        recorder_.record().notices.push_back(
            fmt::format("workloadSha256 is of the command alone, and not of its files: {}", error.what()));
    }
}

Task<> Run::acquireJail() {
    const std::string description =
        job_.service ? fmt::format("sandboxd: service {} under {}", job_.service->id, job_.policy().id)
                     : fmt::format("sandboxd: a command under {}", job_.policy().id);
    if (repeats_) {
        jail_ = co_await context_.pool.take(plan_.blueprint, description);
    }
    if (!jail_) {
        jail_ = std::make_shared<Jail>(context_, plan_.blueprint, description);
        co_await jail_->prepare(id(), plan_.overlays);
    }
    for (const std::string& notice : jail_->notices()) {
        recorder_.record().notices.push_back(plan_.notices.emplace_back(notice));
    }
}

void Run::serveDenials(Fd listener) {
    serveDenials(std::move(listener), {});
}

void Run::serveDenials(Fd listener, std::weak_ptr<Recorder> also) {
    sentries_.spawn(seccomp::serveDenials(context_.loop, std::move(listener), *jail_->filter(), job_.request.learn,
                                          [this, also = std::move(also)](std::string_view name) {
                                              recorder_.noteDeniedCall(name);
                                              if (const auto other = also.lock()) {
                                                  other->noteDeniedCall(name);
                                              }
                                          }));
}

Task<> Run::endProcesses() {
    bool dead = true;
    if (jail_ && jail_->isAlive()) {
        jail_->init().kill();
        dead = co_await jail_->init().diesWithin(deathLimit);
    }
    co_await sentries_.stop();
    co_await wiring_.stop();
    if (!dead) {
        harvest_.reset();
        ending_.failures.emplace_back("a killed process is stuck in the kernel, as on a file system that hangs, so "
                                      "nothing that the run left was collected");
    }
}

Task<> Run::collect() {
    if (!process_ || ending_.refusal || !harvest_) {
        co_return;
    }
    const cgroup::Counters counters = jail_->counters();
    recorder_.record().limits.observed = {counters.memoryPeakBytes, counters.tasksPeak, counters.cpuUsageUsec,
                                          counters.oomKills};
    noteLimitHits(counters);
    if (jail_->mountsChanged()) {
        tell("a hidden or protected path was replaced on the host during the run. It was open to the workload until it "
             "was covered again, and stayed open in any mount namespace that the workload had made");
    }
    if (!harvest_->hasWork(*jail_)) {
        co_return;
    }
    auto gather = [this] { return harvest_->gather(*jail_, context_.changes, id()); };
    OutputCollector::Yield yield = co_await context_.harvests.run(gather);
    recorder_.record().artifacts = std::move(yield.artifacts);
    recorder_.record().omitted.artifacts = yield.omittedArtifacts;
    for (const std::string& notice : yield.notices) {
        tell(notice);
    }
    ending_.failures = std::move(yield.failures);
}

void Run::afterwards() {
    harvest_.reset();
    if (jail_) {
        if (repeats_ && !ending_.refusal) {
            context_.pool.replenish(*jail_);
        }
        context_.pool.retire(jail_);
    }
}

Task<Fd> Run::dialService() {
    if (!isRunning() || !job_.service) {
        throw Error("the service is not running");
    }
    if (job_.service->transport == Transport::UnixSocket) {
        return net::dialUnixSocket(context_.loop, jail_->storage(SandboxPath(serviceSocketDirectory)),
                                   serviceSocketName);
    }
    const std::uint16_t port = job_.service->port.value_or(0);
    return plan_.blueprint.jail.ownNetwork ? dialInside(context_.loop, jail_, port)
                                           : net::dialLoopback(context_.loop, net::hostSocket, port);
}

} // namespace sandboxd
