#include "client/mcp/file_tools.hpp"

#include "client/mcp/clipped_text.hpp"
#include "client/output/wording.hpp"
#include "client/review/diff_view.hpp"
#include "common/json/codec.hpp"
#include "common/rpc/sandbox_methods.hpp"
#include "common/text/prefix.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::client::mcp {
namespace {

constexpr std::size_t maxShownBytes = 32 << 10;
constexpr std::string_view pathHelp = "Absolute, or relative to the project. No symbolic link is followed";

template <typename Params, typename Result>
Result callOnFile(const ToolContext& context, rpc::Method<Params, Result> method, const Json& arguments,
                  Params request = {}) {
    request.id = context.sandbox.name();
    request.path = arguments.value("path", ".");
    request.callerEnvironment = context.sandbox.callerEnvironment();
    return fromJson<Result>(context.daemon.call(method.name, toJson(request)));
}

ToolResult runReadFile(const ToolContext& context, const Json& arguments) {
    rpc::FileReadRequest request;
    request.offset = arguments.value("offset", std::uint64_t{0});
    request.length = maxShownBytes;
    rpc::FileData file = callOnFile(context, rpc::filesRead, arguments, request);
    if (file.data.find('\0') != std::string::npos) {
        throw Error("this file is not text", "look at it through exec, with file, od or base64");
    }
    if (file.data.empty()) {
        return {request.offset == 0 ? "[the file is empty]" : "[the file ends at or before this offset]"};
    }
    if (file.more) {
        const std::size_t lineEnd = file.data.rfind('\n');
        file.data.resize(lineEnd != std::string::npos ? lineEnd + 1 : wholeCharacters(file.data));
    }
    std::string text = toUtf8(file.data);
    if (text != file.data) {
        text += "\n[bytes that are not UTF-8 were replaced, so do not write this text back]";
    }
    if (file.more) {
        text += fmt::format("\n[cut: the file goes on; read on with offset {}]", request.offset + file.data.size());
    }
    return {std::move(text)};
}

ToolResult runWriteFile(const ToolContext& context, const Json& arguments) {
    rpc::FileWriteRequest request;
    request.data = arguments["content"].get<std::string>();
    request.append = arguments.value("append", false);
    try {
        const rpc::FileWritten written = callOnFile(context, rpc::filesWrite, arguments, std::move(request));
        return {fmt::format("wrote {} to {}", counted(written.bytes, "byte"), arguments["path"].get<std::string>())};
    } catch (const CallFailed& failure) {
        if (std::string_view(failure.what()).find("Read-only file system") == std::string_view::npos) {
            throw;
        }
        throw Error(failure.what(), "the sandbox's policy allows no writing there, and no tool can change it: write "
                                    "somewhere else, such as /tmp, or tell the user what you need");
    }
}

std::string entryLine(const rpc::ListedFile& entry) {
    const std::string name = printable(entry.name);
    switch (entry.kind) {
    case rpc::ListedKind::Directory:
        return name + "/\n";
    case rpc::ListedKind::Link:
        return fmt::format("{} -> {}\n", name, printable(entry.target.value_or("")));
    case rpc::ListedKind::File:
        return fmt::format("{} ({})\n", name, counted(entry.bytes, "byte"));
    default:
        return name + " (no regular file)\n";
    }
}

ToolResult runListFiles(const ToolContext& context, const Json& arguments) {
    rpc::FileList list = callOnFile(context, rpc::filesList, arguments);
    std::ranges::sort(list.entries, {}, &rpc::ListedFile::name);
    std::string text;
    for (const rpc::ListedFile& entry : list.entries) {
        if (text.size() < maxShownBytes) {
            text += entryLine(entry);
        } else {
            ++list.omitted;
        }
    }
    if (list.omitted != 0) {
        text += fmt::format("[cut: {} more are left out; search them through exec, with find]", list.omitted);
    }
    return {text.empty() ? "[the directory is empty]" : text};
}

ToolResult runDiff(const ToolContext& context, const Json& arguments) {
    DiffOptions options{
        .id = context.sandbox.name(), .patch = true, .patchConflicts = false, .unfoldedBy = "their path"};
    if (arguments.contains("path")) {
        options.paths = {(context.sandbox.directory() / arguments["path"].get<std::string>()).lexically_normal()};
    }
    std::vector<std::string> notices;
    ClippedText clipped(maxShownBytes, 0);
    clipped.add(diffText(context.daemon, options, notices));
    std::string text = clipped.text("pass a path to see one file or directory");
    for (const std::string& notice : notices) {
        text += notice + '\n';
    }
    if (clipped.empty() && context.sandbox.projectView() == ProjectView::Writable) {
        text = "Nothing is pending. To see what has changed, run git diff through exec.\n";
    }
    if (!clipped.empty() || context.sandbox.projectView() != ProjectView::Overlay) {
        text += describeProject(context.sandbox);
    }
    return {std::move(text)};
}

} // namespace

Tool readFileTool() {
    return {.name = "read_file",
            .title = "Read a file",
            .description = "Reads a text file in the sandbox, up to 32 KiB at a time. If there is more, a note at the "
                           "end gives the offset to go on from.",
            .parameters = {{"path", "string", pathHelp, true},
                           {"offset", "integer", "How many bytes to skip; 0 by default"}},
            .readOnly = true,
            .run = runReadFile};
}

Tool writeFileTool() {
    return {.name = "write_file",
            .title = "Write a file",
            .description = "Creates or replaces a text file in the sandbox, and makes the directories that it needs.",
            .parameters = {{"path", "string", pathHelp, true},
                           {"content", "string", "The whole text", true},
                           {"append", "boolean", "Add to the end of the file instead"}},
            .run = runWriteFile};
}

Tool listFilesTool() {
    return {.name = "list_files",
            .title = "List a directory",
            .description = "Lists one directory of the sandbox, by default the project. A directory's name ends in /.",
            .parameters = {{"path", "string", pathHelp}},
            .readOnly = true,
            .run = runListFiles};
}

Tool diffTool() {
    return {.name = "diff",
            .title = "Show pending changes",
            .description = "Shows how the project in the sandbox differs from the user's own files: the changed paths "
                           "and new commits, and then a unified diff. Only the user can apply these changes.",
            .parameters = {{"path", "string", "Only this file or directory: absolute, or relative to the project"}},
            .readOnly = true,
            .run = runDiff};
}

} // namespace sandboxd::client::mcp
