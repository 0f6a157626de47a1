#include "client/cli/completion.hpp"

#include <fmt/format.h>
#include <utility>

namespace sandboxd::client {
namespace {

/// The option whose value must be the word after `word`, which may be a cluster such as "-tp".
const Option* optionAwaitingValue(const Command& command, std::string_view word) {
    for (const Option* option : optionsOf(command)) {
        const bool named =
            word.starts_with("--") ? word.substr(2) == option->name : word.find(option->letter) == word.size() - 1;
        if (named && !option->value.empty()) {
            return option;
        }
    }
    return nullptr;
}

const Operand* operandAt(const Command& command, std::size_t position) {
    if (position < command.operands.size()) {
        return &command.operands[position];
    }
    return !command.operands.empty() && command.operands.back().repeats ? &command.operands.back() : nullptr;
}

} // namespace

Completion completionAt(const Command& root, std::span<const std::string> words) {
    Completion completion;
    const Command* command = &root;
    const Option* awaiting = nullptr;
    std::size_t operands = 0;
    for (std::size_t index = 0; index + 1 < words.size(); ++index) {
        const std::string& word = words[index];
        if (awaiting != nullptr) {
            if (std::exchange(awaiting, nullptr)->name == "socket") {
                completion.socket = word;
            }
        } else if (word == "--" && !command->trailing.empty()) {
            return {.commandStart = index + 1};
        } else if (word.starts_with('-')) {
            awaiting = optionAwaitingValue(*command, word);
        } else if (const Command* subcommand = findSubcommand(*command, word)) {
            command = subcommand;
        } else if (operandAt(*command, operands++) == nullptr) {
            return {.commandStart = command->trailing.empty() ? std::nullopt : std::optional(index)};
        }
    }

    const Operand* operand = operandAt(*command, operands);
    if (awaiting != nullptr) {
        completion.values = awaiting->completes;
        for (const auto& choice : awaiting->choices) {
            completion.candidates.push_back({.word = choice});
        }
    } else if (!words.empty() && words.back().starts_with('-')) {
        for (const Option* option : optionsOf(*command)) {
            completion.candidates.push_back({fmt::format("--{}", option->name), option->help});
        }
        completion.candidates.push_back({"--help", "Show help"});
    } else if (operand != nullptr) {
        completion.values = operand->completes;
    } else if (!command->trailing.empty()) {
        completion.candidates.push_back({"--", "The command follows"});
    } else {
        for (const Command& subcommand : command->subcommands) {
            if (!subcommand.hidden) {
                completion.candidates.push_back({std::string(subcommand.name), subcommand.summary});
            }
        }
    }
    return completion;
}

} // namespace sandboxd::client
