#include "tests/e2e/project/user.hpp"

#include <array>
#include <fmt/format.h>

namespace sandboxd::test {
namespace {

TEST_CASE("--set is applied, planned and recorded like a file") {
    const User user;
    user.daemon.project().write("same.yaml", "id: default\nextends: default\nresources: {openFiles: 77}\n"
                                             "description: The current directory read-only, no network, roomy limits\n"
                                             "process: {environment: {A.B: x y}}\nsyscalls: {deny: [uname]}");
    const std::string flags =
        "--set resources.openFiles=77 --set 'process.environment.A.B=x y' --set syscalls.deny+=uname";
    CHECK(user.host("sandboxctl run " + flags + " -- bash -c 'ulimit -n; printenv A.B; ! uname'") == "77\nx y\n");
    CHECK_THAT(user.host("sandboxctl plan " + flags + " -- true"), has("77 open files"));
    const auto digest = [&](const std::string& options) {
        return user.host("sandboxctl run --json " + options + " -- true | jq -r .evidence.integrity.policySha256");
    };
    CHECK(digest(flags) == digest("-p same.yaml"));
    CHECK(digest(flags) != digest(""));
}

TEST_CASE("a bad change to the policy is refused by name") {
    const User user;
    for (const auto& [flag, value, words] :
         std::vector<std::array<std::string, 3>>{{"--set", "resources.memoryMB=1", "did you mean \"memoryMb\""},
                                                 {"--set", "resources.memoryMb=lots", "--set resources.memoryMb"},
                                                 {"--set", "resources.memoryMb", "is not KEY=VALUE"},
                                                 {"--set", "resources.cpu+=1", "only a list"},
                                                 {"--set", "extends=dev", "cannot change extends"},
                                                 {"--set", "process.capabilities+=SYS_ADMIN", "SYS_ADMIN"},
                                                 {"--allow", "*.example.test", "--allow"},
                                                 {"--allow", "localhost", "needs a port"},
                                                 {"--publish", "8000:0", "--publish"}}) {
        CAPTURE(flag, value);
        const Outcome outcome = user.daemon.ctl({"plan", flag, value, "--", "true"});
        CHECK(outcome.exitCode == 125);
        CHECK_THAT(outcome.err, has(words));
    }
}

TEST_CASE("--allow reaches a server that --publish HOST:INSIDE leads to") {
    const User user;
    user.daemon.project().write("page", "served\n");
    const std::uint16_t port = freePort();
    Background server(user.shellCommand(
        fmt::format("exec sandboxctl run --publish {}:8000 -- python3 -um http.server -b 127.0.0.1 8000", port)));
    server.readUntil("Serving");
    const std::string fetch = fmt::format("-- curl -sS http://localhost:{}/page", port);
    CHECK(run(user.shellCommand("sandboxctl run " + fetch)).exitCode != 0);
    CHECK(user.host(fmt::format("sandboxctl run --allow localhost:{} {}", port, fetch)) == "served\n");
    CHECK_THAT(user.host("sandboxctl plan --allow registry.example.test:443 -- true"),
               has("through the proxy variables to registry.example.test:443"));
}

TEST_CASE("a policy extends a file beside it, and one in the project is never picked up unasked") {
    const User user;
    user.daemon.project().write("rules/base.yaml", "id: base\nextends: default\nresources: {openFiles: 77}");
    user.daemon.project().write("rules/own.yaml", "id: own\nextends: ./base.yaml");
    CHECK(user.host("sandboxctl run -p rules/own.yaml -- sh -c 'ulimit -n'") == "77\n");
    user.host("for name in default dev sandboxd .sandboxd policy; do cp rules/base.yaml $name.yaml; done");
    CHECK(user.host("sandboxctl run -- sh -c 'ulimit -n'; sandboxctl run -p dev -- sh -c 'ulimit -n'") ==
          "4096\n4096\n");
}

} // namespace
} // namespace sandboxd::test
