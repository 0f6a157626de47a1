#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/follow.hpp"
#include "client/commands/run_options.hpp"
#include "client/commands/validation.hpp"
#include "client/output/table.hpp"
#include "client/output/wording.hpp"
#include "common/policy/catalog.hpp"
#include "common/text/text.hpp"

#include <fmt/format.h>

namespace sandboxd::client {
namespace {

int listPolicies(const Arguments& arguments) {
    report(arguments, rpc::policyList, {}, [](const rpc::PolicyList& list) {
        Table table({"POLICY", "DESCRIPTION"});
        for (const auto& policy : list.policies) {
            table.add({policy.id, policy.error ? Cell("invalid: " + shortened(*policy.error, 200), Tone::Bad)
                                               : Cell(shortened(policy.description, 200))});
        }
        table.print();
    });
    return 0;
}

int showPolicy(const Arguments& arguments) {
    Connection daemon = daemonOf(arguments);
    const auto policy = call(daemon, rpc::policyShow,
                             {.policy = arguments.value("POLICY").value_or("default"), .cwd = callerDirectory()});
    if (arguments.json()) {
        printJson(parseJson(policy.json));
    } else {
        for (const HostPath& file : policy.files) {
            printLine("# " + file.native(), Tone::Faint);
        }
        printContent(policy.yaml);
    }
    std::ranges::for_each(policy.warnings, say);
    return 0;
}

int validateFiles(const Arguments& arguments) {
    std::vector<Validation> results;
    for (const auto& file : arguments.values("FILE")) {
        results.push_back(validate(file));
    }
    const bool valid = std::ranges::all_of(results, &Validation::valid);
    if (arguments.json()) {
        printJson({{"valid", valid}, {"files", toJson(results)}});
        return valid ? 0 : 1;
    }
    for (const Validation& result : results) {
        print(fmt::format("{}: {}\n", printable(result.file.native()),
                          result.valid
                              ? paint(fmt::format("valid {} \"{}\"", result.kind, result.id.value_or("")), Tone::Good)
                              : paint("invalid " + result.kind, Tone::Bad)));
        std::ranges::for_each(result.errors, sayError);
        std::ranges::for_each(result.warnings, say);
    }
    return valid ? 0 : 1;
}

int learnPolicy(const Arguments& arguments) {
    rpc::PolicyLearnRequest request{.runs = arguments.values("from"),
                                    .policy = arguments.value("policy"),
                                    .id = arguments.value("id"),
                                    .cwd = callerDirectory()};
    if (request.runs.empty() == arguments.trailing().empty()) {
        throw UsageError("give either a command after --, or past runs with --from");
    }
    if (request.id && !isId(*request.id)) {
        throw UsageError(fmt::format("\"{}\" cannot be a policy's id", *request.id), "use a-z, 0-9 and hyphens");
    }

    Connection daemon = daemonOf(arguments);
    int exitCode = 0;
    if (request.runs.empty()) {
        rpc::RunRequest trial = runRequestFrom(arguments);
        trial.learn = true;
        say("learning: the command runs with open egress, and may make the calls that the policy would deny");
        const rpc::RunResult result = runAside(daemon, trial, arguments);
        if (result.evidence.verdict == evidence::Verdict::NotExecuted) {
            return result.exitCode;
        }
        exitCode = result.exitCode;
        request.runs = {result.runId};
    } else {
        for (const Option& option : trialOptions()) {
            if (arguments.has(option.name)) {
                throw UsageError(fmt::format("--{} has no effect with --from", option.name), "leave it out");
            }
        }
    }

    const rpc::LearnedPolicy learned = call(daemon, rpc::policyLearn, request);
    if (arguments.json()) {
        printJson(toJson(learned));
    } else {
        printContent(learned.yaml);
    }
    if (exitCode != 0) {
        say(fmt::format("the command exited {}, so the policy covers only what it did until then", exitCode));
    }
    return exitCode;
}

Command learnCommand() {
    std::vector<Option> options{
        {.name = "from",
         .value = "RUN",
         .help = "Learn from the records of these past runs instead; \"last\" is the newest",
         .repeats = true,
         .takesSeveral = true,
         .completes = Completes::PastRun},
        {.name = "id", .value = "ID", .help = "The new policy's id"},
        policyOption(),
    };
    options.back().help = "The policy to start from: an id or a file";
    std::ranges::move(trialOptions(), std::back_inserter(options));
    return {.name = "learn",
            .summary = "Print the tightest policy under which a trusted command works",
            .details = "The command runs once with every remote host allowed. Connections and system calls that the "
                       "policy would deny are recorded but not blocked, so use this only on code that you trust. The "
                       "command's output goes to stderr, and the new policy to stdout.",
            .options = std::move(options),
            .trailing = "[-- CMD...]",
            .handler = learnPolicy,
            .exitsAsWorkload = true};
}

} // namespace

Command policyCommand() {
    const Command list{.name = "list", .summary = "List your policies and the built-in ones", .handler = listPolicies};
    const Command show{.name = "show",
                       .summary = "Print a policy with every default filled in",
                       .operands = {{.name = "POLICY",
                                     .help = "An id or a file; \"default\" if left out",
                                     .optional = true,
                                     .completes = Completes::Policy}},
                       .handler = showPolicy};
    const Command check{
        .name = "validate",
        .summary = "Check policies and manifests for errors; needs no daemon",
        .details = "A file named service.yaml is read as a service's manifest, and one named manifest.yaml as a "
                   "workload's (.yml and .json work too). You can also name the directory that contains it. Exits 1 if "
                   "any file is invalid.",
        .operands = {{.name = "FILE", .help = "A policy or a manifest", .repeats = true, .completes = Completes::File}},
        .handler = validateFiles};
    return {.name = "policy",
            .summary = "List, show, validate and learn policies",
            .subcommands = {list, show, check, learnCommand()}};
}

} // namespace sandboxd::client
