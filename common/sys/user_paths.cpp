#include "common/sys/user_paths.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::user_paths {
namespace {

/// The XDG specification has relative values ignored.
HostPath absoluteVariable(const char* name, const HostPath& fallback) {
    const HostPath value = environmentVariable(name).value_or("");
    return value.is_absolute() ? value : fallback;
}

} // namespace

HostPath home() {
    return absoluteVariable("HOME", "/nonexistent");
}

HostPath configHome() {
    return absoluteVariable("XDG_CONFIG_HOME", home() / ".config");
}

HostPath dataHome() {
    return absoluteVariable("XDG_DATA_HOME", home() / ".local/share");
}

HostPath configDirectory() {
    return configHome() / "sandboxd";
}

HostPath policies() {
    return configDirectory() / "policies";
}

HostPath agents() {
    return configDirectory() / "agents";
}

HostPath services() {
    return configDirectory() / "services";
}

HostPath secrets() {
    return configDirectory() / "secrets";
}

HostPath defaultStateDirectory() {
    return absoluteVariable("XDG_STATE_HOME", home() / ".local/state") / "sandboxd";
}

std::optional<HostPath> runtimeDirectory() {
    if (HostPath named = absoluteVariable("XDG_RUNTIME_DIR", {}); !named.empty()) {
        return named;
    }
    const HostPath usual = "/run/user/" + std::to_string(::geteuid());
    struct stat status{};
    const bool isOurs =
        ::lstat(usual.c_str(), &status) == 0 && status.st_uid == ::geteuid() && status.st_mode == (S_IFDIR | 0700);
    return isOurs ? std::optional(usual) : std::nullopt;
}

HostPath defaultSocket() {
    const HostPath runtime = runtimeDirectory().value_or("");
    const HostPath folder =
        runtime.empty() ? HostPath("/tmp/sandboxd-" + std::to_string(::geteuid())) : runtime / "sandboxd";
    ensureOwnDirectory(folder);
    if (runtime.empty() && statOf(openFile(folder, O_PATH | O_NOFOLLOW).get()).st_mode != (S_IFDIR | 0700)) {
        throw Error(folder.native() + " is not a private directory", "remove it, or set XDG_RUNTIME_DIR");
    }
    return folder / "control.sock";
}

} // namespace sandboxd::user_paths
