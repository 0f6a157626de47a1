#include "client/output/pager.hpp"

#include "client/output/console.hpp"
#include "client/output/signal_action.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"

#include <algorithm>
#include <cstdlib>
#include <sys/ioctl.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

bool fitsScreen(std::string_view text) {
    winsize size{};
    return ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 ||
           std::ranges::count(text, '\n') < size.ws_row;
}

/// A shell command, or nothing.
std::string pagerFor(std::string_view text) {
    if (text.empty() || ::isatty(STDOUT_FILENO) == 0) {
        return "";
    }
    if (const char* chosen = std::getenv("PAGER")) {
        return chosen;
    }
    return fitsScreen(text) || environmentVariable("TERM").value_or("dumb") == "dumb" || !findProgram("less") ? ""
                                                                                                              : "less";
}

/// Returns false if the shell could not run it.
bool runPager(const std::string& pager, std::string_view text) {
    const Fd input = memoryFile(text);
    // These keys are the pager's. If we died of one, the pager and the user's shell would share the terminal.
    const SignalAction interrupt(SIGINT, SIG_IGN);
    const SignalAction quit(SIGQUIT, SIG_IGN);
    // Without -R, less shows colours as escapes. The trap keeps the shell, but not the pager, from dying of those keys.
    const int exitCode =
        Process({.command = {"/bin/sh", "-c", "trap : INT QUIT; export LESS=\"-R ${LESS--FX}\"; " + pager},
                 .descriptors = {input.get(), STDOUT_FILENO, STDERR_FILENO}})
            .wait();
    return exitCode != 126 && exitCode != 127;
}

} // namespace

void page(std::string_view text) {
    if (const std::string pager = pagerFor(text); pager.empty() || !runPager(pager, text)) {
        print(text);
    }
}

} // namespace sandboxd::client
