#include "common/rpc/egress_methods.hpp"

#include "common/policy/saved_hosts.hpp"
#include "common/sys/error.hpp"
#include "daemon/api/command_calls.hpp"
#include "daemon/api/convert.hpp"
#include "daemon/api/egress_log.hpp"
#include "daemon/egress/gate.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/rpc/dispatcher.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

/// A name stands for each later start of its sandbox or service too.
net::QuestionBoard::Scope scopeOf(Api& api, const std::optional<std::string>& id) {
    if (!id) {
        return [](const net::Asker&) { return true; };
    }
    if (api.sandboxes.knows(*id)) {
        return [id](const net::Asker& asker) { return asker.sandbox == id; };
    }
    if (api.services.knows(*id)) {
        return [id](const net::Asker& asker) { return asker.service == id; };
    }
    return [runId = findSandbox(api, *id)->recorder().record().runId](const net::Asker& asker) {
        return asker.runId == runId;
    };
}

Task<rpc::Nothing> watchQuestions(Api& api, rpc::QuestionFilter filter, Caller& caller) {
    net::QuestionBoard::Watcher watcher(api.context.questions, scopeOf(api, filter.id));
    // The first list, even an empty one, tells the caller that it counts from now on.
    watcher.wake();
    co_await finishesBefore(caller.gone(), notifyQuestions(watcher, caller));
    co_return rpc::Nothing();
}

rpc::SavedHost messageOfSaved(const SavedHost& entry) {
    return {toString(entry.host), entry.policy, entry.project};
}

rpc::SavedHostList listOfSaved(const std::vector<SavedHost>& entries) {
    rpc::SavedHostList list{.file = savedHostsFile()};
    std::ranges::transform(entries, std::back_inserter(list.hosts), messageOfSaved);
    return list;
}

Task<rpc::AnswerResult> allowHost(Api& api, rpc::AllowRequest request) {
    const std::shared_ptr<Sandbox> sandbox = findSandbox(api, request.id);
    const HostRule host = parseHostRule(request.host);
    sandbox->gate().requireAllowable(host);
    rpc::AnswerResult result{.runId = sandbox->recorder().record().runId, .host = toString(host)};
    if (request.save) {
        const std::optional<SaveScope>& scope = sandbox->planned()->plan.network.saveScope;
        if (!scope) {
            throw Error("nothing can be saved for this sandbox: that needs a project, and a policy that you named by "
                        "its id or its file",
                        "leave out --save");
        }
        const SavedHost entry{scope->policy, scope->project, host};
        auto save = [&] { saveHost(entry); };
        co_await api.context.workers.run(save);
        result.saved = messageOfSaved(entry);
    }
    if (sandbox->isRunning()) {
        result.connections = sandbox->answer(host, evidence::Answer::Allow, request.save);
    }
    co_return result;
}

Task<rpc::AnswerResult> denyHost(Api& api, rpc::DenyRequest request) {
    const std::shared_ptr<Sandbox> sandbox = findSandbox(api, request.id);
    const HostRule host = parseHostRule(request.host);
    rpc::AnswerResult result{.runId = sandbox->recorder().record().runId, .host = toString(host)};
    result.connections = sandbox->answer(host, evidence::Answer::Deny, false);
    co_return result;
}

rpc::SavedHostList forgetHost(const rpc::ForgetRequest& request) {
    const HostRule host = parseHostRule(request.host);
    HostPath nearest;
    for (const SavedHost& entry : readSavedHosts()) {
        if (request.cwd && covers(host, entry.host) && isWithin(request.cwd->native(), entry.project.native())) {
            nearest = std::max(nearest, entry.project);
        }
    }
    const std::vector<SavedHost> removed = forgetSavedHosts(
        [&](const SavedHost& entry) { return covers(host, entry.host) && (!request.cwd || entry.project == nearest); });
    if (removed.empty()) {
        throw Error(fmt::format("{} is not saved{}", toString(host), request.cwd ? " for this project" : ""),
                    "see: sandboxctl egress saved");
    }
    return listOfSaved(removed);
}

} // namespace

void bindEgressMethods(Dispatcher& dispatcher, Api& api) {
    bindEgressLog(dispatcher, api);
    dispatcher.announce(rpc::egressQuestions);
    dispatcher.bind(rpc::egressPending, [&api](rpc::QuestionFilter filter, Caller&) -> Task<rpc::QuestionList> {
        co_return rpc::QuestionList{
            convert<std::vector<rpc::Question>>(api.context.questions.pending(scopeOf(api, filter.id)))};
    });
    dispatcher.bind(rpc::egressWatch, [&api](rpc::QuestionFilter filter, Caller& caller) {
        return watchQuestions(api, std::move(filter), caller);
    });
    dispatcher.bind(rpc::egressAllow,
                    [&api](rpc::AllowRequest request, Caller&) { return allowHost(api, std::move(request)); });
    dispatcher.bind(rpc::egressDeny,
                    [&api](rpc::DenyRequest request, Caller&) { return denyHost(api, std::move(request)); });
    dispatcher.bind(rpc::egressSaved, [&api](rpc::Nothing, Caller&) -> Task<rpc::SavedHostList> {
        auto list = [] { return listOfSaved(readSavedHosts()); };
        co_return co_await api.context.workers.run(list);
    });
    dispatcher.bind(rpc::egressForget, [&api](rpc::ForgetRequest request, Caller&) -> Task<rpc::SavedHostList> {
        auto forget = [&] { return forgetHost(request); };
        co_return co_await api.context.workers.run(forget);
    });
}

} // namespace sandboxd
