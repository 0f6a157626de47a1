#include "daemon/plan/streams.hpp"

#include "common/sys/error.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

/// They travel in one message, with the three usual streams and a document.
constexpr std::size_t maxPipes = 12;
constexpr int firstPipeNumber = 3;
constexpr int lastPipeNumber = 255;

} // namespace

void applyStreams(ProcessSpec& process, const Policy& policy, const CommandRequest& request) {
    process.terminal = request.terminal.has_value();
    process.stoppable = request.terminal && request.terminal->stoppable;
    if (request.detach && !request.pipes.empty()) {
        throw Error("a detached command cannot keep a pipe of its caller's, such as <(...)", "use a file");
    }
    if ((process.stoppable || !request.pipes.empty()) && request.io != Io::Descriptors) {
        throw Error(R"("pipes" and a stoppable terminal need "io": "descriptors")");
    }
    if (request.pipes.size() > maxPipes) {
        throw Error(fmt::format("a command can have at most {} further pipes", maxPipes), "use files");
    }
    process.pipes.clear();
    for (const PipeRequest& pipe : request.pipes) {
        if (pipe.descriptor < firstPipeNumber || pipe.descriptor > lastPipeNumber ||
            std::ranges::count(process.pipes, pipe.descriptor) != 0) {
            throw Error(fmt::format("a pipe cannot be descriptor {}: each needs its own number from {} to {}",
                                    pipe.descriptor, firstPipeNumber, lastPipeNumber));
        }
        if (static_cast<std::uint64_t>(pipe.descriptor) >= policy.resources.openFiles) {
            throw Error(fmt::format("a pipe cannot be descriptor {} under a limit of {} open files", pipe.descriptor,
                                    policy.resources.openFiles),
                        fmt::format("add: --set resources.openFiles={}", lastPipeNumber + 1));
        }
        process.pipes.push_back(pipe.descriptor);
    }
}

} // namespace sandboxd
