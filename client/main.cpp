#include "client/cli/parser.hpp"
#include "client/commands/command_table.hpp"
#include "client/output/console.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

/// Else the daemon's socket could become "stdout".
void fillClosedStandardDescriptors() {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
        if (::fcntl(fd, F_GETFD) < 0) {
            ::open("/dev/null", O_RDWR);
        }
    }
}

int perform(const Invocation& invocation) {
    const Command& command = *invocation.command;
    try {
        if (invocation.usageError) {
            throw UsageError(*invocation.usageError);
        }
        if (invocation.answer) {
            print(*invocation.answer);
            return 0;
        }
        return command.handler(invocation.arguments);
    } catch (const UsageError& failure) {
        const std::string problem = failure.what();
        const bool hasRemedy = problem.find("; ") != std::string::npos;
        sayError(hasRemedy ? problem : problem + "; see: " + invocation.path + " --help");
        return command.exitsAsWorkload ? exitRefused : exitUsage;
    } catch (const std::exception& failure) {
        sayError(failure.what());
        return command.exitsAsWorkload ? exitRefused : 1;
    }
}

} // namespace
} // namespace sandboxd::client

int main(int argc, char** argv) {
    using namespace sandboxd::client;
    fillClosedStandardDescriptors();
    return perform(parseCommandLine(commandTable(), {argv + 1, argv + argc}));
}
