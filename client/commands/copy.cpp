#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "common/rpc/sandbox_methods.hpp"

#include <algorithm>

namespace sandboxd::client {
namespace {

/// The length of NAME in "NAME:PATH". A colon after a slash belongs to a host path.
std::optional<std::size_t> nameLength(const std::string& word) {
    const std::size_t colon = word.find_first_of(":/");
    return colon != 0 && colon != std::string::npos && word[colon] == ':' ? std::optional(colon) : std::nullopt;
}

int copyFiles(const Arguments& arguments) {
    const std::string from = arguments.required("SOURCE");
    const std::string to = arguments.required("DESTINATION");
    const bool out = nameLength(from).has_value();
    if (out == nameLength(to).has_value()) {
        throw UsageError("exactly one of the two must be in a sandbox",
                         "write that one as NAME:PATH, and a host path with a colon as ./PATH");
    }
    const std::string& inside = out ? from : to;
    rpc::CopyRequest request;
    request.id = inside.substr(0, nameLength(inside).value());
    request.path = inside.size() == request.id.size() + 1 ? "." : inside.substr(request.id.size() + 1);
    request.callerEnvironment = callerEnvironment();
    request.direction = out ? rpc::CopyDirection::Out : rpc::CopyDirection::In;
    request.host = out ? to : from;
    request.cwd = callerDirectory();
    request.includeFlagged = arguments.has("include-flagged");
    const rpc::CopyResult copied = report(arguments, rpc::filesCopy, request, [](const rpc::CopyResult& result) {
        std::ranges::for_each(result.notices, say);
    });
    std::ranges::for_each(copied.errors, sayError);
    return copied.errors.empty() ? 0 : 1;
}

} // namespace

Command copyCommand() {
    return {
        .name = "cp",
        .summary = "Copy a file or directory into or out of a sandbox",
        .details = "Write either SOURCE or DESTINATION as NAME:PATH. A relative PATH starts from the sandbox's working "
                   "directory. If DESTINATION is a directory, the source is copied into it; write DIR/. to copy only "
                   "the contents of DIR. Symbolic links in the sandbox are not followed. When copying out, links are "
                   "skipped, setuid bits are cleared, and the destination has the same restrictions as --out.",
        .options = {{.name = "include-flagged", .help = "Also copy out flagged files, which the host could execute"}},
        .operands = {{.name = "SOURCE", .help = "A host path, or NAME:PATH", .completes = Completes::File},
                     {.name = "DESTINATION", .help = "NAME:PATH, or a host path", .completes = Completes::File}},
        .handler = copyFiles};
}

} // namespace sandboxd::client
