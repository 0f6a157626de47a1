#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/sandbox_tables.hpp"
#include "client/output/wording.hpp"
#include "common/text/text.hpp"

#include <fmt/format.h>

namespace sandboxd::client {
namespace {

Table daemonTable(const rpc::StatusResult& status) {
    const rpc::DaemonInfo& daemon = status.daemon;
    const rpc::LedgerInfo& ledger = status.ledger;
    const rpc::PoolInfo& pool = status.pool;
    Table table;
    table.add(
        {{"daemon", Tone::Strong},
         fmt::format("sandboxd {}, pid {}, up {}", daemon.version, daemon.pid, humanSeconds(daemon.uptimeSeconds))});
    table.add({{"socket", Tone::Strong}, daemon.socket.native()});
    table.add({{"state", Tone::Strong}, daemon.stateDirectory.native()});
    table.add({{"ledger", Tone::Strong}, counted(ledger.records, "record") + ", " + humanBytes(ledger.bytes)});
    table.add({{"pool", Tone::Strong},
               pool.capacity == 0 ? "off"
                                  : fmt::format("{} of {} ready, used by {} of {}", pool.ready, pool.capacity,
                                                pool.hits, counted(pool.hits + pool.misses, "run"))});
    // An older daemon reports no bounds.
    if (const rpc::ChangesUsage& usage = status.changesUsage; usage.maxPendingRuns != 0) {
        const bool full = usage.pendingRuns >= usage.maxPendingRuns || usage.pendingBytes >= usage.maxPendingBytes;
        table.add({{"pending", Tone::Strong},
                   {fmt::format("changes of {} of at most {} runs, {} of {}{}", usage.pendingRuns, usage.maxPendingRuns,
                                humanBytes(usage.pendingBytes), humanBytes(usage.maxPendingBytes),
                                full ? "; apply or discard some before the next run with an overlay" : ""),
                    full ? Tone::Bad : Tone::Plain}});
        table.add({{"undo", Tone::Strong},
                   fmt::format("{} of at most {} applies, {} of {}", usage.undoApplies, usage.maxUndoApplies,
                               humanBytes(usage.undoBytes), humanBytes(usage.maxUndoBytes))});
    }
    return table;
}

int showStatus(const Arguments& arguments) {
    const Json json = daemonOf(arguments).call(rpc::daemonStatus.name, Json::object());
    if (const auto mismatch = versionMismatch(json)) {
        say(*mismatch);
    }
    if (arguments.json()) {
        printJson(json);
        return 0;
    }
    const auto status = fromJson<rpc::StatusResult>(json);
    daemonTable(status).print();
    if (status.services.empty() && status.runs.empty() && status.sandboxes.empty()) {
        print("\nNothing is running.\n");
    }
    for (const Table& table : {serviceTable(status.services), sandboxTable(status.sandboxes), runTable(status.runs),
                               pendingTable(status.changes)}) {
        print(table.empty() ? "" : '\n' + table.text());
    }
    return 0;
}

} // namespace

Command statusCommand() {
    return {.name = "status",
            .summary = "Show the daemon, its services, sandboxes and runs, and pending changes",
            .details = "Memory, tasks and CPU time are shown where a cgroup measures them. MISSING lists the controls "
                       "that a best-effort sandbox runs without.",
            .handler = showStatus};
}

} // namespace sandboxd::client
