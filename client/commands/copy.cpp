#include "client/commands/calls.hpp"
#include "client/commands/table.hpp"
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
    return {.name = "cp",
            .summary = "Copy a file or a tree into or out of a sandbox",
            .details = "One of the two is NAME:PATH, where a relative PATH is below the directory in which commands "
                       "start. A destination that is a directory takes the copy under the source's name; DIR/. means "
                       "what DIR holds. No link is followed inside. On the way out, links and setuid bits are left "
                       "behind, and the destination is held to the rules of --out.",
            .options = {{.name = "include-flagged", .help = "Also copy out files that the host would run unasked"}},
            .operands = {{.name = "SOURCE", .help = "A host path, or NAME:PATH", .completes = Completes::File},
                         {.name = "DESTINATION", .help = "NAME:PATH, or a host path", .completes = Completes::File}},
            .handler = copyFiles};
}

} // namespace sandboxd::client
