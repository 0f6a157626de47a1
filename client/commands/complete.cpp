#include "client/agent/profile.hpp"
#include "client/cli/completion.hpp"
#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/connection/autostart.hpp"
#include "common/policy/catalog.hpp"
#include "common/rpc/egress_methods.hpp"
#include "common/rpc/home_methods.hpp"
#include "common/sys/user_paths.hpp"
#include "common/text/text.hpp"

#include <fmt/format.h>
#include <set>

// What the scripts in client/completion ask. The answer's first line says what the shell should add by itself:
// "nothing", "files", "directories", or "command N" when a workload's command starts at word N, from 0.
// Each further line is "WORD", or "WORD\tHELP".
namespace sandboxd::client {
namespace {

using Ids = std::set<std::string>;

void addDaemonIds(Ids& ids, const Completion& completion) {
    Fd socket = connectIfRunning(namedSocket(completion.socket));
    if (!socket) {
        return;
    }
    Connection daemon(std::move(socket));
    const Completes values = completion.values;
    if (values == Completes::Policy) {
        for (const auto& policy : call(daemon, rpc::policyList).policies) {
            ids.insert(policy.id);
        }
    } else if (values == Completes::Home) {
        for (const auto& home : call(daemon, rpc::homeList).homes) {
            ids.insert(home.name);
        }
    } else if (values == Completes::Service || values == Completes::ServiceOrDirectory) {
        for (const auto& service : call(daemon, rpc::serviceList).services) {
            ids.insert(service.id);
        }
    } else if (values == Completes::AskedHost) {
        for (const auto& question : call(daemon, rpc::egressPending).questions) {
            ids.insert(question.host);
        }
    } else if (values == Completes::SavedHost) {
        for (const auto& saved : call(daemon, rpc::egressSaved).hosts) {
            ids.insert(parseHostRule(saved.host).host);
        }
    } else {
        const rpc::StatusResult status = call(daemon, rpc::daemonStatus);
        for (const auto& sandbox : status.sandboxes) {
            ids.insert(sandbox.name);
        }
        for (const auto& run : status.runs) {
            if (values != Completes::NamedSandbox) {
                ids.insert(run.runId);
            }
        }
        if (values == Completes::PastRun) {
            for (const auto& changes : status.changes) {
                ids.insert(changes.runId);
            }
        }
        for (const auto& service : status.services) {
            if (values == Completes::LiveSandbox && service.runId) {
                ids.insert(service.id);
            }
        }
    }
}

Ids idsOnDisk(Completes values) {
    Ids ids;
    if (values == Completes::Policy) {
        const auto found = PolicyCatalog().ids();
        ids.insert(found.begin(), found.end());
    } else if (values == Completes::Service || values == Completes::ServiceOrDirectory) {
        std::error_code absent;
        for (const auto& entry : std::filesystem::directory_iterator(user_paths::services(), absent)) {
            ids.insert(entry.path().filename());
        }
    } else if (values == Completes::NamedSandbox || values == Completes::LiveSandbox) {
        // A sandbox outlasts its daemon, which a prompt does not start.
        std::error_code absent;
        for (const auto& entry :
             std::filesystem::directory_iterator(user_paths::defaultStateDirectory() / "sandboxes", absent)) {
            if (entry.path().extension() == ".json") {
                ids.insert(entry.path().stem());
            }
        }
    } else if (values == Completes::Agent) {
        const auto found = agentNames();
        ids.insert(found.begin(), found.end());
        ids.insert("list");
    } else if (values == Completes::PastRun) {
        ids.insert("last");
    }
    return ids;
}

Ids idsFor(const Completion& completion) {
    const Completes values = completion.values;
    if (values == Completes::Nothing || values == Completes::File || values == Completes::Directory) {
        return {};
    }
    Ids ids = idsOnDisk(values);
    try {
        if (values != Completes::Agent) {
            addDaemonIds(ids, completion);
        }
    } catch (const Error&) {
        return ids; // a prompt is no place for the daemon's troubles
    }
    return ids;
}

int answerShell(const Arguments& arguments) {
    const auto& words = arguments.trailing();
    Completion completion = completionAt(commandTable(), words);
    if (completion.commandStart) {
        print(fmt::format("command {}\n", *completion.commandStart));
        return 0;
    }
    for (const auto& id : idsFor(completion)) {
        // A shell may insert a word as it is.
        if (shellWords(std::span(&id, 1)) == id) {
            completion.candidates.push_back({.word = id});
        }
    }
    std::string lines;
    for (const auto& [word, help] : completion.candidates) {
        if (words.empty() || word.starts_with(words.back())) {
            lines += fmt::format("{}{}{}\n", word, help.empty() ? "" : "\t", help);
        }
    }
    const Completes values = completion.values;
    if (values == Completes::File || (values == Completes::Policy && lines.empty())) {
        print("files\n");
    } else {
        print(values == Completes::Directory || values == Completes::ServiceOrDirectory ? "directories\n"
                                                                                        : "nothing\n");
    }
    print(lines);
    return 0;
}

} // namespace

Command completeCommand() {
    return {.name = "__complete", .trailing = "-- WORD...", .handler = answerShell, .hidden = true};
}

} // namespace sandboxd::client
