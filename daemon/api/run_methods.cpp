#include "common/rpc/methods.hpp"
#include "common/sys/error.hpp"
#include "daemon/api/command_calls.hpp"
#include "daemon/api/convert.hpp"
#include "daemon/changes/change_store.hpp"
#include "daemon/definitions/job_loader.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/plan/describe.hpp"
#include "daemon/rpc/dispatcher.hpp"
#include "daemon/sandbox/workspace_setup.hpp"

#include <csignal>

namespace sandboxd {
namespace {

Task<JobSource> sourceOf(Api& api, RunRequest request) {
    std::function<void(Job&)> amend = [](Job&) {};
    try {
        if (request.continue_) {
            request.continue_ = co_await resolveLast(api, *request.continue_);
            auto find = [&] { return api.context.changes.overlaysOf(*request.continue_); };
            auto overlays = co_await api.context.workers.run(find);
            amend = [overlays = std::move(overlays)](Job& job) { askForOverlays(job, overlays); };
        }
    } catch (const Error& error) {
        // It is the run's refusal, so that it has a record like any other.
        amend = [error](Job&) { throw Error(error); };
    }
    JobSource source = [catalog = api.context.catalog, request = std::move(request), amend] {
        Job job = loadJob(catalog, request);
        amend(job);
        return job;
    };
    co_return source;
}

Task<rpc::RunResult> run(Api& api, RunRequest request, Caller& caller) {
    if (request.receipt && (request.name || request.workload)) {
        throw Error("a run with a name or a workload cannot have a receipt", "leave out one of the two");
    }
    const bool attended = request.attended.value_or(false);
    std::shared_ptr<Command> command;
    if (request.name) {
        command = api.sandboxes.beginInNew(std::move(request));
    } else {
        RunOptions options{.askedPolicy = request.policy.value_or("default"), .repeats = true};
        if (request.receipt) {
            // They differ for each run, and the plan does not depend on them.
            options.receipt.emplace().labels = std::exchange(*request.receipt, {});
        }
        JobSource source = co_await sourceOf(api, std::move(request));
        command = beginRun(api.context, api.commands, std::move(source), std::move(options));
    }
    co_return co_await attend(api.context, command, attended, caller);
}

Task<> planInto(rpc::PlanResult& result, Api& api, RunRequest request) {
    if (request.name) {
        sandboxRequest(request);
        api.sandboxes.requireFree(*request.name);
    }
    JobSource source = co_await sourceOf(api, std::move(request));
    const PlannedJob planned = co_await planJob(api.context, std::move(source));
    result = convert<rpc::PlanResult>(describePlan(planned.job, planned.plan));
}

Task<rpc::Id> kill(Api& api, rpc::Id request) {
    if (api.sandboxes.knows(request.id)) {
        co_await api.sandboxes.stop(request.id, false);
        co_return request;
    }
    const std::shared_ptr<Command> command = findCommand(api, request.id);
    command->cancel("killed on request");
    co_await command->ended();
    request.id = command->id();
    co_return request;
}

} // namespace

void bindRunMethods(Dispatcher& dispatcher, Api& api) {
    dispatcher.announce(rpc::runStarted);
    dispatcher.announce(rpc::runOutput);
    dispatcher.announce(rpc::runStopped);
    dispatcher.bind(rpc::run, [&api](rpc::RunRequest request, Caller& caller) {
        return run(api, convert<RunRequest>(std::move(request)), caller);
    });
    dispatcher.bind(rpc::exec, [&api](rpc::ExecRequest request, Caller& caller) {
        const std::string id = request.id;
        const bool attended = request.attended.value_or(false);
        return attend(api.context, beginIn(api, id, convert<CommandRequest, rpc::CommandRequest>(std::move(request))),
                      attended, caller);
    });
    dispatcher.bind(rpc::attach, [&api](rpc::AttachRequest request, Caller& caller) {
        const std::string& id = request.id;
        return attachTo(api.context,
                        api.sandboxes.knows(id) ? api.commands.findDetachedIn(id) : api.commands.findDetached(id),
                        convert<Io>(request.io), request.attended.value_or(false), caller);
    });
    dispatcher.bind(rpc::plan, [&api](rpc::RunRequest request, Caller& caller) -> Task<rpc::PlanResult> {
        rpc::PlanResult result;
        Task<> planning = planInto(result, api, convert<RunRequest>(std::move(request)));
        co_await whileCallerWaits(caller, std::move(planning));
        co_return result;
    });
    dispatcher.bind(rpc::runSignal, [&api](rpc::SignalRequest request, Caller&) -> Task<rpc::Nothing> {
        if (request.signal < 1 || request.signal > SIGRTMAX) {
            throw Error(std::to_string(request.signal) + " is not the number of a signal");
        }
        findCommand(api, request.id)->signal(request.signal);
        co_return rpc::Nothing();
    });
    dispatcher.bind(rpc::runResize, [&api](rpc::ResizeRequest request, Caller&) -> Task<rpc::Nothing> {
        findCommand(api, request.id)->resize({request.rows, request.columns});
        co_return rpc::Nothing();
    });
    dispatcher.bind(rpc::runKill, [&api](rpc::Id request, Caller&) { return kill(api, std::move(request)); });
}

} // namespace sandboxd
