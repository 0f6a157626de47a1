#pragma once

#include "client/cli/arguments.hpp"

#include <string>
#include <string_view>
#include <vector>

// Commands are data. The parser, --help, shell completion and the man page are all made from these structs.
namespace sandboxd::client {

/// What a shell offers for a value.
enum class Completes {
    Nothing,
    File,
    Directory,
    Policy,
    Agent,
    Home,
    Service,
    ServiceOrDirectory,
    LiveRun,
    LiveSandbox,
    NamedSandbox,
    PastRun,
    AskedHost,
    SavedHost
};

struct Option {
    /// The long name, without its dashes.
    std::string_view name;
    char letter = 0;
    /// What the value is called in help. A flag has none.
    std::string_view value;
    std::string_view help;
    bool repeats = false;
    /// Further values may follow the first without the option's name.
    bool takesSeveral = false;
    Completes completes = Completes::Nothing;
    /// If there are any, the only values allowed.
    std::vector<std::string> choices;
};

struct Operand {
    /// In capitals.
    std::string_view name;
    std::string_view help;
    bool optional = false;
    bool repeats = false;
    Completes completes = Completes::Nothing;
};

inline constexpr int exitUsage = 2;
inline constexpr int exitRefused = 125;

/// Either a group of `subcommands`, or a command with a `handler`.
struct Command {
    std::string_view name;
    /// A few words, with no full stop.
    std::string_view summary;
    /// Sentences for --help and the man page.
    std::string_view details;
    std::vector<Option> options;
    std::vector<Operand> operands;
    /// How usage shows the words after "--", for a command that takes them: "-- CMD...".
    std::string_view trailing;
    /// Returns the exit code. An Error that it throws is printed.
    int (*handler)(const Arguments&) = nullptr;
    /// Its exit code may be a workload's, so its own failures, bad usage included, exit with `exitRefused`.
    bool exitsAsWorkload = false;
    /// Left out of help, completion and the man page.
    bool hidden = false;
    std::vector<Command> subcommands;
};

/// --socket and --json, which every command takes, before or after its name.
const std::vector<Option>& globalOptions();

/// Its own, then the global ones.
std::vector<const Option*> optionsOf(const Command& command);

const Command* findSubcommand(const Command& group, std::string_view name);

/// One line of usage. `path` is "sandboxctl service up".
std::string synopsis(const Command& command, std::string_view path);

} // namespace sandboxd::client
