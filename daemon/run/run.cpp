#include "daemon/run/run.hpp"

#include "common/sys/error.hpp"

namespace sandboxd {
namespace {

Task<> placeInNewSandbox(const DaemonContext& context, Command& command, JobSource source, bool repeats) {
    PlannedJob planned = co_await planJob(context, std::move(source));
    const auto sandbox =
        std::make_shared<Sandbox>(context, std::move(planned), command.recorder(), SandboxOptions{.repeats = repeats});
    command.place(sandbox, sandbox->planned());
    co_await sandbox->start();
}

Task<> runSteps(const DaemonContext& context, Command& command, JobSource source, bool repeats) {
    co_await command.prepare(placeInNewSandbox(context, command, std::move(source), repeats));
    co_await command.execute();
    const std::shared_ptr<Sandbox> sandbox = command.sandbox();
    std::vector<std::string> failures;
    if (sandbox) {
        failures = co_await sandbox->stop();
    }
    co_await command.conclude(std::move(failures));
    // The caller's answer goes out first.
    co_await yieldToLoop();
    if (sandbox) {
        sandbox->retire();
    }
}

Task<> placeInSandbox(Command& command, CommandRequest request, ExecOptions options) {
    const std::shared_ptr<Sandbox> sandbox = co_await options.sandbox(*command.recorder());
    command.recorder()->enter(sandbox->recorder());
    const auto planned = std::make_shared<PlannedJob>(planCommand(*sandbox->planned(), std::move(request)));
    if (!options.fileOperation.empty()) {
        planFileOperation(planned->plan, std::move(options.fileOperation));
    }
    command.recorder()->adoptPlan(planned->job, planned->plan, *planned->abilities);
    co_await sandbox->catchUpWithHost();
    command.place(sandbox, planned);
    // In a run or a service, what the sandbox as a whole does is most likely its own command's doing.
    if (options.name) {
        sandbox->observe(command.recorder());
    }
}

Task<> execSteps(Command& command, CommandRequest request, ExecOptions options) {
    co_await command.prepare(placeInSandbox(command, std::move(request), std::move(options)));
    co_await command.execute();
    co_await command.killIfRunning();
    std::vector<std::string> failures;
    if (const std::shared_ptr<Sandbox> sandbox = command.sandbox()) {
        // A named sandbox may run for days, and the user's git must not wait that long to be safe.
        if (command.record().sandbox) {
            failures = co_await sandbox->auditFor(*command.recorder());
        }
        sandbox->stopObserving(command.recorder());
    }
    co_await command.conclude(std::move(failures));
}

Task<std::shared_ptr<Sandbox>> atHand(std::shared_ptr<Sandbox> sandbox) {
    co_return sandbox;
}

} // namespace

std::shared_ptr<Command> beginRun(const DaemonContext& context, CommandRegistry& commands, JobSource source,
                                  RunOptions options) {
    const auto recorder = std::make_shared<Recorder>(context, options.ledgered);
    recorder->record().policy.id = std::move(options.askedPolicy);
    recorder->record().service = std::move(options.service);
    recorder->record().receipt = std::move(options.receipt);
    auto command = std::make_shared<Command>(context, recorder, std::move(options.log));
    commands.begin(command, runSteps(context, *command, std::move(source), options.repeats));
    return command;
}

std::shared_ptr<Command> beginExec(const DaemonContext& context, CommandRegistry& commands, CommandRequest request,
                                   ExecOptions options) {
    const auto recorder = std::make_shared<Recorder>(context);
    recorder->record().policy.id = options.policy;
    recorder->record().sandbox = options.name;
    recorder->record().parentRunId = options.parentRunId;
    auto command = std::make_shared<Command>(context, recorder);
    commands.begin(command, execSteps(*command, std::move(request), std::move(options)));
    return command;
}

ExecOptions execInto(std::shared_ptr<Sandbox> sandbox) {
    const evidence::Record& record = sandbox->recorder().record();
    return {.sandbox = [sandbox](Recorder&) { return atHand(sandbox); },
            .policy = record.policy.id,
            .parentRunId = record.runId};
}

} // namespace sandboxd
