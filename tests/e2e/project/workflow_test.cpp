#include "tests/e2e/project/user.hpp"

namespace sandboxd::test {

TEST_CASE_METHOD(User, "an existing virtualenv works inside") {
    host("python3 -m venv .venv; echo 'print(42)' >$(echo .venv/lib/*/site-packages)/answer.py");
    const Outcome outcome = inside("dev", ". .venv/bin/activate; python -m answer; pip --version");
    CHECK_THAT(outcome.out, has("42\n") && has(daemon.project() / ".venv/lib"));
}

TEST_CASE_METHOD(User, "an existing CMake build directory rebuilds only what changed, inside and after apply") {
    daemon.project().write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\nproject(app C)\n"
                                             "add_executable(app main.c same.c)\n");
    host("echo 'int main(void) { return 1; }' >main.c; echo 'int same;' >same.c; cmake -B build; cmake --build build");
    const Outcome outcome = inside("dev", "sed -i s/1/0/ main.c; cmake --build build; build/app");
    CHECK(outcome.exitCode == 0);
    CHECK_THAT(outcome.out, has("main.c.o") && !has("same.c.o"));
    CHECK_THAT(host("sandboxctl changes apply last; build/app; cmake --build build"), !has("Building"));
}

TEST_CASE_METHOD(User, "a mount whose link leads outside it gets a warning, until the target is mounted too") {
    host("mkdir -p ~/tool/bin ~/real; cp /bin/true ~/real/cc; ln -s ~/real/cc ~/tool/bin/cc");
    daemon.policy("half", "extends: dev\nfilesystem: {mounts: [{host: ~/tool}]}\n");
    daemon.policy("whole", "extends: dev\nfilesystem: {mounts: [{host: ~/tool}, {host: ~/real}]}\n");
    const std::string program = daemon.home() / "tool/bin/cc";
    CHECK_THAT(inside("half", program).err, has("outside what is mounted"));
    const Outcome whole = inside("whole", program);
    CHECK(whole.exitCode == 0);
    CHECK_THAT(whole.err, !has("outside what is mounted"));
}

TEST_CASE_METHOD(User, "a learned policy runs the same job under strict with no violation") {
    const std::string port = std::to_string(freePort());
    Background server(shellCommand("exec python3 -u -m http.server -b 127.0.0.1 " + port));
    server.readUntil("Serving");
    // `minimal` denies unshare by name, and clone by its flags. ENOSPC is past the filter: the host restricts
    // namespaces.
    daemon.project().write("job.py", R"py(import ctypes, errno, subprocess, sys
libc, new_user, stack = ctypes.CDLL(None, use_errno=True), 0x10000000, ctypes.create_string_buffer(1 << 16)
top = ctypes.c_void_p(ctypes.addressof(stack) + len(stack))
results = [subprocess.call(["curl", "-sfo/dev/null", "--noproxy", "", "http://127.0.0.1:" + sys.argv[1]]) == 0,
           libc.clone(libc.getpid, top, new_user | 17, None) > 0 or ctypes.get_errno() == errno.ENOSPC,
           libc.unshare(0) == 0]
print(results)
sys.exit(not all(results))
)py");
    const std::string job = " --ro . -- python3 /workspace/input/job.py " + port;
    REQUIRE(host("! sandboxctl run -p minimal" + job) == "[False, False, False]\n");
    CHECK_THAT(host("sandboxctl policy learn --from last"), has("allow: [clone, unshare]"));

    CHECK_THAT(host("sandboxctl policy learn -p minimal" + job + " >~/learned.yaml; cat ~/learned.yaml"),
               has("mode: strict") && has("hosts: [\"127.0.0.1:" + port + "\"]") && has("allow: [clone, unshare]"));
    const Json result = parseJson(host("sandboxctl run --json -p ~/learned.yaml" + job));
    CHECK(result.at("stdout").get<std::string>() == "[True, True, True]\n");
    CHECK(result.at("evidence").at("violations").empty());

    CHECK_THAT(daemon.ctl({"policy", "learn", "--from", "last"}).err, has("name its file with -p"));
    CHECK_THAT(host("sandboxctl policy learn --from last -p ~/learned.yaml"), has("127.0.0.1:" + port));
}

TEST_CASE_METHOD(User, "the example build yields its program, and is kept from what it does outside a sandbox") {
    REQUIRE_THAT(host("cp -r \"$EXAMPLES/build\" copy; touch ~/diary; make -C copy snoop"),
                 has("source: done") && has("directory: done"));
    CHECK_THAT(host("sandboxctl run -p compiler --workload \"$EXAMPLES/build\" --out built"),
               has("source: blocked") && has("directory: blocked"));
    CHECK(host("built/hello") == "Hello from an untrusted build\n");
}

TEST_CASE_METHOD(User, "the example agent discards what fails, and leaves the first attempt that passes for review") {
    const std::string feedback = host("printf '%s\\n' 'echo 41 >answer' false 'echo 42 >answer' 'echo 420 >answer' |"
                                      "PYTHONPATH=$EXAMPLES/../client/python "
                                      "python3 -B \"$EXAMPLES/agent/agent.py\" 'grep 42 answer'");
    CHECK_THAT(feedback, has("\"exitCode\": 1") && has("\"changed\": [\"answer\"]"));
    CHECK(daemon.call("changes.list").at("pending").size() == 1);
    CHECK(host("ls; sandboxctl changes apply last >&2; cat answer") == "42\n");
}

TEST_CASE_METHOD(User, "the example web service answers on the host's loopback, and exec enters it") {
    const std::string port = std::to_string(freePort());
    host("cp -r \"$EXAMPLES/web\" web; sed -i s/8080/" + port + "/ web/service.yaml; sandboxctl service up ./web");
    const std::string fetch = "curl -sf --noproxy '*' http://127.0.0.1:" + port;
    const std::string page = host(fetch);
    CHECK_THAT(page, has("Hello from a sandbox") && has("\"canWriteOwnCode\": false"));
    CHECK(host("sandboxctl exec web -- " + fetch) == page);
    CHECK(host("sandboxctl exec web -t -- sh -c 'pwd; id -u'") == "/workspace/app\r\n65534\r\n");
    CHECK_THAT(daemon.ctl({"exec", "web", "--", "unshare", "-U", "true"}).err, has("Operation not permitted"));
    CHECK(host(fetch) == page);
}

} // namespace sandboxd::test
