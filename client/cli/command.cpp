#include "client/cli/command.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::client {

const std::vector<Option>& globalOptions() {
    static const std::vector<Option> options{
        {.name = "json", .help = "Print the result as JSON"},
        {.name = "socket",
         .value = "PATH",
         .help = "Connect to the daemon at this socket; never start a daemon",
         .completes = Completes::File},
    };
    return options;
}

std::vector<const Option*> optionsOf(const Command& command) {
    std::vector<const Option*> all;
    for (const auto* options : {&command.options, &globalOptions()}) {
        for (const Option& option : *options) {
            all.push_back(&option);
        }
    }
    return all;
}

const Command* findSubcommand(const Command& group, std::string_view name) {
    const auto found = std::ranges::find(group.subcommands, name, &Command::name);
    return found == group.subcommands.end() ? nullptr : &*found;
}

std::string synopsis(const Command& command, std::string_view path) {
    std::string line(path);
    line += command.subcommands.empty() ? " [OPTION...]" : " COMMAND ...";
    for (const Operand& operand : command.operands) {
        const std::string word = fmt::format("{}{}", operand.name, operand.repeats ? "..." : "");
        line += operand.optional ? " [" + word + "]" : " " + word;
    }
    return command.trailing.empty() ? line : fmt::format("{} {}", line, command.trailing);
}

} // namespace sandboxd::client
