#include "client/commands/follow.hpp"

#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/evidence_file.hpp"
#include "client/output/json_with_files.hpp"
#include "client/streams/attachment.hpp"
#include "client/streams/question_terminal.hpp"
#include "client/streams/signals.hpp"
#include "common/sys/file.hpp"

#include <algorithm>
#include <csignal>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

constexpr int exitOutputCut = 123;
constexpr std::size_t maxCapturedBytes = 64 << 20;

struct FinishedRun {
    /// As the daemon sent it, so that the evidence still matches its signature.
    Json json;
    rpc::RunResult result;
    bool interrupted = false;
};

FinishedRun runToEnd(Connection& daemon, std::string_view method, const Json& params, const Arguments& arguments,
                     Destinations destinations) {
    if (params.contains("command") && params["command"].empty() && !arguments.has("workload")) {
        throw UsageError("no command was given", "put one after --, as in: -- ls -l");
    }
    if (arguments.has("detach") && arguments.has("evidence")) {
        throw UsageError("a detached command has no record to write until it ends",
                         "give --evidence to attach instead");
    }
    std::optional<DetachKey> detachKey;
    if (method == rpc::attach.name) {
        detachKey.emplace(arguments.value("detach-key").value_or("ctrl-\\"));
    }
    std::optional<EvidenceFile> evidenceFile;
    if (const auto path = arguments.value("evidence")) {
        evidenceFile.emplace(*path);
    }
    std::signal(SIGPIPE, SIG_IGN);

    Json asked = params;
    if (personIsThere() && !arguments.has("detach")) {
        asked["attended"] = true;
    }
    daemon.request(method, asked);
    Message first = daemon.receive();
    Ending ending;
    if (first.method == rpc::runStarted.name) {
        const auto started = fromJson<rpc::RunStarted>(first.body);
        sayNotices(started.notices, arguments);
        ending = attach(daemon, started.runId,
                        {destinations, started.terminal || arguments.has("tty"), detachKey,
                         fromJson<std::vector<rpc::PipeRequest>>(params.value("pipes", Json::array()))});
        if (ending.detached) {
            sayNotices({fmt::format("detached; the command is still running. Return with: sandboxctl attach {}",
                                    started.runId)},
                       arguments);
            return {.json = {{"runId", started.runId}, {"detached", true}}};
        }
    } else {
        ending.result = std::move(first.body);
    }

    FinishedRun run{.json = std::move(ending.result)};
    run.result = fromJson<rpc::RunResult>(run.json);
    run.interrupted = ending.forwardedInterrupt && run.result.evidence.result.signal == SIGINT;
    const auto fail = [&result = run.result](std::string problem, int exitCode) {
        result.errors.push_back(std::move(problem));
        result.exitCode = result.exitCode == 0 ? exitCode : result.exitCode;
    };
    if (!ending.lostOutput.empty()) {
        fail(ending.lostOutput, exitOutputCut);
    }
    try {
        if (evidenceFile) {
            evidenceFile->write(run.json["evidence"].dump(2, ' ', true) + '\n');
        }
    } catch (const Error& failure) {
        fail(fmt::format("{}; see it with: sandboxctl evidence show {}", failure.what(), run.result.runId),
             exitRefused);
    }
    std::ranges::for_each(run.result.errors, sayError);
    sayNotices(run.result.notices, arguments);
    return run;
}

/// The streams are gathered here and not by the daemon, so that stdin and signals work as without --json.
FinishedRun runCapturing(Connection& daemon, std::string_view method, const Json& params, const Arguments& arguments) {
    const Fd out = memoryFile({});
    const Fd err = memoryFile({});
    FinishedRun run = runToEnd(daemon, method, params, arguments, {out.get(), err.get(), maxCapturedBytes});
    run.json["exitCode"] = run.result.exitCode;
    run.json["errors"] = toJson(run.result.errors);
    printJsonWithFiles(run.json, {{"stdout", out.get()}, {"stderr", err.get()}});
    return run;
}

/// A shell stops a loop or a script only if its child died of the interrupt.
void passOnInterrupt(const FinishedRun& run) {
    if (run.interrupted) {
        takeDefaultAction(SIGINT);
    }
}

} // namespace

void sayNotices(const std::vector<std::string>& notices, const Arguments& arguments) {
    if (!arguments.has("quiet")) {
        std::ranges::for_each(notices, say);
    }
}

int startDetached(Connection& daemon, std::string_view method, const Json& params, const Arguments& arguments) {
    const FinishedRun run = runToEnd(daemon, method, params, arguments, {});
    if (arguments.json()) {
        printJson(run.json);
    } else if (run.result.detached) {
        printLine(run.result.runId);
        sayNotices({"see it with: sandboxctl attach " + run.result.evidence.sandbox.value_or(run.result.runId)},
                   arguments);
    }
    return run.result.exitCode;
}

rpc::RunResult follow(Connection& daemon, std::string_view method, const Json& params, const Arguments& arguments,
                      const std::function<void()>& afterEnd) {
    const FinishedRun run = arguments.json() ? runCapturing(daemon, method, params, arguments)
                                             : runToEnd(daemon, method, params, arguments, {});
    if (afterEnd && !run.json.contains("detached")) {
        afterEnd();
    }
    passOnInterrupt(run);
    return run.result;
}

rpc::RunResult runInForeground(Connection& daemon, const rpc::RunRequest& request, const Arguments& arguments) {
    return follow(daemon, rpc::run.name, toJson(request), arguments);
}

rpc::RunResult runAside(Connection& daemon, const rpc::RunRequest& request, const Arguments& arguments) {
    const FinishedRun run = runToEnd(daemon, rpc::run.name, toJson(request), arguments, {.out = STDERR_FILENO});
    passOnInterrupt(run);
    return run.result;
}

} // namespace sandboxd::client
