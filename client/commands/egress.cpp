#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/egress_log.hpp"
#include "client/output/question.hpp"
#include "client/output/table.hpp"
#include "client/streams/egress_prompt.hpp"
#include "client/streams/signals.hpp"
#include "common/rpc/egress_methods.hpp"

#include <array>
#include <csignal>
#include <filesystem>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>
#include <utility>

namespace sandboxd::client {
namespace {

int listQuestions(const Arguments& arguments) {
    report(arguments, rpc::egressPending, {arguments.value("ID")}, [](const rpc::QuestionList& list) {
        Table table({"ID", "HOST", "CONNECTIONS", "REFUSED IN", "POLICY"});
        for (const rpc::Question& question : list.questions) {
            table.add({askerOf(question), targetsOf(question), std::to_string(question.connections),
                       fmt::format("{} s", question.secondsLeft), question.policy});
        }
        print(table.empty() ? "No question waits.\n"
                            : table.text() + "Answer with: sandboxctl egress allow|deny ID HOST[:PORT]\n");
    });
    return 0;
}

std::string connectionsThat(std::uint64_t count, std::string_view fate) {
    return count == 0 ? "" : fmt::format(" {} {} {}.", count, count == 1 ? "connection was" : "connections were", fate);
}

int allowHost(const Arguments& arguments) {
    const rpc::AllowRequest request{{arguments.required("ID"), arguments.required("HOST[:PORT]")},
                                    arguments.has("save")};
    report(arguments, rpc::egressAllow, request, [&](const rpc::AnswerResult& result) {
        printLine(fmt::format("Allowed {} until {} stops.{}", result.host, request.id,
                              connectionsThat(result.connections, "waiting")));
        if (result.saved) {
            printLine(
                fmt::format("Saved for the policy {} in {}.", result.saved->policy, result.saved->project.native()));
        }
    });
    return 0;
}

int denyHost(const Arguments& arguments) {
    const rpc::DenyRequest request{arguments.required("ID"), arguments.required("HOST[:PORT]")};
    report(arguments, rpc::egressDeny, request, [&](const rpc::AnswerResult& result) {
        printLine(fmt::format("Denied {} until {} stops.{}", result.host, request.id,
                              connectionsThat(result.connections, "closed")));
    });
    return 0;
}

void printQuestions(Connection& daemon, const rpc::QuestionFilter& filter, bool json) {
    NewQuestions seen;
    call(daemon, rpc::egressWatch, filter, [&](const Message& message) {
        for (const rpc::Question& question : seen.among(fromJson<rpc::QuestionList>(message.body).questions)) {
            if (json) {
                printJson(toJson(question), -1);
            } else {
                printLine(fmt::format("{} {}", askerOf(question), targetsOf(question)));
            }
        }
    });
}

void promptForAnswers(Connection& daemon, const rpc::QuestionFilter& filter) {
    daemon.request(rpc::egressWatch.name, toJson(filter));
    const SignalQueue signals;
    EgressPrompt prompt(daemon, nullptr);
    for (bool first = true;; prompt.step()) {
        std::array<pollfd, 3> watched{{{.fd = daemon.fd(), .events = POLLIN},
                                       {.fd = signals.fd(), .events = POLLIN},
                                       {.fd = prompt.fd(), .events = POLLIN}}};
        checked(
            TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), daemon.hasMessage() ? 0 : prompt.timeoutMs())),
            "wait for a question");
        if (const int signal = watched[1].revents != 0 ? signals.take() : 0; signal != 0 && signal != SIGWINCH) {
            prompt.withdraw();
            takeDefaultAction(signal);
        }
        if (watched[0].revents != 0 || daemon.hasMessage()) {
            const Message message = daemon.receive();
            if (message.method.empty()) {
                return;
            }
            if (std::exchange(first, false)) {
                say("waiting for questions; Ctrl-C ends this");
            }
            prompt.update(fromJson<rpc::QuestionList>(message.body).questions);
        }
    }
}

int watchQuestions(const Arguments& arguments) {
    Connection daemon = daemonOf(arguments);
    const rpc::QuestionFilter filter{arguments.value("ID")};
    if (!arguments.json() && canAsk()) {
        promptForAnswers(daemon, filter);
    } else {
        printQuestions(daemon, filter, arguments.json());
    }
    return 0;
}

int listSavedHosts(const Arguments& arguments) {
    report(arguments, rpc::egressSaved, {}, [](const rpc::SavedHostList& list) {
        Table table({"HOST", "POLICY", "PROJECT"});
        for (const rpc::SavedHost& saved : list.hosts) {
            table.add({saved.host, saved.policy, saved.project.native()});
        }
        print(table.empty() ? "No host is saved.\n" : table.text());
    });
    return 0;
}

int forgetHost(const Arguments& arguments) {
    rpc::ForgetRequest request{arguments.required("HOST[:PORT]")};
    if (!arguments.has("all")) {
        request.cwd = std::filesystem::current_path();
    }
    report(arguments, rpc::egressForget, request, [](const rpc::SavedHostList& list) {
        for (const rpc::SavedHost& saved : list.hosts) {
            printLine(
                fmt::format("Forgot {} for the policy {} in {}.", saved.host, saved.policy, saved.project.native()));
        }
    });
    return 0;
}

} // namespace

Command egressCommand() {
    const Operand id{.name = "ID", .help = "A named sandbox, a service or a run", .completes = Completes::LiveSandbox};
    const Operand anyId{
        .name = "ID", .help = "Only this sandbox, service or run", .optional = true, .completes = id.completes};
    const Operand host{.name = "HOST[:PORT]",
                       .help = "The remote host; without a port, all of its ports",
                       .completes = Completes::AskedHost};
    const Command pending{.name = "pending",
                          .summary = "List the connections that are waiting for your answer",
                          .details = "Under a policy with \"network.unlisted: ask\", a connection to an unlisted host "
                                     "waits until you allow or deny it.",
                          .operands = {anyId},
                          .handler = listQuestions};
    const Command allow{
        .name = "allow",
        .summary = "Let a running sandbox connect to a host",
        .details =
            "Answers a pending question, or allows the host in advance. The permission lasts until the sandbox stops. "
            "HOST must be a name, not an IP address. The policy's check for private addresses still applies.",
        .options = {{.name = "save", .help = "Also allow the host in later runs with this policy and project"}},
        .operands = {id, host},
        .handler = allowHost};
    const Command deny{.name = "deny",
                       .summary = "Block a running sandbox from connecting to a host",
                       .details = "Refuses a pending question, and closes open connections to the host. The block "
                                  "lasts until the sandbox stops, even if the policy lists the host.",
                       .operands = {id, host},
                       .handler = denyHost};
    const Command watch{.name = "watch",
                        .summary = "Allow or deny hosts as sandboxes ask for them",
                        .details = "On a terminal, press one key to answer each question. Without a terminal, or with "
                                   "--json, each question is printed as a line. While watch runs, policies with "
                                   "\"network.askUnattended: false\" ask instead of refusing.",
                        .operands = {anyId},
                        .handler = watchQuestions};
    const Command saved{.name = "saved", .summary = "List the hosts that --save remembered", .handler = listSavedHosts};
    const Command forget{
        .name = "forget",
        .summary = "Remove a saved host from this project",
        .details = "Sandboxes that are already running can still reach the host; use \"egress deny\" to block them.",
        .options = {{.name = "all", .help = "Remove the host from every project"}},
        .operands = {{.name = host.name, .help = host.help, .completes = Completes::SavedHost}},
        .handler = forgetHost};
    return {.name = "egress",
            .summary = "See, allow and deny a sandbox's connections",
            .subcommands = {pending, allow, deny, watch, saved, forget, egressLogCommand()}};
}

} // namespace sandboxd::client
