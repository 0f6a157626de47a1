#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/sandbox_tables.hpp"
#include "client/review/changes_calls.hpp"
#include "client/review/diff_view.hpp"
#include "client/review/outcomes.hpp"
#include "client/review/review.hpp"
#include "common/rpc/changes_methods.hpp"
#include "common/rpc/sandbox_methods.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd::client {
namespace {

std::vector<HostPath> chosenChangePaths(const Arguments& arguments) {
    std::vector<HostPath> paths;
    for (const auto& path : arguments.values("PATH")) {
        if (path.empty()) {
            throw UsageError("a path is empty");
        }
        // With or without a final slash, it ends up without.
        paths.push_back((std::filesystem::current_path() / path / "").lexically_normal().parent_path());
    }
    return paths;
}

/// Prints the result, as JSON or in words.
template <typename Result>
Result shown(const Arguments& arguments, Result result) {
    if (arguments.json()) {
        printJson(toJson(result));
    } else {
        showOutcome(result);
    }
    return result;
}

int listChanges(const Arguments& arguments) {
    report(arguments, rpc::changesList, {}, [](const rpc::ChangesList& list) {
        print(list.pending.empty() ? "No changes are pending.\n" : pendingTable(list.pending).text());
    });
    return 0;
}

int handleChangesDiff(const Arguments& arguments) {
    Connection daemon = daemonOf(arguments);
    const DiffOptions options{.id = arguments.required("ID"),
                              .paths = chosenChangePaths(arguments),
                              .patch = arguments.has("patch"),
                              .unfolded = arguments.has("all"),
                              .paged = !arguments.has("no-pager")};
    if (arguments.json()) {
        printJson(toJson(fetchDiff(daemon, {.id = options.id,
                                            .paths = options.paths,
                                            .patch = options.patch ? rpc::PatchForm::Exact : rpc::PatchForm::None,
                                            .details = true})));
    } else {
        showDiff(daemon, options);
    }
    return 0;
}

/// Nothing can be applied from a sandbox in which a command runs, so the answers about it would be in vain.
std::string newestToReview(Connection& daemon) {
    std::vector<std::string> ids = pendingHere(daemon);
    const std::vector<rpc::SandboxInfo> sandboxes = call(daemon, rpc::sandboxList).sandboxes;
    // What a running sandbox has written is listed only once somebody has looked.
    for (const rpc::SandboxInfo& sandbox : sandboxes) {
        if (sandbox.state == rpc::SandboxState::Running && sandbox.directory &&
            isWithin(std::filesystem::current_path().native(), sandbox.directory->native()) &&
            std::ranges::count(ids, sandbox.name) == 0 && !fetchDiff(daemon, {.id = sandbox.name}).changes.empty()) {
            ids.insert(ids.begin(), sandbox.name);
        }
    }
    const auto idle = std::ranges::find_if(ids, [&](const std::string& id) {
        const auto sandbox = std::ranges::find(sandboxes, id, &rpc::SandboxInfo::name);
        return sandbox == sandboxes.end() || sandbox->commands == 0;
    });
    if (ids.empty()) {
        throw Error("this project has no pending changes", "see those of others with: sandboxctl changes list");
    }
    if (idle == ids.end()) {
        throw Error(fmt::format("a command is still running in {}", ids.front()),
                    "end it first, or see its changes so far with: sandboxctl changes diff " + ids.front());
    }
    std::string newest = *idle;
    ids.erase(idle);
    if (!ids.empty()) {
        say(fmt::format("also pending in this project: {}", fmt::join(ids, ", ")));
    }
    return newest;
}

int handleChangesReview(const Arguments& arguments) {
    if (arguments.json()) {
        throw UsageError("a review has no JSON form", "use: sandboxctl changes diff --json ID");
    }
    Connection daemon = daemonOf(arguments);
    return reviewChanges(daemon, arguments.has("ID") ? arguments.required("ID") : newestToReview(daemon));
}

int handleChangesApply(const Arguments& arguments) {
    Connection daemon = daemonOf(arguments);
    const rpc::ChangesApplyRequest request{.id = arguments.required("ID"),
                                           .paths = chosenChangePaths(arguments),
                                           .includeFlagged = arguments.has("include-flagged"),
                                           .overwrite = arguments.has("overwrite")};
    return shown(arguments, applyChanges(daemon, request)).refused.empty() ? 0 : 1;
}

int handleChangesUndo(const Arguments& arguments) {
    Connection daemon = daemonOf(arguments);
    return shown(arguments, undoChanges(daemon, {.id = arguments.required("ID")})).refused.empty() ? 0 : 1;
}

int handleChangesDiscard(const Arguments& arguments) {
    if (arguments.has("all") == arguments.has("ID")) {
        throw UsageError(arguments.has("all") ? "--all takes no id and no path" : "give an ID, or --all");
    }
    Connection daemon = daemonOf(arguments);
    shown(arguments, discardChanges(daemon, {.id = arguments.value("ID").value_or(""),
                                             .paths = chosenChangePaths(arguments),
                                             .all = arguments.has("all")}));
    return 0;
}

} // namespace

Command changesCommand() {
    const Operand run{.name = "ID",
                      .help = "A run's id or a prefix of it, \"last\", or a sandbox's name",
                      .completes = Completes::PastRun};
    Operand optionalRun = run;
    optionalRun.optional = true;
    const Operand paths{.name = "PATH",
                        .help = "Only the changes at or below this path",
                        .optional = true,
                        .repeats = true,
                        .completes = Completes::File};
    const Command list{.name = "list", .summary = "List the runs whose changes are pending", .handler = listChanges};
    const Command diff{
        .name = "diff",
        .summary = "Show what a run added, changed, renamed and deleted",
        .details =
            "Source files are listed first, then new commits, then one line for each directory that git ignores. "
            "Flagged files (those that the host could execute) are always listed. --json lists every file.",
        .options = {{.name = "patch",
                     .letter = 'p',
                     .help = "Show the changed lines; when redirected, print a patch of all files for git apply"},
                    {.name = "all", .letter = 'a', .help = "List every file, including those that git ignores"},
                    {.name = "no-pager", .help = "Print to the terminal without the pager"}},
        .operands = {run, paths},
        .handler = handleChangesDiff};
    const Command review{
        .name = "review",
        .summary = "View, apply, skip or discard the changes one by one",
        .details = "Needs a terminal. Without ID, reviews this project's newest pending changes. Your choices take "
                   "effect when you finish or quit. Ctrl-C before then leaves everything pending.",
        .operands = {optionalRun},
        .handler = handleChangesReview};
    const Command apply{
        .name = "apply",
        .summary = "Write a run's changes to the host",
        .details = "If a file has changed on the host since the run started, it is not overwritten, and the exit code "
                   "is 1. Changes that are not applied stay pending. If apply is interrupted, run it again.",
        .options = {{.name = "include-flagged", .help = "Also apply flagged files, which the host could execute"},
                    {.name = "overwrite", .help = "Also replace files that changed on the host"}},
        .operands = {run, paths},
        .handler = handleChangesApply};
    const Command undo{.name = "undo",
                       .summary = "Restore the files that apply replaced, and make the changes pending again",
                       .details = "Here, \"last\" means the most recent apply. If a file was edited or a git ref was "
                                  "moved after the apply, it is not restored, and the exit code is 1.",
                       .operands = {run},
                       .handler = handleChangesUndo};
    const Command discard{
        .name = "discard",
        .summary = "Delete a run's pending changes",
        .details = "This cannot be undone.",
        .options = {{.name = "all", .help = "Delete the pending changes of every finished run, in every project"}},
        .operands = {optionalRun, paths},
        .handler = handleChangesDiscard};
    return {.name = "changes",
            .summary = "Review, apply, undo or discard what a run wrote to an overlay",
            .subcommands = {list, diff, review, apply, undo, discard}};
}

} // namespace sandboxd::client
