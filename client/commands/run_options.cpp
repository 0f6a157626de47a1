#include "client/commands/run_options.hpp"

#include "client/commands/caller.hpp"
#include "client/streams/caller_streams.hpp"
#include "client/streams/terminal.hpp"
#include "common/sys/error.hpp"
#include "common/sys/process.hpp"

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <iterator>

namespace sandboxd::client {
namespace {

struct MountFlag {
    std::string_view name;
    MountMode mode;
    std::string_view help;
};

constexpr std::array<MountFlag, 3> mountFlags{{
    {"ro", MountMode::ReadOnly, "Mount a host path read-only"},
    {"rw", MountMode::Writable, "Mount a host path writable"},
    {"overlay", MountMode::Overlay, "Mount a host directory, and keep changes to it for review"},
}};

void fillCommandRequest(rpc::CommandRequest& request, const Arguments& arguments) {
    request.command = arguments.trailing();
    request.workdir = arguments.value("workdir");
    request.environment = arguments.values("env");
    request.callerEnvironment = callerEnvironment();
    request.timeoutSeconds = arguments.number("timeout", 1);
    request.io = rpc::Io::Descriptors;
    request.detach = arguments.has("detach");
    if (arguments.has("tty")) {
        request.terminal = terminalRequest();
        request.terminal->stoppable = request.terminal->stoppable && !request.detach;
    }
    request.mergeOutput = !request.detach && !arguments.json() && outputIsOneFile();
    request.pipes = pipesNamedIn(request.command);
}

void addPublishedPort(rpc::RunRequest& request, const std::string& text) {
    const auto port = [](const std::string& digits) {
        return static_cast<std::uint16_t>(wholeNumber("publish", digits, 1, UINT16_MAX));
    };
    if (const std::size_t colon = text.find(':'); colon != std::string::npos) {
        request.publishAs.push_back({port(text.substr(0, colon)), port(text.substr(colon + 1))});
    } else {
        request.publish.push_back(port(text));
    }
}

/// "HOST[:INSIDE]". Only a colon before a slash divides, so a host path may hold others.
rpc::MountRequest mountFrom(MountMode mode, const std::string& text) {
    const std::size_t colon = text.rfind(":/");
    rpc::MountRequest mount{.mode = mode, .host = text.substr(0, colon)};
    std::error_code ignored;
    if (mount.host.empty() ||
        (colon == std::string::npos && text.find(':') != std::string::npos && !exists(mount.host, ignored))) {
        throw UsageError(fmt::format("cannot mount \"{}\"", text),
                         "write HOST, or HOST:INSIDE with an absolute INSIDE");
    }
    if (colon != std::string::npos) {
        mount.inside = SandboxPath(text.substr(colon + 1));
    }
    return mount;
}

} // namespace

Option policyOption() {
    return {.name = "policy",
            .letter = 'p',
            .value = "POLICY",
            .help = "The policy: an id or a file",
            .completes = Completes::Policy};
}

Option runtimeOption() {
    return {.name = "runtime",
            .value = "RUNTIME",
            .help = "native (the default), bwrap (the same controls, through bubblewrap) or unshare (fewer controls)",
            .choices = enumNames<Runtime>()};
}

Option detachOption() {
    return {.name = "detach", .letter = 'd', .help = "Run the command in the background, and print its id for attach"};
}

Option detachKeyOption() {
    return {.name = "detach-key", .value = "KEY", .help = "Detach with this key, such as ctrl-q"};
}

std::vector<Option> commandOptions() {
    return {
        {.name = "workdir", .letter = 'C', .value = "INSIDE", .help = "Start in this directory of the sandbox"},
        {.name = "env",
         .letter = 'e',
         .value = "NAME[=VALUE]",
         .help = "Pass an environment variable; the policy must allow it",
         .repeats = true},
        {.name = "tty", .letter = 't', .help = "Give the command a terminal"},
        {.name = "quiet", .letter = 'q', .help = "Print errors, but no notices"},
        {.name = "timeout", .value = "SECONDS", .help = "Lower the policy's time limit"},
        {.name = "evidence",
         .value = "FILE",
         .help = "Write the run's signed record to this file",
         .completes = Completes::File},
    };
}

std::vector<Option> trialOptions() {
    std::vector<Option> options;
    options.reserve(mountFlags.size());
    for (const MountFlag& flag : mountFlags) {
        options.push_back({.name = flag.name,
                           .value = "HOST[:INSIDE]",
                           .help = flag.help,
                           .repeats = true,
                           .completes = Completes::File});
    }
    options.push_back({.name = "out",
                       .value = "DIR",
                       .help = "After the run, copy the policy's first writable path to this directory",
                       .completes = Completes::Directory});
    std::ranges::move(commandOptions(), std::back_inserter(options));
    return options;
}

std::vector<Option> runOptions() {
    std::vector<Option> options = trialOptions();
    options.insert(options.begin(), policyOption());
    options.push_back({.name = "set",
                       .value = "KEY=VALUE",
                       .help = "Set a policy key, such as resources.memoryMb=512; += adds to a list",
                       .repeats = true});
    options.push_back(
        {.name = "allow", .value = "HOST[:PORT]", .help = "Let the sandbox connect to this host", .repeats = true});
    options.push_back({.name = "home",
                       .value = "NAME",
                       .help = "Use a private home that is kept between runs",
                       .completes = Completes::Home});
    options.push_back({.name = "publish",
                       .value = "PORT[:INSIDE]",
                       .help = "Forward this port of 127.0.0.1 to the sandbox",
                       .repeats = true});
    options.push_back({.name = "workload",
                       .value = "DIR",
                       .help = "Run the workload manifest in DIR, and check its expected outcome",
                       .completes = Completes::Directory});
    options.push_back(runtimeOption());
    options.push_back(detachOption());
    options.push_back({.name = "name", .value = "NAME", .help = "Keep the sandbox under this name, as create does"});
    options.push_back({.name = "continue",
                       .value = "ID",
                       .help = "Start from this run's pending changes",
                       .completes = Completes::PastRun});
    return options;
}

std::vector<Option> sandboxOptions() {
    constexpr std::array<std::string_view, 6> ofOneCommand{"tty", "evidence", "workload", "detach", "name", "continue"};
    std::vector<Option> options = runOptions();
    std::erase_if(options, [&](const Option& option) { return std::ranges::count(ofOneCommand, option.name) != 0; });
    return options;
}

std::optional<Runtime> chosenRuntime(const Arguments& arguments) {
    if (const auto named = arguments.value("runtime")) {
        return enumFromName<Runtime>(*named);
    }
    // A project can set a variable, as through .envrc, so none may pick a runtime that enforces less.
    const std::string preferred = environmentVariable("SANDBOXD_RUNTIME").value_or("");
    const auto runtime = enumFromName<Runtime>(preferred);
    if (!preferred.empty() && runtime.value_or(Runtime::Unshare) == Runtime::Unshare) {
        throw Error("SANDBOXD_RUNTIME is neither native nor bwrap", "set it to one of those, or unset it");
    }
    return runtime;
}

rpc::RunRequest runRequestFrom(const Arguments& arguments) {
    rpc::RunRequest request;
    fillCommandRequest(request, arguments);
    request.policy = arguments.value("policy");
    request.cwd = callerDirectory();
    request.workload = arguments.value("workload");
    request.out = arguments.value("out");
    request.name = arguments.value("name");
    request.continue_ = arguments.value("continue");
    request.runtime = chosenRuntime(arguments).value_or(request.runtime);
    for (const MountFlag& flag : mountFlags) {
        for (const auto& text : arguments.values(flag.name)) {
            request.mounts.push_back(mountFrom(flag.mode, text));
        }
    }
    for (const auto& ports : arguments.values("publish")) {
        addPublishedPort(request, ports);
    }
    request.set = arguments.values("set");
    request.allow = arguments.values("allow");
    request.home = arguments.value("home");
    request.caller.umask = callerUmask();
    return request;
}

rpc::ExecRequest execRequestFrom(const Arguments& arguments) {
    rpc::ExecRequest request;
    fillCommandRequest(request, arguments);
    request.id = arguments.required("ID");
    return request;
}

} // namespace sandboxd::client
