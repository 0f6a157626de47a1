#include "client/commands/egress_log.hpp"

#include "client/commands/calls.hpp"
#include "client/output/table.hpp"
#include "client/output/wording.hpp"
#include "common/rpc/egress_log.hpp"
#include "common/text/text.hpp"

#include <fmt/format.h>

namespace sandboxd::client {
namespace {

void printEgressLog(const rpc::EgressLog& log) {
    Table table({"TARGET", "VERDICT", "COUNT", "SENT", "RECEIVED", "REASON"});
    for (const evidence::NetworkTotal& total : log.totals) {
        table.add({total.target, total.allowed ? Cell("allowed", Tone::Good) : Cell("refused", Tone::Bad),
                   std::to_string(total.count), humanBytes(total.bytesSent), humanBytes(total.bytesReceived),
                   total.reason});
    }
    print(table.empty() ? "No connection was logged.\n" : table.text());
    if (log.merged > 0) {
        printLine(fmt::format("There were too many targets, so HOST:* and (other) stand for {}.",
                              counted(log.merged, "attempt")),
                  Tone::Warning);
    }
    if (log.uncounted > 0) {
        printLine(
            fmt::format("This record has only its first events, and lacks {}.", counted(log.uncounted, "attempt")),
            Tone::Warning);
    }
    if (log.live) {
        printLine("It still runs. A connection is counted when it closes.");
    }
}

int showEgressLog(const Arguments& arguments) {
    report(arguments, rpc::egressLog, {arguments.value("ID").value_or("last")}, printEgressLog);
    return 0;
}

} // namespace

Command egressLogCommand() {
    return {.name = "log",
            .summary = "Summarize allowed and refused connections by target",
            .details = "Works during and after a run. For a named sandbox or a service, it covers the time since the "
                       "latest start.",
            .operands = {{.name = "ID",
                          .help = "A run, a named sandbox or a service (default: last)",
                          .optional = true,
                          .completes = Completes::PastRun}},
            .handler = showEgressLog};
}

} // namespace sandboxd::client
