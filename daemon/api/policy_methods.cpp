#include "common/learn/learn.hpp"
#include "common/rpc/methods.hpp"
#include "common/sys/error.hpp"
#include "daemon/api/methods.hpp"
#include "daemon/evidence/ledger.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/rpc/dispatcher.hpp"

#include <algorithm>

namespace sandboxd {
namespace {

rpc::PolicyList listPolicies(const PolicyCatalog& catalog) {
    rpc::PolicyList list;
    for (const std::string& id : catalog.ids()) {
        try {
            const LoadedPolicy loaded = catalog.loadId(id);
            list.policies.push_back({.id = id, .description = loaded.policy.description, .file = loaded.files.front()});
        } catch (const Error& error) {
            list.policies.push_back({.id = id, .error = error.what()});
        }
    }
    return list;
}

rpc::PolicyText showPolicy(const PolicyCatalog& catalog, const rpc::PolicyShowRequest& request) {
    const LoadedPolicy loaded = catalog.load(request.policy, request.cwd.value_or("/"));
    return {loaded.policy.id, loaded.files, policyToYamlText(loaded.policy), policyToJsonText(loaded.policy),
            loaded.warnings};
}

Task<rpc::LearnedPolicy> learnFromRuns(const DaemonContext& context, rpc::PolicyLearnRequest request) {
    if (request.runs.empty()) {
        throw Error("there is no run to learn from", "name one, or \"last\"");
    }
    std::vector<evidence::Record> records;
    for (const std::string& id : request.runs) {
        auto find = [&] { records.push_back(context.ledger.find(id)); };
        co_await context.ledgerThread.run(find);
    }
    auto learn = [&] {
        const std::string& used = records.front().policy.id;
        if (!request.policy && std::ranges::count(context.catalog.ids(), used) == 0) {
            throw Error("the run's policy \"" + used + "\" cannot be found by its id", "name its file with -p");
        }
        const LoadedPolicy base = context.catalog.load(request.policy.value_or(used), request.cwd.value_or("/"));
        return rpc::LearnedPolicy{learnPolicy(base.policy, records, request.id.value_or("learned"))};
    };
    co_return co_await context.workers.run(learn);
}

} // namespace

void bindPolicyMethods(Dispatcher& dispatcher, Api& api) {
    const DaemonContext& context = api.context;
    dispatcher.bind(rpc::policyList, [&context](rpc::Nothing, Caller&) -> Task<rpc::PolicyList> {
        auto list = [&] { return listPolicies(context.catalog); };
        co_return co_await context.workers.run(list);
    });
    dispatcher.bind(rpc::policyShow, [&context](rpc::PolicyShowRequest request, Caller&) -> Task<rpc::PolicyText> {
        auto show = [&] { return showPolicy(context.catalog, request); };
        co_return co_await context.workers.run(show);
    });
    dispatcher.bind(rpc::policyLearn, [&context](rpc::PolicyLearnRequest request, Caller&) {
        return learnFromRuns(context, std::move(request));
    });
}

} // namespace sandboxd
