#include "client/commands/caller.hpp"

#include "common/text/text.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace sandboxd::client {

std::optional<HostPath> callerDirectory() {
    std::error_code failure;
    HostPath directory = std::filesystem::current_path(failure);
    return failure ? std::nullopt : std::optional(std::move(directory));
}

std::uint32_t callerUmask() {
    const mode_t mask = ::umask(0);
    ::umask(mask);
    return mask;
}

std::map<std::string, std::string> callerEnvironment() {
    std::map<std::string, std::string> variables;
    for (char** next = environ; *next != nullptr; ++next) {
        const std::string_view entry = *next;
        const std::string_view name = entry.substr(0, entry.find('='));
        if (name.size() < entry.size() && toUtf8(name) == name) {
            variables.emplace(name, entry.substr(name.size() + 1));
        }
    }
    return variables;
}

} // namespace sandboxd::client
