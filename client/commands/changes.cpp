#include "client/commands/calls.hpp"
#include "client/commands/sandbox_tables.hpp"
#include "client/commands/table.hpp"
#include "client/output/wording.hpp"
#include "common/rpc/changes_methods.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

std::vector<HostPath> chosenChangePaths(const Arguments& arguments) {
    std::vector<HostPath> paths;
    for (const auto& path : arguments.values("PATH")) {
        paths.push_back(std::filesystem::current_path() / path);
    }
    return paths;
}

std::string fileVersionText(const rpc::FileVersion& version) {
    if (version.target) {
        return "link to " + *version.target;
    }
    return fmt::format("{}, {}", version.mode, version.bytes ? humanBytes(*version.bytes) : nameOf(version.kind));
}

std::string changeDetail(const rpc::ChangedPath& change) {
    if (!change.after) {
        return "";
    }
    const std::string after = fileVersionText(*change.after);
    const std::string before = change.before ? fileVersionText(*change.before) : after;
    return before == after ? " (" + after + ")" : fmt::format(" ({} -> {})", before, after);
}

/// No table, since one long name would push every other row's warning out of sight.
void printChanges(const std::vector<rpc::ChangedPath>& changes) {
    std::string text;
    HostPath directory;
    for (const auto& change : changes) {
        if (change.directory != directory) {
            directory = change.directory;
            text += paint(directory.native(), Tone::Strong) + "\n";
        }
        const Tone unlessAdded = change.after ? Tone::Warning : Tone::Bad;
        text += fmt::format("  {} {}{}\n",
                            paint(fmt::format("{:8}", nameOf(change.change)), change.before ? unlessAdded : Tone::Good),
                            printable(change.path), paint(changeDetail(change), Tone::Faint));
        if (change.flagged) {
            text += paint("           flagged: " + *change.flagged, Tone::Warning) + "\n";
        }
        if (change.conflict) {
            text += paint("           conflict: " + *change.conflict, Tone::Bad) + "\n";
        }
    }
    print(text);
}

int listChanges(const Arguments& arguments) {
    report(arguments, rpc::changesList, {}, [](const rpc::ChangesList& list) {
        print(list.pending.empty() ? "No changes are pending.\n" : pendingTable(list.pending).text());
    });
    return 0;
}

int diffChanges(const Arguments& arguments) {
    rpc::ChangesDiffRequest request{.id = arguments.required("ID"), .paths = chosenChangePaths(arguments)};
    if (arguments.has("patch")) {
        const bool forPeople = !arguments.json() && ::isatty(STDOUT_FILENO) != 0;
        request.patch = forPeople ? rpc::PatchForm::Readable : rpc::PatchForm::Exact;
    }
    report(arguments, rpc::changesDiff, request, [](const rpc::ChangesDiff& diff) {
        if (diff.patch) {
            printContent(*diff.patch);
            if (std::error_code ignored; diff.patchRoot && *diff.patchRoot != std::filesystem::current_path(ignored)) {
                say("the patch's names are relative to " + diff.patchRoot->native());
            }
        } else {
            printChanges(diff.changes);
        }
        std::ranges::for_each(diff.notices, say);
    });
    return 0;
}

void showAppliedChanges(const rpc::ChangesApplied& result) {
    printChanges(result.held);
    printChanges(result.refused);
    printLine(fmt::format("Applied {} of run {}{}.", counted(result.applied, "change"), result.runId,
                          result.remaining == 0 ? "" : fmt::format("; {} still pending", result.remaining)));
    std::ranges::for_each(result.notices, say);
    if (!result.held.empty()) {
        say(fmt::format("held back {}; read with \"sandboxctl changes diff --patch {}\", then apply with "
                        "--include-flagged or discard",
                        counted(result.held.size(), "flagged change"), result.runId));
    }
    if (!result.refused.empty()) {
        sayError(fmt::format("refused {}; to replace a file that changed on the host: sandboxctl changes apply "
                             "--overwrite {} PATH",
                             counted(result.refused.size(), "change"), result.runId));
    }
}

int applyChanges(const Arguments& arguments) {
    const rpc::ChangesApplyRequest request{.id = arguments.required("ID"),
                                           .paths = chosenChangePaths(arguments),
                                           .includeFlagged = arguments.has("include-flagged"),
                                           .overwrite = arguments.has("overwrite")};
    return report(arguments, rpc::changesApply, request, showAppliedChanges).refused.empty() ? 0 : 1;
}

int discardChanges(const Arguments& arguments) {
    report(arguments, rpc::changesDiscard, {arguments.required("ID")}, [](const rpc::ChangesDiscarded& discarded) {
        printLine(fmt::format("Discarded {} of run {}.", counted(discarded.files, "change"), discarded.runId));
    });
    return 0;
}

} // namespace

Command changesCommand() {
    const Operand run{.name = "ID", .help = "A run's id, the start of one, or last", .completes = Completes::PastRun};
    const Operand paths{.name = "PATH",
                        .help = "Only the changes at or below this path",
                        .optional = true,
                        .repeats = true,
                        .completes = Completes::File};
    const Command list{.name = "list", .summary = "List the runs whose changes are pending", .handler = listChanges};
    const Command diff{
        .name = "diff",
        .summary = "Show what a run added, changed and deleted",
        .options = {{.name = "patch", .letter = 'p', .help = "Show the contents, as a patch that git apply takes"}},
        .operands = {run, paths},
        .handler = diffChanges};
    const Command apply{
        .name = "apply",
        .summary = "Write a run's changes to the host",
        .details = "A file that changed on the host since the run started is refused, and the exit code is then 1. "
                   "What is not applied stays pending. After an interruption, run it again.",
        .options = {{.name = "include-flagged", .help = "Also apply files that the host would execute"},
                    {.name = "overwrite", .help = "Also replace files that changed on the host"}},
        .operands = {run, paths},
        .handler = applyChanges};
    const Command discard{
        .name = "discard", .summary = "Forget a run's changes", .operands = {run}, .handler = discardChanges};
    return {.name = "changes",
            .summary = "Review, apply or discard what a run wrote to an overlay",
            .subcommands = {list, diff, apply, discard}};
}

} // namespace sandboxd::client
