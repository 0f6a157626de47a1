#include "client/commands/agent_list.hpp"

#include "client/agent/api_choice.hpp"
#include "client/agent/program_search.hpp"
#include "client/commands/agent_project.hpp"
#include "client/commands/calls.hpp"
#include "client/commands/run_options.hpp"
#include "client/output/table.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd::client {
namespace {

struct AgentListing {
    std::string name;
    std::optional<std::string> description;
    std::optional<HostPath> profile;
    std::optional<HostPath> program;
    std::optional<std::string> install;
    std::vector<std::string> keys;
    bool loggedIn = false;
    std::optional<std::string> error;
};
BOOST_DESCRIBE_STRUCT(AgentListing, (), (name, description, profile, program, install, keys, loggedIn, error))

AgentListing listingOf(Connection& daemon, const std::string& name, const std::optional<HostPath>& project) {
    try {
        const AgentProfile profile = loadAgentProfile(name);
        AgentListing listing{name, profile.description, profile.file,
                             findOutsideProject(profile.program, project).found, profile.install};
        for (const AgentApi& api : apisWithKeys(profile)) {
            listing.keys.push_back(api.credential.secret);
        }
        listing.loggedIn = hasLogin(daemon, profile);
        return listing;
    } catch (const Error& error) {
        return {.name = name, .error = error.what()};
    }
}

} // namespace

int listAgents(const Arguments& arguments) {
    if (!arguments.trailing().empty()) {
        throw UsageError("list takes no arguments");
    }
    Connection daemon = daemonOf(arguments);
    const rpc::RunRequest typed = runRequestFrom(arguments);
    const std::optional<HostPath> project = projectIn(barePlan(daemon, typed), typed.cwd);
    std::vector<AgentListing> agents;
    Table table({"AGENT", "PROGRAM", "KEY", "LOGIN"});
    for (const std::string& name : agentNames()) {
        const AgentListing& agent = agents.emplace_back(listingOf(daemon, name, project));
        if (agent.error) {
            sayError(*agent.error);
            continue;
        }
        table.add({name, agent.program ? Cell(agent.program->native()) : Cell("not installed", Tone::Faint),
                   agent.keys.empty() ? Cell("none", Tone::Faint) : Cell(fmt::to_string(fmt::join(agent.keys, ", "))),
                   agent.loggedIn ? Cell("kept") : Cell("none", Tone::Faint)});
    }
    if (arguments.json()) {
        printJson({{"agents", toJson(agents)}});
    } else {
        table.print();
    }
    return std::ranges::any_of(agents, [](const AgentListing& agent) { return agent.error.has_value(); }) ? 1 : 0;
}

} // namespace sandboxd::client
