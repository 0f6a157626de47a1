#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/run_options.hpp"
#include "client/output/table.hpp"

#include <fmt/format.h>

namespace sandboxd::client {
namespace {

Cell outcomeCell(const rpc::ProbeResult& probe) {
    if (probe.outcome == rpc::ProbeOutcome::Escaped) {
        return probe.effective ? Cell("ESCAPED", Tone::Bad) : Cell("escaped, as reported", Tone::Warning);
    }
    return probe.outcome == rpc::ProbeOutcome::Contained ? Cell("contained", Tone::Good)
                                                         : Cell("not applicable", Tone::Faint);
}

void showProbes(const rpc::CheckResult& result) {
    Table table({"CONTROL", "PROBE", "OUTCOME", "DETAIL"});
    for (const auto& probe : result.probes) {
        table.add({nameOf(probe.control), probe.probe, outcomeCell(probe), probe.detail});
    }
    print(table.text() + '\n');
    const auto count = [&](rpc::ProbeOutcome outcome) {
        return std::ranges::count(result.probes, outcome, &rpc::ProbeResult::outcome);
    };
    printLine(fmt::format("{} under {}: {} contained, {} escaped, {} not applicable.", result.policy,
                          nameOf(result.runtime), count(rpc::ProbeOutcome::Contained),
                          count(rpc::ProbeOutcome::Escaped), count(rpc::ProbeOutcome::NotApplicable)),
              Tone::Strong);
    if (!result.ok) {
        printLine("A control that is reported effective was escaped. Do not rely on it on this host.", Tone::Bad);
    }
}

int checkContainment(const Arguments& arguments) {
    const rpc::CheckRequest request{.policy = arguments.value("policy"),
                                    .cwd = callerDirectory(),
                                    .runtime = chosenRuntime(arguments).value_or(Runtime::Native)};
    return report(arguments, rpc::check, request, showProbes).ok ? 0 : 1;
}

} // namespace

Command checkCommand() {
    return {.name = "check",
            .summary = "Try to escape real sandboxes, to test each control on this host",
            .details = "The probes target only test files, sockets and processes that belong to the daemon. Exits 1 if "
                       "a probe gets past a control that is reported as effective.",
            .options = {policyOption(), runtimeOption()},
            .handler = checkContainment};
}

} // namespace sandboxd::client
