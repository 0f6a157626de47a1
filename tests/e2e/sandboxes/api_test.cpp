#include "tests/e2e/sandboxes/with_project.hpp"
#include "tests/support/rpc_client.hpp"

namespace sandboxd::test {
namespace {

struct Heard {
    std::vector<std::string> methods;
    std::map<std::string, std::string> output;
    Json result;
};

Heard callAndListen(const Daemon& daemon, const std::string& method, const Json& params) {
    RpcClient client(daemon.socket());
    client.request(1, method, params);
    Heard heard;
    Json message = client.receive();
    for (; message.contains("method"); message = client.receive()) {
        heard.methods.push_back(message["method"]);
        if (message["method"] == "run.output") {
            heard.output[message["params"]["stream"]] += message["params"]["text"].get<std::string>();
        }
    }
    CHECK(client.takeDescriptors().empty());
    heard.result = message.at("result");
    return heard;
}

} // namespace

TEST_CASE_METHOD(WithProject, "a program keeps a session under an inline policy, and puts files in it") {
    const Json made =
        daemon.call("sandbox.create",
                    {{"name", "session"},
                     {"inlinePolicy", R"({"id": "mine", "extends": "default", "filesystem": {"project": "none"}})"}});
    CHECK(made.at("sandbox").at("policy") == "mine");
    const auto call = [&](const std::string& method, Json params) {
        params["id"] = "session";
        return daemon.call(method, params);
    };
    call("files.write", {{"path", "/tmp/a/b/tool"}, {"data", "#!/bin/sh\n"}, {"mode", 0755}});
    call("files.write", {{"path", "/tmp/a/b/tool"},
                         {"data", "printf '\\377\\000' >/tmp/a/raw; ln -s raw /tmp/a/link\n"},
                         {"append", true}});
    CHECK(call("exec", {{"command", {"/tmp/a/b/tool"}}}).at("exitCode") == 0);
    call("sandbox.stop", Json::object());

    CHECK(call("files.read", {{"path", "/tmp/a/raw"}}).at("data") == Json{{"hex", "ff00"}});
    const Json part = call("files.read", {{"path", "/tmp/a/b/tool"}, {"offset", 2}, {"length", 4}});
    CHECK(part.at("data") == "/bin");
    CHECK(part.at("more") == true);
    CHECK(recordOf(part.at("runId")).at("sandbox") == "session");
    const Json entries = call("files.list", {{"path", "/tmp/a"}}).at("entries");
    REQUIRE(entries.size() == 3);
    CHECK(entries[0].at("kind") == "directory");
    CHECK(entries[1].at("target") == "raw");
    CHECK(entries[2].at("bytes") == 2);

    CHECK_THROWS_WITH(call("files.read", {{"path", "/tmp/a/link"}}), has("symbolic link"));
    CHECK_THROWS_WITH(call("files.write", {{"path", "/tmp/a/link"}}), has("symbolic link"));
    CHECK_THROWS_WITH(call("files.read", {{"path", "/dev/zero"}}), has("no regular file"));
    CHECK_THROWS_WITH(call("files.read", {{"path", "/tmp/a/raw"}, {"length", 1 << 30}}), has("at most"));
    CHECK_THROWS_WITH(call("files.write", {{"path", "/usr/x"}, {"data", std::string(1 << 20, 'x')}}), has("Read-only"));
    CHECK_THROWS_WITH(call("files.list", {{"path", std::string("/tmp\0x", 6)}}), has("NUL"));
    call("sandbox.fork", {{"name", "copy"}});
    call("sandbox.remove", Json::object());
    CHECK(daemon.call("sandbox.list").at("sandboxes").at(0).at("name") == "copy");
}

TEST_CASE_METHOD(WithProject, "output comes as notifications, in whole characters") {
    const Heard heard = callAndListen(daemon, "run",
                                      {{"command", {"sh", "-c", "cat; yes ä€ | head -n 50000; echo oops >&2; exit 4"}},
                                       {"io", "notifications"},
                                       {"stdin", "in\n"}});
    CHECK(heard.methods.at(0) == "run.started");
    CHECK(heard.output.at("stdout").size() == 3 + 50000 * 6);
    CHECK(heard.output.at("stderr") == "oops\n");
    CHECK(heard.result.at("exitCode") == 4);
}

TEST_CASE_METHOD(WithProject, "run.started is sent when the output is captured too") {
    const Heard heard = callAndListen(daemon, "run", {{"command", {"echo", "hi"}}});
    CHECK(heard.methods == Words{"run.started"});
    CHECK(heard.result.at("stdout") == "hi\n");
}

TEST_CASE_METHOD(WithProject, "a program can detach a command, and attach to it later") {
    create();
    const Json started = daemon.call(
        "exec",
        {{"id", "work"},
         {"detach", true},
         {"command", {"sh", "-c", "echo early; until test -e /tmp/go; do sleep 0.02; done; echo late; exit 5"}}});
    CHECK(started.at("detached") == true);
    CHECK(started.at("evidence").at("status") == "running");
    daemon.call("files.write", {{"id", "work"}, {"path", "/tmp/go"}});
    const Heard heard = callAndListen(daemon, "attach", {{"id", started.at("runId")}});
    CHECK(heard.output.at("stdout") == "early\nlate\n");
    CHECK(heard.result.at("exitCode") == 5);
    CHECK(daemon.call("attach", {{"id", "work"}, {"io", "capture"}}).at("stdout") == "early\nlate\n");
}

} // namespace sandboxd::test
