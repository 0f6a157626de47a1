#include "common/json/json.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "tests/common/policy/loading.hpp"
#include "tests/common/policy/schema_check.hpp"

#include <fmt/format.h>
#include <sstream>

namespace sandboxd::test {
namespace {

Policy shipped(const std::string& id) {
    return PolicyCatalog({installation::policyCatalog()}).loadId(id).policy;
}

} // namespace

TEST_CASE("extends merges maps, replaces lists, and passes on neither id nor description") {
    const TempDir folder;
    const HostPath base = folder.write("base.json", R"({"id": "base", "description": "d", "resources": {"cpu": 3},
        "filesystem": {"writable": ["/a"]}, "process": {"environment": {"A": "1", "B": "1"}}})");
    const HostPath child = folder.write("child.yml", "id: child\nextends: base\nresources:\n"
                                                     "filesystem: {writable: [/b]}\nprocess: {environment: {B: 2}}");
    const PolicyCatalog catalog({folder.path()});
    const LoadedPolicy loaded = catalog.loadId("child");
    CHECK(loaded.files == std::vector{child, base});
    CHECK(loaded.policy.description.empty());
    CHECK(loaded.policy.resources.cpu == 3);
    CHECK(loaded.policy.filesystem.writable == std::vector{SandboxPath("/b")});
    CHECK(loaded.policy.process.environment == std::map<std::string, std::string>{{"A", "1"}, {"B", "2"}});
    CHECK_THROWS_WITH(catalog.loadFile(folder.write("x.yaml", "extends: base")), has("x.yaml:1:1: the key \"id\""));

    folder.write("base.json", "{\"id\": \"base\",\n\"typo\": 1}");
    CHECK_THROWS_WITH(catalog.loadId("child"), has("base.json:2:1: unknown key"));
}

TEST_CASE("a policy that extends its own id gets the next one in the search order") {
    const TempDir folder;
    folder.write("first/dev.yaml", "id: dev\nextends: dev\nresources: {cpu: 1}");
    const HostPath second = folder.write("second/dev.yaml", "id: dev\nextends: dev\nresources: {cpu: 2, processes: 9}");
    const PolicyCatalog catalog({folder / "first", folder / "first", folder / "second", sourceRoot() / "policies"});
    const Policy policy = catalog.loadId("dev").policy;
    CHECK(policy.resources.cpu == 1);
    CHECK(policy.resources.processes == 9);
    CHECK(policy.filesystem.project == ProjectMode::Overlay);
    CHECK(catalog.loadFile(second).files.size() == 2);
}

TEST_CASE("a cycle or too long a chain of extends is refused") {
    const TempDir folder;
    const auto link = [&](const std::string& id, const std::string& parent) {
        folder.write(id + ".yaml", "id: " + id + "\nextends: " + parent);
    };
    link("a", "b");
    link("b", "a");
    link("self", "self");
    folder.write("p0.yaml", "id: p0");
    for (int step = 1; step <= 8; ++step) {
        link("p" + std::to_string(step), "p" + std::to_string(step - 1));
    }
    const PolicyCatalog catalog({folder.path()});
    CHECK_THROWS_WITH(catalog.loadId("a"), has("b.yaml:2:10: ") && has("a -> b -> a"));
    CHECK_THROWS_WITH(catalog.loadId("self"), has("extends itself"));
    CHECK(catalog.loadId("p7").files.size() == 8);
    CHECK_THROWS_WITH(catalog.loadId("p8"), has("limit of 8"));
}

TEST_CASE("an id never names a file outside the search order, and an edit is seen at once") {
    const TempDir folder;
    folder.write("mine.yaml", "id: mine\nresources: {cpu: 1}");
    const PolicyCatalog catalog({folder / "policies"});
    CHECK_THROWS_WITH(catalog.loadId("../mine"), has("there is no policy"));
    CHECK_THROWS_WITH(catalog.load("mine", folder.path()), has("there is no policy"));
    CHECK_THROWS_WITH(catalog.load("Minimal", folder.path()), has("did you mean \"minimal\"?"));
    CHECK(catalog.load("mine.yaml", folder.path()).policy.resources.cpu == 1);
    folder.write("mine.yaml", "id: mine\nresources: {cpu: 3}");
    CHECK(catalog.load("mine.yaml", folder.path()).policy.resources.cpu == 3);

    folder.write("policies/copy.yaml", "id: original");
    CHECK_THAT(catalog.loadId("copy").warnings.at(0), has("name the file after its id"));
}

TEST_CASE("every shipped policy loads with no warning, grants no host or mount, and is in the docs") {
    const std::string docs = readFile(sourceRoot() / "docs/policies.md");
    int count = 0;
    for (const auto& entry : std::filesystem::directory_iterator(sourceRoot() / "policies")) {
        if (entry.path().extension() == ".yaml") {
            const std::string id = entry.path().stem();
            INFO(id);
            const LoadedPolicy loaded = PolicyCatalog({installation::policyCatalog()}).loadId(id);
            CHECK(loaded.warnings == Words{});
            CHECK(loaded.policy.network.hosts.empty());
            CHECK(loaded.policy.filesystem.mounts.empty());
            CHECK_THAT(docs, has("| `" + id + "` |"));
            ++count;
        }
    }
    CHECK(count >= 13);
}

TEST_CASE("the shipped policies keep what their comments promise") {
    for (const char* id : {"service-isolated", "service-sandbox", "web-application", "key-custody"}) {
        const Policy policy = shipped(id);
        CHECK(policy.enforcement.mode == Enforcement::BestEffort);
        CHECK(policy.filesystem.project == ProjectMode::None);
        CHECK_FALSE(policy.resources.timeoutSeconds);
    }
    for (const char* id : {"minimal", "compiler"}) {
        for (const Control control : {Control::Memory, Control::Processes, Control::Cpu}) {
            CHECK_FALSE(requiredControls(shipped(id)).contains(control));
        }
    }
    CHECK(requiredControls(shipped("high-risk")).size() == 11);
}

TEST_CASE("the example in a shipped policy's comment is a policy") {
    for (const std::string id : {"ai-agent-restricted", "package-install", "coding-agent"}) {
        std::istringstream lines(readFile(sourceRoot() / "policies" / (id + ".yaml")));
        std::string example;
        for (std::string line; std::getline(lines, line);) {
            example += line.starts_with("#   ") ? line.substr(4) + '\n' : "";
        }
        const LoadedPolicy loaded = loadText(example);
        CHECK(loaded.warnings == Words{});
        CHECK(loaded.policy.network.hosts.size() + loaded.policy.network.credentials.size() == 1);
    }
}

TEST_CASE("the schemas have exactly the parser's keys, types, words and ranges") {
    const Json policy = parseJson(R"({"id": "p", "filesystem": {"mounts": [{"host": "/a"}], "home": "a",
        "login": {"home": "b", "files": ["f"]}}, "network": {"credentials":
        [{"secret": "K", "url": "https://a.test", "header": "K: {}", "urlVariable": "U"}],
        "rules": [{"host": "a.test"}]}})");
    SchemaCheck{policy, [](const std::string& text) { loadText(text); }}.walk(schemaOf("policy"), "");
    SchemaCheck{parseJson(R"({"id": "s", "command": "c", "port": 1})"),
                [](const std::string& text) { loadService(text); }}
        .walk(schemaOf("service"), "");
    SchemaCheck{parseJson(R"({"id": "w", "command": "c"})"), [](const std::string& text) { loadWorkload(text); }}.walk(
        schemaOf("workload"), "");
}

TEST_CASE("the policy schema has the parser's defaults, and the docs have each of its keys") {
    const Json schema = schemaOf("policy");
    const std::string docs = readFile(sourceRoot() / "docs/policies.md");
    Json defaults = parseJson(policyToJsonText({.filesystem = {.project = ProjectMode::Overlay}}));
    defaults["filesystem"]["project"] = nameOf(Policy{}.filesystem.project); // with none, `hide` is not written
    for (const auto& section : schema["properties"].items()) {
        const Json keys = section.value().value("properties", Json::object());
        for (const auto& key : keys.items()) {
            INFO(key.key());
            CHECK_THAT(docs, has('`' + key.key() + '`'));
            if (key.value().contains("default")) {
                CHECK(key.value()["default"].dump() == defaults[section.key()][key.key()].dump());
            }
        }
    }
}

TEST_CASE("a flag that ends in .json is not taken for a JSON file") {
    const PolicyCatalog catalog({sourceRoot() / "policies"});
    const Policy policy =
        catalog.loadId("dev", {.set = {"filesystem.homeFiles.settings.json=text"}, .allow = {"host.json"}}).policy;
    CHECK(policy.filesystem.homeFiles.at("settings.json") == "text");
    CHECK(policy.network.hosts.back() == parseHostRule("host.json"));
}

} // namespace sandboxd::test
