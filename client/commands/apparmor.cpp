#include "client/commands/apparmor.hpp"

#include "client/commands/command_table.hpp"
#include "client/output/console.hpp"
#include "common/sys/apparmor.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "common/sys/process.hpp"
#include "common/text/text.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

HostPath storedProfile() {
    return HostPath("/etc/apparmor.d") / apparmor::profileName(installation::prefix());
}

void pipeProfileAsRoot(std::vector<std::string> command) {
    if (::geteuid() != 0) {
        command.insert(command.begin(), "sudo");
    }
    const Fd profile = memoryFile(apparmor::profileText(installation::prefix()));
    const std::string remedy = "an administrator can save the output of `sandboxctl apparmor show` as " +
                               storedProfile().native() + ", and load it with apparmor_parser --replace";
    if (!findProgram(command.front())) {
        throw Error(command.front() + " is not installed", remedy);
    }
    if (Process({.command = command, .descriptors = {profile.get(), -1, STDERR_FILENO}}).wait() != 0) {
        throw Error(shellWords(command) + " failed", remedy);
    }
}

int showProfile(const Arguments& arguments) {
    const std::string text = apparmor::profileText(installation::prefix());
    if (arguments.json()) {
        printJson({{"file", storedProfile().native()}, {"profile", text}});
    } else {
        print(text);
    }
    return 0;
}

int loadProfile(const Arguments& arguments) {
    loadAppArmorProfile();
    if (arguments.json()) {
        printJson({{"file", storedProfile().native()}});
    } else {
        printLine(fmt::format("Loaded the profile, and saved it as {} for later boots.", storedProfile().native()));
    }
    return 0;
}

} // namespace

void loadAppArmorProfile() {
    if (!std::filesystem::exists("/etc/apparmor.d/abi/4.0")) {
        throw Error("this host does not have AppArmor 4, so sandboxd needs no profile", "see: sandboxctl doctor");
    }
    // In this order, so that a profile which the parser refuses is not left to fail at the next boot.
    pipeProfileAsRoot({"apparmor_parser", "--replace"});
    pipeProfileAsRoot({"tee", storedProfile()});
}

Command appArmorCommand() {
    const Command show{.name = "show", .summary = "Print the profile", .handler = showProfile};
    const Command load{.name = "load",
                       .summary = "Load the profile with sudo, and save it in /etc/apparmor.d",
                       .details = "The profile names the directory that sandboxd is installed in, so load it again "
                                  "after you move that.",
                       .handler = loadProfile};
    return {.name = "apparmor",
            .summary = "Show or load the AppArmor profile that Ubuntu 24.04 and later need",
            .subcommands = {show, load}};
}

} // namespace sandboxd::client
