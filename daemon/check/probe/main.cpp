// sandboxd-probe ACTION OPERAND...: tries one thing for `sandboxctl check`. Its exit code is a `Reach`, and stderr has
// the detail.

#include "daemon/check/probe/actions.hpp"

#include <cstdio>
#include <exception>
#include <map>

namespace sandboxd::check {
namespace {

Attempt perform(const std::vector<std::string>& words) {
    const std::map<std::string_view, Attempt (*)(const Operands&)> actions{{"find", findInFile},
                                                                           {"open", openForReading},
                                                                           {"write", remountAndWrite},
                                                                           {"socket", connectToSocket},
                                                                           {"port", connectToLoopback},
                                                                           {"tunnel", tunnelToLoopback},
                                                                           {"variable", readVariable},
                                                                           {"capability", holdOtherCapability},
                                                                           {"userns", useUserNamespace},
                                                                           {"call", callKernel},
                                                                           {"fill", fillEach},
                                                                           {"memory", touchMemory},
                                                                           {"fork", forkChildren},
                                                                           {"spin", spinAbove},
                                                                           {"sleep", sleepThrough},
                                                                           {"print", printBytes},
                                                                           {"wait", answerUntilEndOfInput},
                                                                           {"request", requestThroughTunnel},
                                                                           {"resolve", resolveName},
                                                                           {"name", connectByName}};
    const auto action = words.empty() ? actions.end() : actions.find(words.front());
    if (action == actions.end()) {
        return {Reach::Unclear, "sandboxd runs this program by itself; see: sandboxctl check"};
    }
    return action->second({words.begin() + 1, words.end()});
}

} // namespace
} // namespace sandboxd::check

int main(int argc, char** argv) {
    sandboxd::check::Attempt attempt;
    try {
        attempt = sandboxd::check::perform({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        attempt.detail = error.what();
    }
    std::fputs(attempt.detail.c_str(), stderr);
    return static_cast<int>(attempt.reach);
}
