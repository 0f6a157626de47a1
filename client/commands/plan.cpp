#include "client/commands/plan.hpp"

#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/evidence_file.hpp"
#include "client/commands/run_options.hpp"
#include "client/output/remedies.hpp"
#include "client/output/table.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd::client {
namespace {

Cell fateCell(const rpc::ControlFate& fate) {
    if (fate.effective) {
        return {"effective", Tone::Good};
    }
    return fate.required ? Cell("missing", Tone::Bad) : Cell("off", Tone::Faint);
}

void showPlan(const rpc::PlanResult& plan) {
    Table subject;
    subject.add({{"policy", Tone::Strong}, plan.policy});
    subject.add({{"runtime", Tone::Strong}, nameOf(plan.runtime)});
    if (!plan.command.empty()) {
        subject.add({{"command", Tone::Strong}, shellWords(plan.command)});
    }
    if (!plan.environment.empty()) {
        subject.add({{"variables", Tone::Strong}, fmt::to_string(fmt::join(plan.environment, " "))});
    }
    subject.print();

    print(plan.plan.empty() ? "" : "\n");
    for (const auto& line : plan.plan) {
        printLine(line);
    }

    Table controls({"CONTROL", "FATE", "BY WHAT, OR WHY NOT"});
    Remedies remedies;
    for (const auto& fate : plan.controls) {
        controls.add({nameOf(fate.control), fateCell(fate), fate.mechanism.value_or(fate.reason.value_or(""))});
        remedies.add(nameOf(fate.control), fate.remedy);
    }
    print(controls.empty() ? "" : '\n' + controls.text() + remedies.text());
}

} // namespace

int reportPlan(const rpc::RunRequest& request, const Arguments& arguments) {
    if (const auto path = arguments.value("evidence")) {
        const EvidenceFile writable(*path);
    }
    const auto plan = report(arguments, rpc::plan, request, showPlan);
    if (!arguments.has("quiet")) {
        std::ranges::for_each(plan.notices, say);
        if (arguments.has("evidence")) {
            say("--evidence writes nothing here, since nothing runs");
        }
    }
    if (plan.refusal) {
        sayError("the run would be refused: " + *plan.refusal);
    }
    return plan.refusal ? exitRefused : 0;
}

Command planCommand() {
    return {.name = "plan",
            .summary = "Show what run would enforce, without running anything",
            .details = "Takes the same arguments as run. Exits 125 if the run would be refused.",
            .options = runOptions(),
            .trailing = "[-- CMD...]",
            .handler = [](const Arguments& arguments) { return reportPlan(runRequestFrom(arguments), arguments); },
            .exitsAsWorkload = true};
}

} // namespace sandboxd::client
