#include "client/agent/profile.hpp"
#include "common/sys/process.hpp"
#include "tests/common/policy/schema_check.hpp"

#include <cstdlib>

namespace sandboxd::test {
namespace {

struct OwnProfiles {
    TempDir config;

    OwnProfiles() { ::setenv("XDG_CONFIG_HOME", config.path().c_str(), 1); }
    OwnProfiles(const OwnProfiles&) = delete;
    OwnProfiles& operator=(const OwnProfiles&) = delete;
    ~OwnProfiles() { ::unsetenv("XDG_CONFIG_HOME"); }

    client::AgentProfile load(const std::string& name, const std::string& text) const {
        config.write("sandboxd/agents/" + name + ".yaml", text);
        return client::loadAgentProfile(name);
    }
};

} // namespace

TEST_CASE_METHOD(OwnProfiles, "each installed profile has an API over TLS, a login and a flag for --yolo") {
    REQUIRE(client::agentNames() == Words{"claude", "codex", "gemini", "opencode"});
    for (const std::string& name : client::agentNames()) {
        const client::AgentProfile profile = client::loadAgentProfile(name);
        CHECK(profile.apis.at(0).credential.url.tls);
        CHECK_FALSE(profile.login.value().shared.files.empty());
        CHECK_FALSE(profile.yolo.empty());
    }
}

TEST_CASE_METHOD(OwnProfiles, "a user's profile replaces the installed one, or extends it") {
    const client::AgentProfile changed = load("claude", "extends: claude\nenvironment: {A: 1}\nyolo: [-y]");
    CHECK(changed.yolo == Words{"-y"});
    CHECK(changed.settings.environment.size() > 1);
    const client::AgentProfile added = load("work", "extends: claude");
    CHECK(added.yolo == Words{"-y"});
    CHECK(added.login.value().shared.home == "work-login");
    CHECK(load("codex", "program: mine").apis.empty());
}

TEST_CASE_METHOD(OwnProfiles, "a profile that cannot work says where and why") {
    CHECK_THROWS_WITH(load("a", "extends: a"), has("a.yaml:1:10") && has("extend itself"));
    CHECK_THROWS_WITH(load("a", "yolo: []"), has("\"program\" is missing"));
    CHECK_THROWS_WITH(load("a", "program: ./bin/a"), has("not the name of a program"));
    CHECK_THROWS_WITH(load("a", "program: a\nhomeFiles: {../x: y}"), has("within the home"));
    CHECK_THROWS_WITH(load("a", "extends: claude\ninstructions: [.claude]"), has("login.files"));
    CHECK_THROWS_WITH(load("Upper", "program: a"), has("lower-case"));
    CHECK_THROWS_WITH(client::loadAgentProfile("../agents/a"), has("there is no agent"));
}

TEST_CASE_METHOD(OwnProfiles, "the schema has exactly the profile's keys, and the docs have each") {
    Json schema = schemaOf("agent");
    schema["required"] = schema["then"]["required"];
    for (const char* page : {"docs/agents.md", "client/man/sandboxd-agent.5"}) {
        for (const auto& key : schema["properties"].items()) {
            CHECK_THAT(readFile(sourceRoot() / page), has(key.key()));
        }
    }
    const Json sample = parseJson(R"({"program": "p", "login": {"files": ["f"]},
        "apis": [{"secret": "K", "url": "https://a.test", "header": "K: {}"}]})");
    SchemaCheck{sample, [this](const std::string& text) { load("a", text); }}.walk(schema, "");
}

} // namespace sandboxd::test
