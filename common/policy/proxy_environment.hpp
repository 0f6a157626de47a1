#pragma once

#include "common/policy/host_rule.hpp"

#include <cstdint>
#include <map>
#include <string>

namespace sandboxd {

/// Where a sandbox with `proxyEnv` finds the helper `sandboxd-connect`.
inline constexpr const char* connectHelperInside = "/run/sandbox/connect";

/// Clients send what is meant for these past any proxy, and so to the sandbox's own loopback.
inline bool isLoopbackOfClients(const HostRule& rule) {
    return rule.host == "localhost" || rule.host == "127.0.0.1" || rule.host == "::1";
}

/// The variables that send ordinary clients to the proxy at `port` of the sandbox's own loopback.
inline std::map<std::string, std::string> proxyEnvironment(std::uint16_t port) {
    const std::string number = std::to_string(port);
    const std::string url = "http://127.0.0.1:" + number;
    const std::string ownHosts = "localhost,127.0.0.1,::1,0.0.0.0,sandbox";
    return {
        {"http_proxy", url},
        {"https_proxy", url},
        {"no_proxy", ownHosts},
        {"HTTP_PROXY", url},
        {"HTTPS_PROXY", url},
        {"NO_PROXY", ownHosts},
        // Node's fetch, Java and ssh ignore the variables above.
        {"NODE_USE_ENV_PROXY", "1"},
        {"JAVA_TOOL_OPTIONS", "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=" + number +
                                  " -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=" + number +
                                  " -Dhttp.nonProxyHosts=localhost|127.0.0.1|[::1]|0.0.0.0|sandbox"},
        {"GIT_SSH_COMMAND", std::string("ssh -o 'ProxyCommand=") + connectHelperInside + " %h %p'"},
    };
}

} // namespace sandboxd
