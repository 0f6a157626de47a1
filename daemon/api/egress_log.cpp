#include "daemon/api/egress_log.hpp"

#include "common/evidence/network_totals.hpp"
#include "common/rpc/egress_log.hpp"
#include "common/sys/error.hpp"
#include "daemon/api/methods.hpp"
#include "daemon/evidence/ledger.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/rpc/dispatcher.hpp"

#include <algorithm>

namespace sandboxd {
namespace {

rpc::EgressLog egressLogOf(evidence::Record record, bool live) {
    rpc::EgressLog log{.runId = record.runId, .live = live};
    if (!record.networkTotals) {
        log.uncounted = record.omitted.networkEvents;
        for (const evidence::NetworkEvent& event : record.networkEvents) {
            evidence::addToTotals(record, event);
        }
    }
    log.totals = std::move(record.networkTotals).value_or(std::vector<evidence::NetworkTotal>());
    log.merged = record.omitted.networkTotals.value_or(0);
    return log;
}

/// With its secrets blanked. None if `id` means nothing that runs.
std::optional<evidence::Record> liveRecordOf(Api& api, const std::string& id) {
    std::string name = id;
    for (const SandboxInfo& info : api.sandboxes.list()) {
        name = info.runId == id ? info.name : name;
    }
    if (api.sandboxes.knows(name)) {
        const std::shared_ptr<Sandbox> sandbox = api.sandboxes.find(name)->sandbox();
        return sandbox ? std::optional(sandbox->recorder().snapshot()) : std::nullopt;
    }
    const auto isMeant = [&](const std::shared_ptr<Command>& command) {
        return api.services.knows(id) ? command->record().service == id && !command->record().parentRunId
                                      : !id.empty() && command->id().starts_with(id);
    };
    const auto found = std::ranges::find_if(api.commands.all(), isMeant);
    if (found == api.commands.all().end()) {
        return std::nullopt;
    }
    // The registry refuses the start of two ids.
    return api.commands.find(api.services.knows(id) ? (*found)->id() : id)->recorder()->snapshot();
}

/// The record of a named sandbox's or a service's latest time from start to stop.
Task<std::string> latestRunIdOf(Api& api, std::string name) {
    const bool isSandbox = api.sandboxes.knows(name);
    evidence::RecordFilter filter{.service = isSandbox ? std::nullopt : std::optional(name),
                                  .limit = evidence::maxListedRecords};
    auto list = [&] { return api.context.ledger.list(filter); };
    do {
        const evidence::RecordList page = co_await api.context.ledgerThread.run(list);
        for (const evidence::RecordSummary& record : page.records) {
            if (!record.parentRunId && (!isSandbox || record.sandbox == name)) {
                co_return record.runId;
            }
        }
        filter.after = page.next;
    } while (filter.after);
    throw Error("the ledger has no record of \"" + name + "\", which does not run", "see: sandboxctl status");
}

Task<rpc::EgressLog> findEgressLog(Api& api, std::string asked) {
    std::string id = co_await resolveLast(api, std::move(asked));
    if (std::optional<evidence::Record> live = liveRecordOf(api, id)) {
        co_return egressLogOf(std::move(*live), true);
    }
    if (api.sandboxes.knows(id) || api.services.knows(id)) {
        id = co_await latestRunIdOf(api, id);
    }
    auto read = [&] { return egressLogOf(api.context.ledger.find(id), false); };
    co_return co_await api.context.ledgerThread.run(read);
}

} // namespace

void bindEgressLog(Dispatcher& dispatcher, Api& api) {
    dispatcher.bind(rpc::egressLog, [&api](rpc::Id run, Caller&) { return findEgressLog(api, std::move(run.id)); });
}

} // namespace sandboxd
