#include "tests/common/policy/loading.hpp"

#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/stat.h>

namespace sandboxd::test {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

void checkRefused(const Cases& cases) {
    for (const auto& [keys, message] : cases) {
        INFO(keys.substr(0, 200));
        CHECK_THROWS_WITH(loadKeys(keys), has(message));
    }
}

std::string repeated(const std::string& text, int times) {
    std::string result;
    while (times-- > 0) {
        result += text;
    }
    return result;
}

std::string credentialKeys(const std::string& url, const std::string& header = "X-Key: {}") {
    return "network:\n  credentials:\n    - {secret: KEY, urlVariable: URL, url: \"" + url + "\", header: \"" + header +
           "\"}";
}

} // namespace

TEST_CASE("a policy needs only an id") {
    const LoadedPolicy loaded = loadText("id: p\ndescription:");
    CHECK(policyToJsonText(loaded.policy) == policyToJsonText(Policy{.id = "p"}));
    CHECK(requiredControls(loaded.policy).size() == 11);
    CHECK(loaded.warnings.empty());
    CHECK_THROWS_WITH(loadText("description: x"), has("p.yaml:1:1: the key \"id\" is missing"));
}

TEST_CASE("each value is read into its one spelling") {
    const LoadedPolicy loaded = loadKeys(R"(
enforcement: {mode: Best-Effort, requiredControls: [CPU, memory, cpu]}
filesystem:
  root: custom
  rootPath: ~/roots//debian/
  writable: [/b/, /a/./c, /b]
  project: overlay
  hide: [./secrets/]
  mounts:
    - {host: ~, inside: /home/me, optional: True}
network: {mode: allowlist, hosts: [Example.TEST.:443, "[0:0::1]"]}
resources: {cpu: .5, memoryMb: 1e3, timeoutSeconds: Unlimited, addressSpaceMb: off}
process: {capabilities: [cap_net_raw], environment: {ONE: 1, MODE: 010, FLAG: no}}
syscalls: {deny: [PTRACE, socketcall, s390_runtime_instr]}
devices: {allow: [null, /dev/net/tun]})");
    const Policy& policy = loaded.policy;
    CHECK(loaded.warnings.empty());
    CHECK(policy.enforcement.mode == Enforcement::BestEffort);
    CHECK(requiredControls(policy) == std::set{Control::Memory, Control::Cpu});
    CHECK(policy.filesystem.rootPath == "~/roots/debian");
    CHECK(policy.filesystem.writable == std::vector{SandboxPath("/b"), SandboxPath("/a/c")});
    CHECK(policy.filesystem.hide == Words{"secrets"});
    CHECK(policy.filesystem.mounts.at(0).host == "~");
    CHECK(policy.filesystem.mounts.at(0).optional);
    CHECK(policy.network.hosts == std::vector<HostRule>{{"example.test", false, 443}, {"::1", true, {}}});
    CHECK(policy.resources.cpu == 0.5);
    CHECK(policy.resources.memoryMb == 1000);
    CHECK_FALSE(possibleControls(policy).contains(Control::Timeout));
    CHECK(capabilityNumber(policy.process.capabilities.at(0)) == CAP_NET_RAW);
    CHECK(capabilityNumber("CHECKPOINT_RESTORE") == CAP_CHECKPOINT_RESTORE);
    CHECK(policy.process.environment ==
          std::map<std::string, std::string>{{"ONE", "1"}, {"MODE", "010"}, {"FLAG", "no"}});
    CHECK(policy.syscalls.deny == Words{"ptrace", "socketcall", "s390_runtime_instr"});
    CHECK(policy.devices.allow == Words{"null", "net/tun"});
}

TEST_CASE("a file reads the same however an editor saved it") {
    std::string utf16 = "\xff\xfe";
    for (const char letter : std::string("id: p\r\ndescription: caf\xe9\r\ndevices: {allow: [null]}\r\n")) {
        utf16 += {letter, '\0'};
    }
    const Cases files{
        {"p.yaml", "\xef\xbb\xbfid: p\r\n\r\ndescription: café  \r\ndevices:\r\n  allow:\r\n  - null"},
        {"p.yaml", "---\rid: p\rdescription: 'café' # note\rnetwork:\rdevices: {allow: [null]}\r...\r"},
        {"p.yaml", utf16},
        {"p.json",
         "\xef\xbb\xbf{\r\n\t\"id\"\r\n:\"p\",\"description\":\"caf\\u00e9\",\"devices\":{\"allow\":[\"null\"]}}"},
        {"p", "\n{\"id\"\n:\t\"p\", \"description\": \"café\", \"devices\": {\"allow\": [\"null\"]}}\n\n"},
        {"p", "{id: p, description: café, devices: {allow: [null]}}"},
    };
    for (const auto& [name, text] : files) {
        INFO(text);
        CHECK(policyToJsonText(loadText(text, name).policy) ==
              policyToJsonText({.id = "p", .description = "café", .devices = {{"null"}}}));
    }
    CHECK(loadText(R"({"id": "p", "description": "\ud83d\ude00\/"})", "p.json").policy.description == "😀/");
    CHECK_THROWS_WITH(loadKeys("description: caf\xe9"), has(":2:17: this is not UTF-8"));
}

TEST_CASE("a typo gets its line, its column and the word that was meant") {
    checkRefused({
        {"resources:\n  memoryMB: 64", R"(p.yaml:3:3: resources: unknown key "memoryMB"; did you mean "memoryMb"?)"},
        {"network:\n  mode: alowlist", ":3:9: network.mode: expected one of none,"},
        {"network:\n  mode: alowlist", "did you mean \"allowlist\"?"},
        {"process: {capabilities: [NET_RAV]}", "did you mean \"NET_RAW\"?"},
        {"extends: defualt", ":2:10: extends: there is no policy \"defualt\"; did you mean \"default\"?"},
        {"memoryMb: 64", "it belongs under resources"},
        {"resources:\ntimeoutSeconds: 64", "it belongs under resources"},
    });
    CHECK_THROWS_WITH(loadText("{\"id\": \"p\",\n \"description\": \"é\", \"netwrk\": {}}", "p.json"),
                      has("p.json:2:22: unknown key \"netwrk\"; did you mean \"network\"?"));
    CHECK_THROWS_WITH(loadText(R"({"id":"p","network":{"hostPorts":[1,2 , 0]}})", "p.json"), has("p.json:1:41: "));
}

TEST_CASE("all faults of a file are reported together, in its order") {
    CHECK_THROWS_WITH(loadKeys("devices: 1\nnetwork: 2"),
                      has(":2:10: devices") && has("`key: value`\n") && has(":3:10: network"));
    CHECK_THROWS_WITH(loadKeys("network: {hostPorts: [" + repeated("x, ", 50) + "]}"), has("and 30 more"));
}

TEST_CASE("a value of the wrong type, or one that could mean two things, is refused") {
    checkRefused({
        {"resources: {memoryMb: \"64\"}", "found the text \"64\""},
        {"resources: {memoryMb: 2G}", "no quotes or unit"},
        {"resources: {memoryMb: 0100}", "octal"},
        {"resources: {memoryMb: 64.000}", "thousands"},
        {"resources: {processes: 1.5}", "a whole number"},
        {"resources: {cpu: 0}", "above 0"},
        {"resources: {cpu: nan}", "above 0"},
        {"resources: {timeoutSeconds: never}", "or unlimited"},
        {"resources:\n  memoryMb:\n  cpu: 1", ":3:3: resources.memoryMb: expected a whole number"},
        {"network: {proxyEnv: yes}", "true or false"},
        {"network: {hosts: a.test}", "expected a list"},
        {"enforcement:\n  requiredControls:", "[] for none"},
        {"description: null", "expected text"},
        {"description: \"a\\0b\"", "NUL"},
        {"process: {environment: {A=B: c}}", "not the name of a variable"},
        {"process: {allowedEnvironment: [AWS_*]}", "not the name of a variable"},
        {"filesystem: {writable: [out]}", "not an absolute path"},
        {"filesystem: {hide: [a/../../b]}", "not a path within the project"},
        {"filesystem: {hide: [\"*.pem\"]}", "patterns are not expanded"},
        {"devices: {allow: [../etc/passwd]}", "not a path within /dev"},
    });
    CHECK_THROWS_WITH(loadText(R"({"id": 12})", "p.json"), has("expected text, but found 12"));
    CHECK_THROWS_WITH(loadText(R"({"id": "p", "network": null})", "p.json"), has("but found null"));
}

TEST_CASE("what a lenient parser would let pass is refused") {
    checkRefused({
        {"id: q", ":2:1: the key \"id\" is repeated; join it with the one on line 1"},
        {"devices: &a {allow: [*a]}", "inside the value that it names"},
        {"---\nid: q", ":2:1: the document has ended"},
        {"description: \"open\nnetwork: {mode: none}", "close the quotation mark"},
        {"network:\n\tmode: none", "not tabs"},
        {"%network: {mode: loopback}", ":2:1: this line starts with %"},
        {"description:\u00a0text\nnetwork: {}", "no-break space"},
        {"```", "Markdown fence"},
        {"description: !!binary aGk=", "tags"},
        {"network:\n  hosts:\n    - *.example.test", "no wildcards"},
        {"\x04network: {}", ":2:1: a control character"},
    });
    CHECK_THROWS_WITH(loadText(","), has("the document has ended"));
    CHECK_THROWS_WITH(loadText("{id: p} junk"), has("the document has ended"));
    CHECK_THROWS_WITH(loadText("", "p.json"), has("the file is empty"));
    CHECK_THROWS_WITH(loadText("# nothing\n"), has("the file is empty"));
    CHECK_THROWS_WITH(loadText(R"({"id": "p", "id": "q"})", "p.json"), has(":1:13: the key \"id\" is repeated"));
    CHECK_THROWS_WITH(loadText("{\"id\": \"p\",\n}", "p.json"), has(":2:1: invalid JSON"));
}

TEST_CASE("aliases work, and input past a bound is refused") {
    CHECK(loadKeys("process: {user: &u 7, group: *u}").policy.process.group == 7);
    std::string bomb = "a0: &a0 [x, x]\n";
    for (int level = 1; level < 40; ++level) {
        const std::string last = "*a" + std::to_string(level - 1);
        bomb += fmt::format("a{0}: &a{0} [{1}, {1}]\n", level, last);
    }
    checkRefused({
        {bomb, "limit of 10000"},
        {"a: &a " + repeated("x", 20000) + "\nb: [" + repeated("*a, ", 60) + "]", "limit of 1048576 bytes"},
        {"a: " + repeated("[", 5000), "limit of 16"},
        {"# " + repeated("x", 300000), "limit of 262144 bytes"},
    });
    CHECK_THROWS_WITH(loadText(repeated("[", 100000), "p.json"), has("limit of 16"));
}

TEST_CASE("a policy that is unsafe or could never run is refused") {
    checkRefused({
        {"network: {mode: unrestricted}\nenforcement: {requiredControls: [network]}", ":3:33: enforcement.required"},
        {"network: {mode: allowlist, hosts: [\"*.example.test\"]}", "wildcard, which would admit"},
        {"process: {capabilities: [CAP_SYS_ADMIN]}", "undo the other controls"},
        {"process: {capabilities: [sys_ptrace]}", "undo the other controls"},
        {"syscalls: {deny: [execve]}", "no program can start"},
        {"syscalls: {profile: custom, allow: [execve]}", "without exit_group"},
        {"filesystem: {root: custom}", "set filesystem.rootPath"},
        {"filesystem: {readOnly: [/a], writable: [/a/]}", "keep it in one list"},
        {"filesystem: {mounts: [{host: /a}, {host: /b, inside: /a}]}", "two mounts"},
        {credentialKeys("http://api.test"), "in the clear"},
        {credentialKeys("http://127.0.0.1.test"), "in the clear"},
        {credentialKeys("https://me:key@api.test"), "no user"},
        {credentialKeys("https://api.test/a/../b"), "path holds"},
        {credentialKeys("https://api.test", "X-Key: none"), "{} once"},
        {credentialKeys("https://api.test", "A: {}\\r\\nB: c"), "not one HTTP header"},
        {credentialKeys("https://api.test", "Host: {}"), "frames the request"},
        {credentialKeys("https://api.test") + "\n  mode: unrestricted", "cannot work"},
        {credentialKeys("https://api.test") + "\nprocess: {allowedEnvironment: [KEY]}", "caller's value in"},
        {credentialKeys("https://api.test") + "\nprocess: {environment: {URL: x}}", "process.environment too"},
    });
}

TEST_CASE("a key that cannot take effect gets one warning, and is left out") {
    struct Idle {
        std::string keys, sameAs, warning;
    };
    for (const Idle& idle : std::vector<Idle>{
             {"network: {hosts: [a.test]}", "", ":2:18: network.hosts: has no effect with network.mode none"},
             {"network: {proxyEnv: true}", "", "proxyEnv: has no effect"},
             {"network: {allowPrivate: true}", "", "allowPrivate: has no effect"},
             {"network: {dns: system}", "", "dns: has no effect"},
             {"network: {mode: unrestricted, hostPorts: [1]}", "network: {mode: unrestricted}", "hostPorts: has no"},
             {"filesystem: {hide: [key]}", "", "hide: has no effect without a project"},
             {"filesystem: {protect: [key]}", "", "protect: has no effect without a project"},
             {"filesystem: {rootPath: /r}", "", "rootPath: has no effect"},
             {"syscalls: {profile: none, allow: [bpf]}", "syscalls: {profile: none}", "with profile none"},
             {"syscalls: {allow: [bpf], deny: [bpf]}", "syscalls: {deny: [bpf]}", "bpf stays denied"},
             {"syscalls: {deny: [ptrac]}", "", "skipped; did you mean \"ptrace\"?"},
             {"process: {environment: {SANDBOX_PORT: 1}}", "", "sandboxd sets this"},
             {"devices: {allow: [pts/0]}", "devices: {allow: []}", "always has its own"},
         }) {
        INFO(idle.keys);
        const LoadedPolicy loaded = loadKeys(idle.keys);
        REQUIRE(loaded.warnings.size() == 1);
        CHECK_THAT(loaded.warnings[0], has(idle.warning));
        CHECK(policyToJsonText(loaded.policy) == policyToJsonText(loadKeys(idle.sameAs).policy));
    }
    CHECK_THAT(loadKeys("network: {mode: allowlist, dns: disabled, hosts: [a.test]}").warnings.at(0), has("never"));
    CHECK_THAT(loadKeys(credentialKeys("https://a.test") + "\n  dns: disabled").warnings.at(0), has("never reached"));
    CHECK_THAT(
        loadKeys("resources: {outputBytes: unlimited}\nenforcement: {requiredControls: [output]}").warnings.at(0),
        has("every run is refused"));
}

TEST_CASE("credentials and host ports need no allowlist") {
    const LoadedPolicy loaded =
        loadKeys(credentialKeys("https://API.test/v1/", "Authorization:  Bearer {}") + "\n  hostPorts: [5432]");
    CHECK(loaded.warnings.empty());
    CHECK(loaded.policy.network.hostPorts == std::vector<std::uint16_t>{5432});
    const Credential& credential = loaded.policy.network.credentials.at(0);
    CHECK(credential.url.origin == HostRule{"api.test", false, 443});
    CHECK(credential.url.path == "/v1");
    CHECK(credential.headerName == "Authorization");
    CHECK(credential.headerTemplate == "Bearer {}");
}

TEST_CASE("a service runs its command, entrypoint and arguments, and is published as its transport suggests") {
    const ServiceManifest web = loadService("args: [--port, 8080]\nentrypoint: app.py\ncommand: python3\nid: web\n"
                                            "port: 8080\nrestart: no\nruntimes: [bwrap, other]\n");
    CHECK(web.command == Words{"python3", "app.py", "--port", "8080"});
    CHECK(web.publish == Publish::Direct);
    CHECK(web.runtimes == Words{"bwrap", "other"});
    CHECK(loadService(R"({"id": "a", "command": "b", "transport": "unix-socket"})", "service.json").publish ==
          Publish::None);

    const std::string start = "id: a\ncommand: b\n";
    CHECK_THROWS_WITH(loadService(start), has("\"port\" is missing"));
    CHECK_THROWS_WITH(loadService(start + "transport: unix-socket\npublish: proxy"), has("\"port\" is missing"));
    CHECK_THROWS_WITH(loadService(start + "transport: unix-socket\npublish: direct"), has(":4:10: publish: direct"));
    CHECK_THROWS_WITH(loadService(start + "port: 1\nhealthPath: \"/\\r\\nX: y\""), has("not the path of a URL"));
}

TEST_CASE("a workload's entrypoint only describes it") {
    const WorkloadManifest job = loadWorkload("id: a\ncommand: sh\nentrypoint: run.sh\nargs: [run.sh]\nrisk: benign\n"
                                              "expected: {outcome: timeout, contains: [done]}");
    CHECK(job.command == Words{"sh", "run.sh"});
    REQUIRE(job.expected);
    CHECK(job.expected->outcome == Outcome::Timeout);
    CHECK(job.expected->contains == Words{"done"});
}

TEST_CASE("a manifest is found in any letter case, and one in lower case comes first") {
    const TempDir folder;
    folder.write("SERVICE.YAML", "id: upper\ncommand: sh\nport: 8080\n");
    folder.write("Manifest.Json", R"({"id": "mixed", "command": "sh"})");
    CHECK(loadServiceManifest(folder.path()).id == "upper");
    CHECK(loadWorkloadManifest(folder.path()).id == "mixed");
    folder.write("Service.yml", "id: other\ncommand: sh\nport: 8080\n");
    CHECK_THROWS_WITH(loadServiceManifest(folder.path()), has("remove one of them"));
    folder.write("service.yaml", "id: lower\ncommand: sh\nport: 8080\n");
    CHECK(loadServiceManifest(folder.path()).id == "lower");
}

TEST_CASE("a hostile manifest cannot block, lead out of its directory or drive the terminal") {
    const TempDir folder;
    const HostPath manifest = folder / "job/manifest.yaml";
    folder.write("job/inner/real.yaml", "id: inside\ncommand: sh\n");
    folder.write("outside.yaml", "id: outside\ncommand: sh\n");
    CHECK_THROWS_WITH(loadWorkloadManifest(folder / "job"), has("holds no manifest"));

    std::filesystem::create_symlink("inner/real.yaml", manifest);
    CHECK(loadWorkloadManifest(folder / "job").id == "inside");
    std::filesystem::remove(manifest);
    std::filesystem::create_symlink("../outside.yaml", manifest);
    CHECK_THROWS_WITH(loadWorkloadManifest(folder / "job"), has("leads to no file in its directory"));
    std::filesystem::remove(manifest);

    REQUIRE(::mkfifo(manifest.c_str(), 0600) == 0);
    CHECK_THROWS_WITH(loadWorkloadManifest(folder / "job"), has("not a regular file"));
    CHECK_THROWS_WITH(PolicyCatalog().loadFile(manifest), has("not a regular file"));
    folder.write("job/manifest.json", "{}");
    CHECK_THROWS_WITH(loadWorkloadManifest(folder / "job"), has("remove one of them"));

    CHECK_THROWS_WITH(loadWorkload("id: a\ncommand: b\n\"\\e[2J\\n\": 1"), has(R"("\x1b[2J\n")"));
}

} // namespace sandboxd::test
