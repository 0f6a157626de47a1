#include "daemon/sandbox/planned_job.hpp"

#include "daemon/host/host_probe.hpp"
#include "daemon/host_files/plan_cache.hpp"
#include "daemon/loop/workers.hpp"

namespace sandboxd {
namespace {

constexpr auto freshProbe = std::chrono::seconds(2);

Task<PlannedJob> planAgainstProbe(const DaemonContext& context, JobSource source, Clock::duration maxAge) {
    auto abilities = co_await context.host.abilities(maxAge);
    auto plan = [source = std::move(source), abilities = std::move(abilities), own = context.own] {
        PlannedJob planned{.job = source(), .abilities = abilities};
        planned.plan = planOnThisHost(planned.job, abilities, own);
        return planned;
    };
    co_return co_await context.workers.runAbandonable(plan);
}

} // namespace

Task<PlannedJob> planJob(const DaemonContext& context, JobSource source) {
    PlannedJob planned = co_await planAgainstProbe(context, source, Clock::duration::max());
    if (planned.plan.refusal && !planned.plan.missingControls().empty()) {
        planned = co_await planAgainstProbe(context, source, freshProbe);
    }
    co_return planned;
}

PlannedJob planCommand(const PlannedJob& sandbox, CommandRequest request) {
    PlannedJob planned{
        .job = {.loaded = sandbox.job.loaded}, .plan = planExec(sandbox.plan, request), .abilities = sandbox.abilities};
    request.callerEnvironment.clear();
    static_cast<CommandRequest&>(planned.job.request) = std::move(request);
    planned.job.request.runtime = sandbox.job.request.runtime;
    return planned;
}

} // namespace sandboxd
