#include "client/cli/parser.hpp"

#include "common/sys/installation.hpp"
#include "common/text/text.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd::client {
namespace {

using Words = std::vector<std::string>;

class HelpLayout : public CLI::Formatter {
public:
    explicit HelpLayout(std::string usage) : usage_(std::move(usage)) {
        column_width(30);
        label("Positionals", "Arguments");
    }
    std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
        return "\nUsage: " + usage_ + "\n";
    }
    std::string make_option_opts(const CLI::Option* option) const override {
        return option->get_option_text().empty() ? "" : " " + option->get_option_text();
    }

private:
    std::string usage_;
};

std::string wrapped(std::string_view text) {
    constexpr std::size_t width = 100;
    std::string lines(text);
    for (std::size_t start = 0; lines.size() - start > width;) {
        const std::size_t space = lines.rfind(' ', start + width);
        if (space == std::string::npos || space < start) {
            break;
        }
        lines[space] = '\n';
        start = space + 1;
    }
    return lines;
}

[[noreturn]] void throwUnknown(std::string_view kind, const std::string& word, const Words& known) {
    const auto meant = nearestWord(word, known);
    throw UsageError(fmt::format("unknown {} \"{}\"", kind, word),
                     meant ? fmt::format("did you mean {}?", *meant) : "");
}

/// CLI11 takes "[a,b]" for a list of two words, and "[]" for none. A NUL, which no argument can hold, hides the
/// bracket.
std::string shielded(const std::string& word) {
    return word.ends_with(']') ? word + '\0' : word;
}

std::string asTyped(std::string word) {
    std::erase(word, '\0');
    return word;
}

/// Parses the words that belong to one command of the path.
class Level {
public:
    explicit Level(Invocation& invocation) : invocation_(invocation), command_(*invocation.command) {
        app_.set_help_flag("-h,--help", "Show this help");
        app_.prefix_command();
        for (const Option* option : optionsOf(command_)) {
            declare(*option);
        }
        for (const Operand& operand : command_.operands) {
            auto* added = app_.add_option(std::string(operand.name))->description(std::string(operand.help));
            added->required(!operand.optional)
                ->expected(1, operand.repeats ? -1 : 1)
                ->allow_extra_args(operand.repeats);
            declared_.emplace_back(operand.name, added);
        }
    }

    /// Returns what is left from the first word that is neither an option nor an operand.
    Words parse(Words words) {
        std::ranges::reverse(words);
        std::ranges::transform(words, words.begin(), shielded);
        try {
            app_.parse(words);
        } catch (const CLI::CallForHelp&) {
            invocation_.answer = help();
            return {};
        } catch (const CLI::ParseError& failure) {
            refuseUnknownOption();
            throw UsageError(failure.what());
        }
        refuseUnknownOption();
        for (const auto& [name, option] : declared_) {
            for (const auto& value : option->results()) {
                invocation_.arguments.add(name, asTyped(value));
            }
        }
        Words rest = remaining();
        if (command_.trailing.empty()) {
            std::erase(rest, "--");
        }
        return rest;
    }

    std::string help() {
        app_.description(std::string(command_.summary));
        app_.footer(wrapped(command_.details));
        app_.formatter(std::make_shared<HelpLayout>(synopsis(command_, invocation_.path)));
        for (const Command& subcommand : command_.subcommands) {
            if (!subcommand.hidden) {
                app_.add_subcommand(std::string(subcommand.name), std::string(subcommand.summary))->group("Commands");
            }
        }
        const std::string text = app_.help();
        return text.substr(0, text.find_last_not_of('\n') + 1) + '\n';
    }

private:
    void declare(const Option& option) {
        const std::string& longName = optionNames_.emplace_back(fmt::format("--{}", option.name));
        const std::string names = option.letter != 0 ? fmt::format("-{},{}", option.letter, longName) : longName;
        auto* added = option.value.empty() ? app_.add_flag(names)->disable_flag_override()
                                           : app_.add_option(names)->option_text(std::string(option.value));
        added->description(std::string(option.help));
        if (option.repeats) {
            added->take_all()->allow_extra_args(option.takesSeveral);
        }
        if (!option.choices.empty()) {
            added->check([&option](const std::string& value) {
                return std::ranges::count(option.choices, value) != 0
                           ? std::string()
                           : fmt::format("\"{}\" is not one of {}", asTyped(value), fmt::join(option.choices, ", "));
            });
        }
        declared_.emplace_back(option.name, added);
    }

    [[nodiscard]] Words remaining() const {
        Words rest = app_.remaining();
        std::ranges::transform(rest, rest.begin(), asTyped);
        return rest;
    }

    void refuseUnknownOption() const {
        const Words rest = remaining();
        if (!rest.empty() && rest.front().starts_with('-') && rest.front() != "--") {
            const std::string name = rest.front().substr(0, rest.front().find('='));
            throwUnknown("option", name, name.starts_with("--") ? optionNames_ : Words());
        }
    }

    Invocation& invocation_;
    const Command& command_;
    CLI::App app_;
    Words optionNames_;
    std::vector<std::pair<std::string_view, const CLI::Option*>> declared_;
};

void enterSubcommand(Invocation& invocation, const Words& words) {
    Words names;
    for (const Command& subcommand : invocation.command->subcommands) {
        if (!subcommand.hidden) {
            names.emplace_back(subcommand.name);
        }
    }
    if (words.empty()) {
        throw UsageError(fmt::format("name a command: {}", fmt::join(names, ", ")));
    }
    const Command* chosen = findSubcommand(*invocation.command, words.front());
    if (chosen == nullptr) {
        throwUnknown("command", words.front(), names);
    }
    invocation.command = chosen;
    invocation.path += ' ' + words.front();
}

void parseInto(Invocation& invocation, Words words) {
    // Only the last level may see "--" and what follows it, and not even that one if they are a workload's words.
    const auto dashes = std::ranges::find(words, "--");
    const Words tail(dashes, words.end());
    words.erase(dashes, words.end());

    while (!invocation.command->subcommands.empty()) {
        words = Level(invocation).parse(std::move(words));
        if (invocation.arguments.has("version")) {
            invocation.answer = fmt::format("{} {}\n", invocation.path, installation::version());
        }
        if (invocation.answer) {
            return;
        }
        if (!words.empty() && words.front() == "help") {
            words.emplace_back("--help");
        } else {
            enterSubcommand(invocation, words);
        }
        words.erase(words.begin());
    }

    if (invocation.command->trailing.empty()) {
        words.insert(words.end(), tail.begin(), tail.end());
        if (const Words rest = Level(invocation).parse(std::move(words)); !rest.empty()) {
            throw UsageError(fmt::format("unexpected argument \"{}\"", rest.front()));
        }
        return;
    }
    // Without "--", the command starts at the first word that is not ours, and a later "--" is its own.
    words = Level(invocation).parse(std::move(words));
    words.insert(words.end(), tail.begin() + (words.empty() && !tail.empty() ? 1 : 0), tail.end());
    invocation.arguments.setTrailing(std::move(words));
}

} // namespace

Invocation parseCommandLine(const Command& root, std::vector<std::string> words) {
    Invocation invocation{.command = &root, .path = std::string(root.name)};
    try {
        parseInto(invocation, std::move(words));
    } catch (const UsageError& failure) {
        invocation.usageError = failure.what();
    }
    return invocation;
}

} // namespace sandboxd::client
