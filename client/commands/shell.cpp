#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/follow.hpp"
#include "client/commands/run_options.hpp"
#include "client/review/review.hpp"
#include "client/streams/terminal.hpp"
#include "common/evidence/record_json.hpp"
#include "common/rpc/evidence_methods.hpp"
#include "common/sys/process.hpp"

#include <algorithm>
#include <cstdio>
#include <fmt/format.h>
#include <memory>
#include <pwd.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

/// Set inside, for the user's own prompt. It also marks a run as a shell's in its record.
constexpr std::string_view shellVariable = "SANDBOX_SHELL";

/// Not getpwuid: in a static program it loads the host's name-service modules, which need the host's own glibc.
std::string usersShell() {
    if (auto named = environmentVariable("SHELL")) {
        return std::move(*named);
    }
    const std::unique_ptr<FILE, int (*)(FILE*)> users(std::fopen("/etc/passwd", "re"), std::fclose);
    while (const passwd* user = users ? ::fgetpwent(users.get()) : nullptr) {
        if (user->pw_uid == ::getuid() && user->pw_shell != nullptr && *user->pw_shell != '\0') {
            return user->pw_shell;
        }
    }
    return "/bin/sh";
}

/// Through the policy, so that `plan` and the evidence show it. The user's own --set comes later, and wins.
void setInside(rpc::RunRequest& request, std::string_view name, const std::string& value) {
    request.set.insert(request.set.begin(), fmt::format("process.environment.{}={}", name, dumpJson(value)));
}

void chooseShell(rpc::RunRequest& request) {
    const std::string shell = usersShell();
    const std::string kind = HostPath(shell).filename();
    request.command.insert(request.command.begin(), shell);
    setInside(request, shellVariable, "1");
    setInside(request, "SHELL", shell);
    if (kind == "fish") {
        request.command.insert(request.command.begin() + 1,
                               {"--init-command", "functions --copy fish_prompt outer_prompt; function fish_prompt; "
                                                  "printf '(sandbox) '; outer_prompt; end"});
    } else if (kind == "zsh") {
        setInside(request, "PS1", "(sandbox) %~ %# ");
        // In an empty home, zsh would begin with its questions for new users.
        if (!request.home) {
            request.command.insert(request.command.begin() + 1, "--no-rcs");
        }
    } else if (kind == "bash") {
        // The system's start-up file sets PS1, and this runs after it.
        setInside(request, "PROMPT_COMMAND", "[[ $PS1 == *'(sandbox)'* ]] || PS1='(sandbox) \\w \\$ '");
    } else {
        setInside(request, "PS1", "(sandbox) $ ");
    }
}

bool wasShell(Connection& daemon, const std::string& runId) {
    try {
        const evidence::Record record = evidence::recordFromJson(call(daemon, rpc::evidenceShow, {runId}));
        return std::ranges::any_of(record.plan, [](const std::string& line) {
            return line.starts_with("environment: ") && line.find(shellVariable) != std::string::npos;
        });
    } catch (const CallFailed&) {
        return false; // it is still open, or its record was pruned
    }
}

std::optional<std::string> lastShellHere(Connection& daemon, const HostPath& here) {
    std::vector<rpc::PendingChanges> pending = call(daemon, rpc::daemonStatus).changes;
    std::ranges::stable_sort(pending, std::greater(), &rpc::PendingChanges::timestamp);
    const auto found = std::ranges::find_if(pending, [&](const rpc::PendingChanges& changes) {
        const auto holdsHere = [&](const HostPath& top) { return isWithin(here.native(), top.native()); };
        return !changes.named && std::ranges::any_of(changes.directories, holdsHere) && wasShell(daemon, changes.runId);
    });
    return found == pending.end() ? std::nullopt : std::optional(found->runId);
}

int openShell(const Arguments& arguments) {
    Connection daemon = daemonOf(arguments);
    rpc::RunRequest request = runRequestFrom(arguments);
    request.policy = request.policy.value_or("dev");
    chooseShell(request);
    if (::isatty(STDIN_FILENO) != 0 && !arguments.json()) {
        request.terminal = terminalRequest();
    }
    if (!request.continue_ && !arguments.has("fresh") && request.cwd) {
        request.continue_ = lastShellHere(daemon, *request.cwd);
        if (request.continue_ && !arguments.has("quiet")) {
            say(fmt::format("going on from the changes that the last shell here left ({}); --fresh starts without them",
                            *request.continue_));
        }
    }
    const rpc::RunResult result = runInForeground(daemon, request, arguments);
    const int reviewed = result.evidence.changes && request.terminal ? offerReview(daemon, result.runId) : 0;
    return result.exitCode != 0 ? result.exitCode : reviewed;
}

} // namespace

Command shellCommand() {
    constexpr std::array<std::string_view, 4> unwanted{"tty", "workload", "detach", "name"};
    std::vector<Option> options = runOptions();
    std::erase_if(options, [&](const Option& option) { return std::ranges::count(unwanted, option.name) != 0; });
    options.push_back({.name = "fresh", .help = "Start without the changes that the last shell left"});
    return {.name = "shell",
            .summary = "Open your shell in a sandbox on this project",
            .details =
                "Runs $SHELL under the policy \"dev\", with your toolchains and git settings. If the previous shell in "
                "this project left pending changes, this one starts from them. When you exit, you are asked whether to "
                "review, apply, keep or discard the changes. Arguments after -- are passed to the shell.",
            .options = std::move(options),
            .trailing = "[-- ARG...]",
            .handler = openShell,
            .exitsAsWorkload = true};
}

} // namespace sandboxd::client
