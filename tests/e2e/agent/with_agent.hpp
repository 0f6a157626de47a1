#pragma once

#include "tests/daemon/egress/servers/server.hpp"
#include "tests/e2e/project/user.hpp"

#include <fstream>

namespace sandboxd::test {

/// A user with a repository, and the agent "standin" on their PATH. It asks the mock model, and runs the answer; with
/// arguments, it runs those.
template <typename Base>
struct WithAgent : Base {
    HttpServer model{always(httpOk("echo two >>file; git commit -qam second; env; echo seen >>~/.standin/history"))};
    TempDir installed;
    std::string url = "http://" + model->at() + "/v1";
    std::string path = "PATH=" + installed.path().native() + ":$PATH; ";

    WithAgent() {
        this->makeRepository();
        installed.write("standin", R"sh(#!/bin/sh
while test "${1#--}" != "$1"; do echo "flag $1"; shift; done
test $# = 0 || exec sh -ec "$*"
exec sh -ec "$(curl -sSf -H "x-key: $STANDIN_KEY" "$STANDIN_URL/ask")"
)sh");
        std::filesystem::permissions(installed / "standin", std::filesystem::perms(0755));
        profile("standin", R"(program: standin
yolo: [--no-prompts]
homeFiles: {.standin/settings: "onboarded\n"}
instructions: [.standin/RULES.md, .standin/absent.md]
login: {files: [.standin/token], exceptWith: [command]}
apis:
  - {secret: STANDIN_KEY, header: "x-key: {}", urlVariable: STANDIN_URL, url: ")" +
                               url + "\"}\n");
    }

    void profile(const std::string& name, const std::string& yaml) const {
        create_directories(this->daemon.configDirectory() / "agents");
        std::ofstream(this->daemon.configDirectory() / "agents" / (name + ".yaml")) << yaml;
    }

    /// A script on the host, which must succeed. Returns both its streams.
    std::string keyless(const std::string& script) const { return this->host("exec 2>&1; " + path + script); }
    std::string withKey(const std::string& script) const { return keyless("export STANDIN_KEY=real-key; " + script); }
    /// The script's last command must be refused.
    std::string refusal(const std::string& script) const { return withKey(script + " && exit 1 || test $? = 125"); }
};

} // namespace sandboxd::test
