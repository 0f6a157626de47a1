#include "common/rpc/methods.hpp"
#include "common/sys/error.hpp"
#include "daemon/api/convert.hpp"
#include "daemon/api/methods.hpp"
#include "daemon/plan/describe.hpp"
#include "daemon/rpc/dispatcher.hpp"
#include "daemon/sandbox/exec.hpp"
#include "daemon/sandbox/job_loader.hpp"

#include <csignal>

namespace sandboxd {
namespace {

Task<> accompany(Life& life, Caller& caller) {
    const bool started = co_await life.started();
    // A caller that asked for no descriptors gets one answer and nothing else, unless it may need to resize.
    const bool announced = life.job().request.io == Io::Descriptors || life.job().request.terminal;
    if (started && announced) {
        const rpc::RunStarted notice{life.id(), life.plan().notices};
        co_await caller.notify(rpc::runStarted, notice, life.takeCallerEnds());
    }
    co_await life.ended();
    if (started && !announced) {
        std::vector<std::string>& notices = life.result().notices;
        notices.insert(notices.begin(), life.plan().notices.begin(), life.plan().notices.end());
    }
}

/// No sandbox outlives the client that asked for it.
Task<rpc::RunResult> attend(Api& api, std::shared_ptr<Life> life, Caller& caller) {
    api.lives.begin(life);
    const bool accompanied = co_await finishesBefore(caller.gone(), accompany(*life, caller));
    if (!accompanied) {
        life->cancel("its client went away");
        co_await life->ended();
        life->takeCallerEnds();
    }
    co_return convert<rpc::RunResult>(std::move(life->result()));
}

JobSource sourceOf(const Api& api, rpc::RunRequest request) {
    return [&catalog = api.context.catalog, request = convert<RunRequest>(std::move(request))] {
        return loadJob(catalog, request);
    };
}

std::shared_ptr<Life> findLife(Api& api, const std::string& id) {
    return api.services.knows(id) ? api.services.find(id).running() : api.lives.find(id);
}

} // namespace

void bindRunMethods(Dispatcher& dispatcher, Api& api) {
    dispatcher.announce(rpc::runStarted);
    dispatcher.bind(rpc::run, [&api](rpc::RunRequest request, Caller& caller) {
        RunOptions options{.askedPolicy = request.policy.value_or("default"), .repeats = true};
        return attend(api, std::make_shared<Run>(api.context, sourceOf(api, std::move(request)), std::move(options)),
                      caller);
    });
    dispatcher.bind(rpc::exec, [&api](rpc::ExecRequest request, Caller& caller) {
        auto sandbox = std::dynamic_pointer_cast<Run>(findLife(api, request.id));
        if (!sandbox || !sandbox->isRunning()) {
            throw Error(request.id + " is not a running sandbox", "see: sandboxctl status");
        }
        return attend(api,
                      std::make_shared<Exec>(api.context, std::move(sandbox),
                                             convert<CommandRequest, rpc::CommandRequest>(std::move(request))),
                      caller);
    });
    dispatcher.bind(rpc::plan, [&api](rpc::RunRequest request, Caller&) -> Task<rpc::PlanResult> {
        JobSource source = sourceOf(api, std::move(request));
        const PlannedJob planned = co_await planJob(api.context, std::move(source));
        co_return convert<rpc::PlanResult>(describePlan(planned.job, planned.plan));
    });
    dispatcher.bind(rpc::runSignal, [&api](rpc::SignalRequest request, Caller&) -> Task<rpc::Nothing> {
        if (request.signal < 1 || request.signal > SIGRTMAX) {
            throw Error(std::to_string(request.signal) + " is not the number of a signal");
        }
        findLife(api, request.id)->signal(request.signal);
        co_return rpc::Nothing();
    });
    dispatcher.bind(rpc::runResize, [&api](rpc::ResizeRequest request, Caller&) -> Task<rpc::Nothing> {
        findLife(api, request.id)->resize({request.rows, request.columns});
        co_return rpc::Nothing();
    });
    dispatcher.bind(rpc::runKill, [&api](rpc::Id request, Caller&) -> Task<rpc::Id> {
        const std::shared_ptr<Life> life = findLife(api, request.id);
        life->cancel("killed on request");
        co_await life->ended();
        request.id = life->id();
        co_return request;
    });
}

} // namespace sandboxd
