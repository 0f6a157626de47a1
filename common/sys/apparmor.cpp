#include "common/sys/apparmor.hpp"

#include <boost/crc.hpp>
#include <cctype>
#include <fmt/format.h>

namespace sandboxd::apparmor {
namespace {

/// A path in a profile is a pattern. Escaped, it matches only itself.
std::string literalPattern(std::string_view path) {
    std::string pattern;
    for (const char character : path) {
        const auto byte = static_cast<unsigned char>(character);
        const bool isPlain = std::isalnum(byte) != 0 || std::string_view("/._-").find(character) != std::string::npos;
        pattern += isPlain ? std::string(1, character) : fmt::format("\\{:03o}", byte);
    }
    return pattern;
}

} // namespace

std::string profileName(const HostPath& prefix) {
    boost::crc_32_type checksum;
    checksum.process_bytes(prefix.native().data(), prefix.native().size());
    return fmt::format("sandboxd-{:08x}", checksum.checksum());
}

std::string profileText(const HostPath& prefix) {
    return fmt::format("# Lets the two helpers of sandboxd that build sandboxes create user namespaces.\n"
                       "# It confines nothing. sandboxd itself denies user namespaces to sandboxed commands.\n"
                       "abi <abi/4.0>,\n\n"
                       "profile {} \"{}/sandboxd-{{spawner,git}}\" flags=(unconfined) {{\n"
                       "  userns,\n\n"
                       "  include if exists <local/sandboxd>\n"
                       "}}\n",
                       profileName(prefix), literalPattern((prefix / "libexec/sandboxd").native()));
}

} // namespace sandboxd::apparmor
