#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/evidence_verify.hpp"
#include "client/commands/record_view.hpp"
#include "client/output/wording.hpp"
#include "common/evidence/record_json.hpp"
#include "common/evidence/seal.hpp"
#include "common/rpc/evidence_methods.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::client {
namespace {

Table summaryTable(const std::vector<rpc::EvidenceSummary>& records) {
    Table table({"RUN", "TIME", "POLICY", "SERVICE", "SANDBOX", "STATUS", "VERDICT", "EXIT", "TOOK", "COMMAND"});
    for (const auto& record : records) {
        table.add({record.runId, record.timestamp.substr(0, record.timestamp.find('.')) + 'Z', record.policy,
                   record.service.value_or(""), record.sandbox.value_or(""), nameOf(record.status),
                   verdictCell(record.verdict), record.exitCode ? std::to_string(*record.exitCode) : "",
                   record.exitCode ? humanMilliseconds(record.durationMs) : "",
                   shortened(shellWords(record.command), 48)});
    }
    return table;
}

int listEvidence(const Arguments& arguments) {
    rpc::EvidenceListRequest request{.policy = arguments.value("policy"),
                                     .status = enumFromName<evidence::Status>(arguments.value("status").value_or("")),
                                     .service = arguments.value("service"),
                                     .since = arguments.value("since"),
                                     .until = arguments.value("until")};
    const std::uint64_t wanted =
        arguments.number("limit", 1).value_or(arguments.has("all") ? UINT64_MAX : request.limit);
    Connection daemon = daemonOf(arguments);
    rpc::EvidenceList list;
    do {
        request.limit = std::min(wanted - list.records.size(), rpc::maxEvidenceListEntries);
        request.after = list.next;
        rpc::EvidenceList page = call(daemon, rpc::evidenceList, request);
        std::ranges::move(page.records, std::back_inserter(list.records));
        list.next = page.next;
    } while (list.next && list.records.size() < wanted);

    if (arguments.json()) {
        printJson(toJson(list));
        return 0;
    }
    print(list.records.empty() ? "No records.\n" : summaryTable(list.records).text());
    if (list.next) {
        say("there are older records; see them with --limit N or --all");
    }
    return 0;
}

int showEvidence(const Arguments& arguments) {
    const rpc::Id run{.id = arguments.value("ID").value_or("last")};
    const Json record = daemonOf(arguments).call(rpc::evidenceShow.name, toJson(run));
    if (arguments.json()) {
        printJson(record);
    } else {
        print(recordView(evidence::recordFromJson(record)));
    }
    if (!evidence::intactSeal(record)) {
        throw Error("this record was changed after it was signed", "see: sandboxctl evidence verify");
    }
    return 0;
}

int exportEvidence(const Arguments& arguments) {
    Connection daemon = daemonOf(arguments);
    rpc::EvidenceExportRequest request;
    do {
        const rpc::EvidenceExportPage page = call(daemon, rpc::evidenceExport, request);
        std::string text;
        for (const std::string& line : page.lines) {
            text.append(line).push_back('\n');
        }
        printContent(text);
        request.range = page.next;
    } while (request.range);
    return 0;
}

int printEvidenceHead(const Arguments& arguments) {
    printJson(daemonOf(arguments).call(rpc::evidenceHead.name, Json::object()));
    return 0;
}

int pruneEvidence(const Arguments& arguments) {
    const rpc::EvidencePruneRequest request{.keep = arguments.number("keep"), .before = arguments.value("before")};
    if (!request.keep && !request.before) {
        throw UsageError("nothing says which records to prune", "give --keep N or --before TIME");
    }
    report(arguments, rpc::evidencePrune, request, [](const rpc::EvidencePruned& pruned) {
        printLine(fmt::format("Removed {}, and kept {}.", counted(pruned.removed, "record"), pruned.kept));
    });
    return 0;
}

Command evidenceListCommand() {
    std::vector<std::string> statuses = enumNames<evidence::Status>();
    std::erase(statuses, nameOf(evidence::Status::Running)); // a run gets its record when it ends
    return {
        .name = "list",
        .summary = "List records, newest first",
        .details = "TIME is 2031-05-17, 2031-05-17T09:30 (UTC, unless an offset follows), or an age such as 90m or 7d. "
                   "The filters compare it with each run's start time.",
        .options =
            {{.name = "policy",
              .letter = 'p',
              .value = "ID",
              .help = "Only runs under this policy",
              .completes = Completes::Policy},
             {.name = "status", .value = "STATUS", .help = "Only runs with this status", .choices = statuses},
             {.name = "service", .value = "ID", .help = "Only runs of this service", .completes = Completes::Service},
             {.name = "since", .value = "TIME", .help = "Only runs started at or after this time"},
             {.name = "until", .value = "TIME", .help = "Only runs started before this time"},
             {.name = "limit", .letter = 'n', .value = "N", .help = "List at most this many records (default: 20)"},
             {.name = "all", .help = "List every record that matches"}},
        .handler = listEvidence};
}

} // namespace

Command evidenceCommand() {
    return {
        .name = "evidence",
        .summary = "Read, check and prune the signed ledger of runs",
        .subcommands = {
            evidenceListCommand(),
            {.name = "show",
             .summary = "Show one record",
             .details = "--json prints the complete record, as it was signed. Exits 1 if the signature does not match.",
             .operands = {{.name = "ID",
                           .help = "A run's id or a unique prefix of it, or \"last\" (the default)",
                           .optional = true,
                           .completes = Completes::PastRun}},
             .handler = showEvidence},
            evidenceVerifyCommand(),
            {.name = "export",
             .summary = "Write every record to stdout, as JSON Lines",
             .details = "Records are written oldest first. If the ledger was pruned, the prune marker is the first "
                        "line. Check the file with \"evidence verify FILE\".",
             .handler = exportEvidence},
            {.name = "head",
             .summary = "Print a signed checkpoint: the public key, record count and last hash",
             .details = "The output is JSON. Save it on another machine, and later pass it to \"evidence verify --head "
                        "FILE\" to detect deleted or rewritten records.",
             .handler = printEvidenceHead},
            {.name = "prune",
             .summary = "Remove the oldest records",
             .details = "A signed marker replaces the removed records, so the rest of the ledger still verifies. With "
                        "both options, a record is removed only if both select it.",
             .options = {{.name = "keep", .value = "N", .help = "Keep the newest N records"},
                         {.name = "before",
                          .value = "TIME",
                          .help = "Remove records older than this time or age, such as 90d"}},
             .handler = pruneEvidence}}};
}

} // namespace sandboxd::client
