#include "common/sys/installation.hpp"

namespace sandboxd::installation {

std::string_view version() {
    return SANDBOXD_VERSION;
}

const HostPath& prefix() {
    static const HostPath found = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    return found;
}

HostPath program(std::string_view name) {
    return prefix() / "bin" / name;
}

HostPath helper(std::string_view name) {
    return prefix() / "libexec/sandboxd" / name;
}

HostPath policyCatalog() {
    return prefix() / "share/sandboxd/policies";
}

HostPath agentCatalog() {
    return prefix() / "share/sandboxd/agents";
}

HostPath toolchainCatalog() {
    return prefix() / "share/sandboxd/toolchains";
}

} // namespace sandboxd::installation
