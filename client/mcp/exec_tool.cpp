#include "client/mcp/exec_tool.hpp"

#include "client/mcp/clipped_text.hpp"
#include "client/output/console.hpp"
#include "client/output/wording.hpp"
#include "common/json/codec.hpp"
#include "common/rpc/methods.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::client::mcp {
namespace {

constexpr std::uint64_t defaultTimeoutSeconds = 600;
/// Of each stream. A failure's cause is mostly at the end.
constexpr std::size_t streamHeadBytes = 4 << 10;
constexpr std::size_t streamTailBytes = 12 << 10;

constexpr std::string_view policyIsFixed =
    "The user fixed the sandbox's policy, and no tool can change it. Trying again will not help: do without, or tell "
    "the user what you need and why.";

/// What programs print when they meet a limit that the kernel enforces, and of which the record so knows nothing.
constexpr std::array networkSymptoms{"Could not resolve host",
                                     "Temporary failure in name resolution",
                                     "Network is unreachable",
                                     "Name or service not known",
                                     "unable to resolve host",
                                     "EAI_AGAIN",
                                     "ENETUNREACH",
                                     "ENOTFOUND"};
constexpr std::array writeSymptoms{"Read-only file system", "EROFS"};

bool showsAny(const std::string& output, std::span<const char* const> symptoms) {
    return std::ranges::any_of(symptoms, [&](const char* words) { return output.find(words) != std::string::npos; });
}

std::vector<std::string> refusalsIn(const rpc::RunResult& result, const std::string& output) {
    const evidence::Record& record = result.evidence;
    std::vector<std::string> lines;
    if (result.exitCode != 0 && record.network.mode == "none" && showsAny(output, networkSymptoms)) {
        lines.emplace_back("This sandbox has no network.");
    }
    if (result.exitCode != 0 && showsAny(output, writeSymptoms)) {
        lines.emplace_back("Outside the places that the policy makes writable, files are read-only; /tmp and $HOME "
                           "usually are writable.");
    }
    const bool denied = std::ranges::any_of(record.violations,
                                            [](const evidence::Violation& violation) {
                                                return violation.control != Control::Timeout;
                                            }) ||
                        !std::ranges::all_of(record.networkEvents, &evidence::NetworkEvent::allowed);
    if (denied || !lines.empty()) {
        lines.emplace_back(policyIsFixed);
    }
    if (record.status == evidence::Status::Timeout) {
        lines.emplace_back("Raise timeout_seconds, as far as the policy allows, or start the command in the "
                           "background: COMMAND >/tmp/log 2>&1 &");
    }
    return lines;
}

std::string lastLineOf(std::string_view text) {
    text = text.substr(0, text.find_last_not_of("\r\n") + 1);
    return printable(shortened(text.substr(text.find_last_of("\r\n") + 1), 200));
}

rpc::ExecRequest execRequestFor(const ServedSandbox& sandbox, const Json& arguments) {
    rpc::ExecRequest request;
    request.id = sandbox.name();
    // The sandbox has the host's programs, and models write for bash.
    request.command = {::access("/bin/bash", X_OK) == 0 ? "bash" : "sh", "-c", arguments["command"].get<std::string>()};
    request.callerEnvironment = sandbox.callerEnvironment();
    request.io = rpc::Io::Notifications;
    request.timeoutSeconds = arguments.value("timeout_seconds", defaultTimeoutSeconds);
    if (request.timeoutSeconds == 0) {
        throw Error("\"timeout_seconds\" must be 1 or more");
    }
    if (arguments.contains("cwd")) {
        request.workdir = arguments["cwd"].get<std::string>();
    }
    if (arguments.contains("stdin")) {
        request.stdin_ = arguments["stdin"].get<std::string>();
    }
    return request;
}

ToolResult runExec(const ToolContext& context, const Json& arguments) {
    std::array<ClippedText, 2> streams{{{streamHeadBytes, streamTailBytes}, {streamHeadBytes, streamTailBytes}}};
    const auto take = [&](const Message& message) {
        if (message.method == rpc::runOutput.name) {
            const auto piece = fromJson<rpc::RunOutput>(message.body);
            streams.at(static_cast<std::size_t>(piece.stream)).add(piece.text);
            context.report(lastLineOf(piece.text));
        } else if (message.method == rpc::runStarted.name) {
            std::ranges::for_each(fromJson<rpc::RunStarted>(message.body).notices, say);
        }
    };
    const auto result = fromJson<rpc::RunResult>(
        context.daemon.call(rpc::exec.name, toJson(execRequestFor(context.sandbox, arguments)), take));

    std::string text = fmt::format("exit code {}\n", result.exitCode);
    for (const rpc::Stream stream : {rpc::Stream::Stdout, rpc::Stream::Stderr}) {
        if (const ClippedText& output = streams.at(static_cast<std::size_t>(stream)); !output.empty()) {
            text += fmt::format("--- {}\n{}", nameOf(stream),
                                output.text("to see them, send the output to a file, and use grep or read_file"));
            text += text.ends_with('\n') ? "" : "\n";
        }
    }
    ClippedText notes(streamHeadBytes, streamHeadBytes);
    for (const auto& lines : {result.errors, result.notices, refusalsIn(result, text)}) {
        for (const std::string& line : lines) {
            notes.add(line + '\n');
        }
    }
    if (!notes.empty()) {
        text += "--- from the sandbox\n" + notes.text("the user finds them in the record " + result.runId);
    }
    return {std::move(text), result.exitCode != 0};
}

} // namespace

Tool execTool() {
    return {.name = "exec",
            .title = "Run a command",
            .description =
                "Runs a shell command in the sandbox, and returns its exit code, stdout and stderr. Each call has a "
                "new shell, with no terminal, that starts in the project. Files last from call to call, and so does a "
                "process started with &. Of long output, the start and the end are returned. The sandbox's policy "
                "decides what a command can read, write and reach on the network.",
            .parameters = {{"command", "string", "A command line for bash", true},
                           {"cwd", "string", "The directory to start in: absolute, or relative to the project"},
                           {"stdin", "string", "The command's input; none by default"},
                           {"timeout_seconds", "integer", "When the command is killed; 600 by default"}},
            .run = runExec};
}

} // namespace sandboxd::client::mcp
