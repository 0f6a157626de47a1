// `agent` is sandbox.define, a detached command and attach, from a profile.

#include "client/agent/agent_request.hpp"
#include "client/agent/api_choice.hpp"
#include "client/agent/program_search.hpp"
#include "client/commands/agent_list.hpp"
#include "client/commands/agent_project.hpp"
#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/evidence_file.hpp"
#include "client/commands/follow.hpp"
#include "client/commands/plan.hpp"
#include "client/commands/run_options.hpp"
#include "client/output/question.hpp"
#include "client/review/changes_calls.hpp"
#include "client/streams/detach_key.hpp"
#include "client/streams/terminal.hpp"
#include "common/rpc/sandbox_methods.hpp"
#include "common/sys/user_paths.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

HostPath requireProject(Connection& daemon, const rpc::RunRequest& typed) {
    const rpc::PlanResult plan = barePlan(daemon, typed);
    const std::optional<HostPath> project = projectIn(plan, typed.cwd);
    if (!project) {
        throw plan.refusal
            ? Error(*plan.refusal)
            : Error(fmt::format("an agent needs a project, but policy \"{}\" does not mount this directory as one",
                                plan.policy),
                    "change to a project's directory, which cannot be your home or one above it");
    }
    const HostPath config = user_paths::configHome().lexically_normal();
    if (config != user_paths::home() / ".config" && isWithin(config.native(), project->native())) {
        throw Error("XDG_CONFIG_HOME lies in the project, so the project could choose the agent's profile and where "
                    "your key is sent",
                    "unset it");
    }
    return *project;
}

HostPath requireProgram(const AgentProfile& profile, const HostPath& project, std::vector<std::string>& notices) {
    const ProgramSearch search = findOutsideProject(profile.program, project);
    if (!search.found) {
        throw Error(search.passedOver ? fmt::format("{} is not taken, since the project could have put it there",
                                                    search.passedOver->native())
                                      : profile.program + " is not on your PATH",
                    profile.install.empty() ? "install it outside the project" : "install it with: " + profile.install);
    }
    if (search.passedOver) {
        notices.push_back(fmt::format("{} runs in place of {}, which the project could have put there",
                                      search.found->native(), search.passedOver->native()));
    }
    return *search.found;
}

bool isPortFree(std::uint16_t port) {
    const Fd socket(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a socket"));
    const int reuse = 1;
    ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof(reuse));
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

/// Only one sandbox can have a port, so only one that has yet to log in gets it.
void prepareLogin(Connection& daemon, const AgentProfile& profile, const Arguments& arguments, rpc::RunRequest& request,
                  std::vector<std::string>& notices) {
    if (!arguments.has("login") && hasLogin(daemon, profile)) {
        return;
    }
    notices.push_back(fmt::format("{} has no key here, so it needs a login. It can read a login's token, unlike a key",
                                  profile.name));
    const std::vector<rpc::SandboxInfo> sandboxes = call(daemon, rpc::sandboxList).sandboxes;
    const auto own = std::ranges::find(sandboxes, *request.name, &rpc::SandboxInfo::name);
    for (const std::uint16_t port : profile.login->ports) {
        if (isPortFree(port) || (own != sandboxes.end() && std::ranges::count(own->ports, port) != 0)) {
            request.publish.push_back(port);
        } else {
            notices.push_back(fmt::format("port {} is in use, so a browser cannot finish a login here", port));
        }
    }
}

/// The agent that an earlier call left running in the sandbox, if this call is to join it.
std::optional<std::string> runningAgent(Connection& daemon, const std::string& sandbox, const HostPath& project,
                                        const AgentProfile& profile, const Arguments& arguments) {
    const rpc::StatusResult status = call(daemon, rpc::daemonStatus);
    const auto box = std::ranges::find(status.sandboxes, sandbox, &rpc::SandboxInfo::name);
    const auto run = std::ranges::find_if(status.runs, [&](const rpc::RunInfo& info) {
        const auto isProgram = [&](const std::string& word) { return word.ends_with('/' + profile.program); };
        return info.sandbox == sandbox && info.detached && info.state != "ending" &&
               std::ranges::any_of(info.command, isProgram);
    });
    if (box == status.sandboxes.end() || box->directory != project || run == status.runs.end()) {
        return std::nullopt;
    }
    const std::vector<std::string>& typed = arguments.trailing();
    if (typed.size() > run->command.size() || !std::equal(typed.rbegin(), typed.rend(), run->command.rbegin())) {
        throw Error(fmt::format("{} is running in {} already, with other arguments", profile.name, sandbox),
                    "leave them out to attach to it, or start another with --name");
    }
    return run->runId;
}

/// Frees its ports, fills --out, and says what is pending.
void releaseSandbox(const std::string& sandbox, const Arguments& arguments) {
    try {
        Connection daemon = daemonOf(arguments);
        sayNotices(call(daemon, rpc::sandboxRelease, {sandbox}).notices, arguments);
        if (!arguments.has("quiet") &&
            std::ranges::count(fetchPending(daemon), sandbox, &rpc::PendingChanges::runId) != 0) {
            say("its changes wait for review: sandboxctl changes review " + sandbox);
        }
    } catch (const CallFailed&) {
        return; // it was removed meanwhile, which ended the agent
    }
}

int joinAgent(Connection& daemon, const std::string& runId, const std::string& sandbox, const Arguments& arguments) {
    const rpc::AttachRequest request{runId, rpc::Io::Descriptors};
    return follow(daemon, rpc::attach.name, toJson(request), arguments, [&] { releaseSandbox(sandbox, arguments); })
        .exitCode;
}

int launchAgent(Connection& daemon, rpc::RunRequest request, bool detached, const Arguments& arguments) {
    rpc::ExecRequest command;
    static_cast<rpc::CommandRequest&>(command) = request;
    command.id = *request.name;
    command.workdir.reset();
    request.command.clear();
    const rpc::SandboxResult made = call(daemon, rpc::sandboxDefine, request);
    sayNotices(made.notices, arguments);
    if (!detached) {
        return follow(daemon, rpc::exec.name, toJson(command), arguments,
                      [&] { releaseSandbox(command.id, arguments); })
            .exitCode;
    }
    command.detach = true;
    command.mergeOutput = false;
    command.terminal = terminalRequest();
    command.terminal->stoppable = true;
    if (arguments.has("detach")) {
        return startDetached(daemon, rpc::exec.name, toJson(command), arguments);
    }
    sayNotices({fmt::format("{} runs in {}. {} detaches. If the terminal rings, a host waits for your answer: "
                            "sandboxctl egress watch",
                            arguments.required("NAME"), command.id, arguments.value("detach-key").value_or("Ctrl-\\"))},
               arguments);
    const rpc::RunResult started = call(daemon, rpc::exec, command);
    if (!started.detached) {
        std::ranges::for_each(started.errors, sayError);
        releaseSandbox(command.id, arguments);
        return started.exitCode;
    }
    return joinAgent(daemon, started.runId, command.id, arguments);
}

/// Before anything starts, since attach would find out too late.
void checkAgentOptions(const AgentProfile& profile, const Arguments& arguments) {
    if (arguments.has("yolo") && profile.yolo.empty()) {
        throw UsageError(profile.name + " has no flag for --yolo", "add `yolo` to " + profile.file.native());
    }
    if (arguments.has("login") && !profile.login) {
        throw UsageError(profile.name + " has no login", "add `login` to " + profile.file.native());
    }
    if (arguments.has("login") && (arguments.has("key") || arguments.has("base-url"))) {
        throw UsageError("--login uses no key, so it cannot be combined with --key or --base-url");
    }
    if (const auto key = arguments.value("detach-key")) {
        const DetachKey valid(*key);
    }
    if (const auto path = arguments.value("evidence")) {
        const EvidenceFile writable(*path);
    }
}

int startAgent(const Arguments& arguments) {
    const AgentProfile profile = loadAgentProfile(arguments.required("NAME"));
    checkAgentOptions(profile, arguments);
    Connection daemon = daemonOf(arguments);
    rpc::RunRequest request = runRequestFrom(arguments);
    request.policy = request.policy.value_or(agentPolicy);
    AgentStart start{.project = requireProject(daemon, request),
                     .yolo = arguments.has("yolo"),
                     .inPlace = arguments.has("in-place")};
    const bool dryRun = arguments.has("plan");
    const bool attaches = canAsk() && !arguments.json() && !arguments.has("detach") && !dryRun;
    const std::string sandbox = agentSandboxName(profile, start, request);
    if (const auto runId = attaches ? runningAgent(daemon, sandbox, start.project, profile, arguments) : std::nullopt) {
        sayNotices({fmt::format("attaching to {} in {}, which keeps the options that it was started with", profile.name,
                                sandbox)},
                   arguments);
        return joinAgent(daemon, *runId, sandbox, arguments);
    }

    std::vector<std::string> notices;
    start.program = requireProgram(profile, start.project, notices);
    start.apis = chooseApis(
        profile, {arguments.value("key"), arguments.value("base-url"), arguments.has("login"), dryRun}, notices);
    request = agentRequest(profile, start, std::move(request));
    if (start.apis.empty() && profile.login) {
        prepareLogin(daemon, profile, arguments, request, notices);
    }
    sayNotices(notices, arguments);
    if (dryRun) {
        request.name = fmt::format("plan-{}", ::getpid()); // `plan` refuses a name that is taken
        return reportPlan(request, arguments);
    }
    return launchAgent(daemon, std::move(request), attaches || arguments.has("detach"), arguments);
}

} // namespace

Command agentCommand() {
    std::vector<Option> options{
        {.name = "in-place", .help = "Let the agent write directly to the project, with no review"},
        {.name = "yolo", .help = "Pass the agent's own flag for skipping permission prompts"},
        {.name = "base-url", .value = "URL", .help = "Send the API key to this URL instead of the agent's default"},
        {.name = "key", .value = "VARIABLE", .help = "Use only the API key in this environment variable"},
        {.name = "login", .help = "Use a subscription login, even if a key is set"},
        {.name = "plan", .help = "Show what would be enforced, without starting the agent"},
        detachKeyOption()};
    std::ranges::copy_if(runOptions(), std::back_inserter(options),
                         [](const Option& option) { return option.name != "workload" && option.name != "continue"; });
    std::ranges::find(options, "name", &Option::name)->help = "Name the sandbox, to run several agents side by side";
    return {.name = "agent",
            .summary = "Run a coding agent on this project, or list the agents",
            .details =
                "The agent runs under the policy \"agent\", on an overlay of the project: its writes become pending "
                "changes for you to review. It gets a home directory that is kept for this agent and project. It can "
                "use your API key but cannot read it. If you close the terminal, the agent keeps running; repeat the "
                "command to attach again. Without a terminal, the agent runs in the foreground. \"agent list\" shows "
                "which agents are installed and which keys were found. Arguments after -- are passed to the agent.",
            .options = std::move(options),
            .operands = {{.name = "NAME",
                          .help = "claude, codex, gemini, opencode, a profile of your own, or list",
                          .completes = Completes::Agent}},
            .trailing = "[-- ARG...]",
            .handler =
                [](const Arguments& arguments) {
                    return arguments.required("NAME") == "list" ? listAgents(arguments) : startAgent(arguments);
                },
            .exitsAsWorkload = true};
}

} // namespace sandboxd::client
