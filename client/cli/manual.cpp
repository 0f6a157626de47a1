#include "client/cli/manual.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

namespace sandboxd::client {
namespace {

std::string roff(std::string_view words) {
    std::string text(words);
    boost::replace_all(text, "\\", "\\e");
    boost::replace_all(text, "-", "\\-");
    boost::replace_all(text, "\"", "\\(dq");
    return text.starts_with('.') || text.starts_with('\'') ? "\\&" + text : text;
}

std::string optionEntries(const std::vector<Option>& options) {
    std::string text;
    for (const Option& option : options) {
        text += fmt::format(".TP\n{}\\fB\\-\\-{}\\fR{}\n{}.{}\n",
                            option.letter != 0 ? fmt::format("\\fB\\-{}\\fR, ", option.letter) : "", roff(option.name),
                            option.value.empty() ? "" : " \\fI" + roff(option.value) + "\\fR", roff(option.help),
                            option.repeats ? " May be repeated." : "");
    }
    return text;
}

std::string commandEntries(const Command& command, const std::string& path) {
    std::string text;
    if (command.handler != nullptr) {
        text = fmt::format(".SS \"{}\"\n{}.\n", roff(synopsis(command, path)), roff(command.summary));
        text += command.details.empty() ? "" : roff(command.details) + '\n';
        for (const Operand& operand : command.operands) {
            text += fmt::format(".TP\n\\fI{}\\fR\n{}.\n", roff(operand.name), roff(operand.help));
        }
        text += optionEntries(command.options);
    }
    for (const Command& subcommand : command.subcommands) {
        text += subcommand.hidden ? "" : commandEntries(subcommand, fmt::format("{} {}", path, subcommand.name));
    }
    return text;
}

} // namespace

std::string manualSections(const Command& root) {
    return ".SH OPTIONS\n" + optionEntries({{.name = "help", .letter = 'h', .help = "Show a command's help"}}) +
           optionEntries(root.options) + optionEntries(globalOptions()) + ".SH COMMANDS\n" +
           commandEntries(root, std::string(root.name));
}

} // namespace sandboxd::client
