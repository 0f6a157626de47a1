#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/output/table.hpp"
#include "common/rpc/home_methods.hpp"
#include "common/text/text.hpp"

#include <fmt/format.h>

namespace sandboxd::client {
namespace {

int listHomes(const Arguments& arguments) {
    report(arguments, rpc::homeList, {}, [](const rpc::HomeList& list) {
        Table table({"HOME", "SIZE", "STATE", "FILES"});
        for (const rpc::HomeInfo& home : list.homes) {
            table.add({home.name, humanBytes(home.bytes), home.inUse ? "in use" : "idle", home.path.native()});
        }
        print(table.empty() ? "No home is kept. Start one with: sandboxctl run --home NAME\n" : table.text());
    });
    return 0;
}

int removeHomes(const Arguments& arguments) {
    report(arguments, rpc::homeRemove, {arguments.values("NAME")}, [](const rpc::HomeRemoval& removed) {
        for (const std::string& name : removed.names) {
            printLine(fmt::format("Removed the home {}.", name));
        }
    });
    return 0;
}

} // namespace

Command homeCommand() {
    const Command list{.name = "list", .summary = "List the kept homes and their sizes", .handler = listHomes};
    const Command remove{
        .name = "rm",
        .summary = "Remove kept homes, with their caches and logins",
        .details = "Stops with an error at the first home that does not exist or that a running sandbox uses.",
        .operands = {{.name = "NAME", .help = "A kept home", .repeats = true, .completes = Completes::Home}},
        .handler = removeHomes};
    return {.name = "home", .summary = "List or remove the homes that --home keeps", .subcommands = {list, remove}};
}

} // namespace sandboxd::client
