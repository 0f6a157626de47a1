// What a service is given, and how it is reached.

#include "common/sys/file.hpp"
#include "common/sys/unix_socket.hpp"
#include "tests/e2e/services/subject.hpp"
#include "tests/support/catch.hpp"

#include <filesystem>

namespace sandboxd::test {
namespace {

constexpr const char* secretValue = "correct-horse-battery";

HostPath storeSecret(const Daemon& daemon, std::string_view content) {
    const HostPath folder = daemon.configDirectory() / "secrets";
    ensureOwnDirectory(folder);
    replaceFile(folder / "SIGNING_KEY", content);
    return folder / "SIGNING_KEY";
}

Outcome upWithSecret(const Subject& subject, const std::string& value) {
    Command command = subject.upCommand();
    command.environment["SIGNING_KEY"] = value;
    command.environment["OTHER_KEY"] = value;
    return run(command);
}

/// Gives the message.
std::string refusalOfUp(const Subject& subject, const Texts& options = {}) {
    const Outcome outcome = subject.tryUp(options);
    CHECK(outcome.exitCode == 1);
    return outcome.err;
}

} // namespace

TEST_CASE("the example is published from a sandbox that has only a loopback") {
    const Daemon daemon;
    const TempDir copy;
    const std::uint16_t port = freePort();
    std::string manifest = readFile(sourceRoot() / "examples/web/service.yaml");
    copy.write("service.yaml", manifest.replace(manifest.find("port: 8080"), 10, "port: " + std::to_string(port)));
    copy.write("server.py", readFile(sourceRoot() / "examples/web/server.py"));
    const Outcome outcome = daemon.ctl({"service", "up", copy.path()});
    CHECK_THAT(outcome.out, has("web is healthy at http://127.0.0.1:" + std::to_string(port)) && has("loopback"));
    CHECK_THAT(fetch(port, "/"), has("\"lo\"") && has("\"canWriteOwnCode\": false"));
}

TEST_CASE("an unchanged http.server is published, with no health path") {
    const Daemon daemon;
    const Subject subject(daemon);
    subject.rewrite({"entrypoint: ~", "healthPath: ~",
                     "args: [-m, http.server, -b, 127.0.0.1, '" + std::to_string(subject.port()) + "']"});
    subject.directory().write("page", "a page");
    subject.up();
    CHECK(fetch(subject.port(), "/page") == "a page");
}

TEST_CASE("each row of the transport and publish table is reached as it says") {
    const Daemon daemon;
    const std::uint16_t hostPort = freePort();
    const Fd hostListener = listenOn(hostPort);
    const auto [keys, published, sharesNetwork] = GENERATE(table<Texts, bool, bool>({
        {Texts{"transport: unix-socket"}, true, false},
        {Texts{"transport: unix-socket", "publish: ~"}, false, false},
        {Texts{"publish: none"}, false, false},
        {Texts{"transport: tcp"}, true, false},
        {Texts{"publish: ~", "policy: service-sandbox"}, true, true},
    }));
    CAPTURE(keys);
    const Subject subject(daemon, keys);
    subject.up();
    CHECK(subject.call("/variable/SANDBOX_PORT") == std::to_string(subject.port()));
    if (published) {
        CHECK(fetch(subject.port(), "/life") == subject.call("/life"));
    } else {
        CHECK(!connectTo(subject.port()));
    }
    CHECK(subject.call("/reach/" + std::to_string(hostPort)) == (sharesNetwork ? "True" : "False"));
    CHECK(hasVisitor(hostListener.get()) == sharesNetwork);
    subject.down();
    CHECK(!connectTo(subject.port()));
}

TEST_CASE("a service starts in its own directory, read-only, with its arguments and variables") {
    const Daemon daemon;
    const Subject subject(daemon, {"args: [one, 'two words']", "transport: unix-socket", "publish: ~", "port: ~"});
    subject.up();
    CHECK(subject.call("/place") == "/workspace/app False ['one', 'two words']");
    CHECK(subject.call("/variable/SANDBOX_RUNTIME") == testedRuntime());
    CHECK(subject.call("/variable/SANDBOX_PORT") == "unset");
}

TEST_CASE("a pairing that cannot work is refused with the ways out, and the refusal is recorded") {
    const Daemon daemon;
    const Subject subject(daemon, {"publish: ~"});
    CHECK_THAT(refusalOfUp(subject), has("publish: proxy") && has("unrestricted"));
    subject.rewrite({"policy: service-sandbox"});
    CHECK_THAT(refusalOfUp(subject), has("shares the host's network") && has("publish: direct"));
    subject.rewrite({"runtimes: [unshare]"});
    CHECK_THAT(refusalOfUp(subject), has("may run only under unshare"));
    CHECK(subject.recorded("/status") == Texts(3, "blocked"));
    CHECK(subject.recorded("/verdict") == Texts(3, "not-executed"));
    CHECK(!connectTo(subject.port()));
    subject.rewrite({"transport: unix-socket", "publish: direct"});
    CHECK_THAT(refusalOfUp(subject), has("its transport is unix-socket"));
}

TEST_CASE("a port or an id that is in use fails up cleanly, and says who has it") {
    const Daemon daemon;
    const Subject first(daemon);
    {
        const Fd stranger = listenOn(first.port());
        CHECK_THAT(refusalOfUp(first), has("is in use by another program"));
        first.rewrite({"publish: direct", "policy: service-sandbox"});
        CHECK_THAT(refusalOfUp(first), has("is in use by another program"));
        CHECK(!hasVisitor(stranger.get()));
    }
    first.rewrite({});
    first.up();
    const std::string life = first.call("/life");
    const Subject samePort(daemon, {"port: " + std::to_string(first.port())}, "second");
    CHECK_THAT(refusalOfUp(samePort), has("in use by service \"subject\"") && has("service down subject"));
    CHECK(samePort.recorded("/status") == Texts{"blocked"});
    CHECK_THAT(refusalOfUp(Subject(daemon)), has("is up already, from " + first.directory().path().native()));
    CHECK(fetch(first.port(), "/life") == life);
}

TEST_CASE("a service that swaps its socket for a link to a host socket gets nothing") {
    const Daemon daemon;
    const TempDir host;
    const Fd listener = listenUnix(host / "host.sock");
    const Subject subject(daemon, {"transport: unix-socket"});
    subject.up();
    const std::string target = GENERATE("", "../../../../../../../..") + (host / "host.sock").native();
    REQUIRE(subject.call("/relink/" + target) == target);
    CHECK(daemon.ctl({"service", "call", "subject", "/life"}).exitCode == 1);
    CHECK(receive(connectTo(subject.port()).get(), 1).empty());
    CHECK(!hasVisitor(listener.get()));

    // The same link does lead there for anyone who follows it.
    std::filesystem::create_symlink(target, host / "link");
    const Fd follower = connectUnix(host / "link");
    CHECK(hasVisitor(listener.get()));
}

TEST_CASE("a manifest cannot pick a policy file or one that mounts host paths, but the caller can") {
    const Daemon daemon;
    const TempDir shared;
    const std::string lenient = "extends: service-isolated\n";
    const HostPath file = daemon.policy("plain", lenient);
    daemon.policy("mounting", lenient + "filesystem: {mounts: [{host: " + shared.path().native() + "}]}");
    daemon.policy("heir", "extends: mounting");
    daemon.policy("whole-host", lenient + "filesystem: {root: host-readonly}");
    const Subject subject(daemon);
    subject.directory().write("own.yaml", "id: own\n" + lenient);
    for (const std::string& picked : Texts{file, "./own.yaml", "own.yaml", "mounting", "heir", "whole-host"}) {
        subject.rewrite({"policy: " + picked});
        CHECK_THAT(refusalOfUp(subject), has("cannot do that by itself") && has("-p"));
    }
    CHECK(subject.recorded("/verdict") == Texts(6, "not-executed"));
    subject.up({"-p", "mounting"});
    CHECK(subject.info("policy") == "mounting");
    subject.up({"-p", file});
    CHECK(subject.info("policy") == "plain");
}

TEST_CASE("an upgraded connection passes both ways, and survives a half-close") {
    const Daemon daemon;
    const Subject subject(daemon, Texts{GENERATE("transport: tcp", "transport: unix-socket")});
    subject.up();
    const Fd stream = connectTo(subject.port());
    writeAll(stream.get(), "GET /stream HTTP/1.1\r\nUpgrade: websocket\r\n\r\n", "the stream");
    const std::string opening =
        "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\nhello";
    REQUIRE(receive(stream.get(), opening.size()) == opening);
    for (std::size_t size = 1; size <= 32768; size *= 2) {
        const std::string frame = '\x82' + std::string(size, static_cast<char>(size));
        writeAll(stream.get(), frame, "the stream");
        REQUIRE(receive(stream.get(), frame.size()) == frame);
    }
    ::shutdown(stream.get(), SHUT_WR);
    CHECK(readAll(stream.get(), "the stream") == "bye");
}

TEST_CASE("a caller's secret reaches the service, and nothing that is stored") {
    Daemon daemon({.arguments = {"--log-level", "debug"}});
    daemon.policy("keeper", "extends: service-isolated\nprocess: {allowedEnvironment: [SIGNING_KEY]}");
    const Subject subject(daemon, {"policy: keeper", "secrets: [SIGNING_KEY, OTHER_KEY]"});
    const Outcome outcome = upWithSecret(subject, secretValue);
    CHECK_THAT(outcome.err, has("OTHER_KEY stays out"));
    CHECK(subject.call("/variable/OTHER_KEY") == "unset");
    subject.restart();
    CHECK(subject.call("/variable/SIGNING_KEY") == secretValue);
    CHECK(!anyProcessMentions(secretValue));
    subject.down();
    CHECK_THAT(subject.logs(), has("it is [") && !has(secretValue));
    CHECK_THAT(subject.recorded("/result/stdout").back(), has("it is [") && !has(secretValue));
    CHECK_THAT(outcome.out + outcome.err + daemon.log(), !has(secretValue));
    daemon.kill();
    std::string state;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(daemon.stateDirectory())) {
        state += entry.is_regular_file() ? readFile(entry.path(), 64 << 20) : "";
    }
    CHECK((state.find("SIGNING_KEY") != std::string::npos));
    CHECK((state.find(secretValue) == std::string::npos));
}

TEST_CASE("up with a new value of a secret restarts the service, and up with the same or none does not") {
    const Daemon daemon;
    const Subject subject(daemon, {"policy: key-custody", "secrets: [SIGNING_KEY]"});
    REQUIRE(upWithSecret(subject, secretValue).exitCode == 0);
    CHECK_THAT(upWithSecret(subject, secretValue).out, has("already"));
    CHECK_THAT(subject.tryUp().out, has("already"));
    CHECK(upWithSecret(subject, "rotated").exitCode == 0);
    CHECK(subject.call("/variable/SIGNING_KEY") == "rotated");
}

TEST_CASE("after the daemon restarts, a service waits for its secret or takes the stored one") {
    Daemon daemon;
    const Subject subject(daemon, {"policy: key-custody", "secrets: [SIGNING_KEY]"});
    REQUIRE(upWithSecret(subject, secretValue).exitCode == 0);
    daemon.restart();
    REQUIRE(subject.reaches("waiting-for-secrets"));
    CHECK_THAT(daemon.ctl({"status"}).out, has("it needs SIGNING_KEY"));
    CHECK_THAT(refusalOfUp(subject), has("it needs SIGNING_KEY"));
    CHECK(upWithSecret(subject, "given-again").exitCode == 0);
    CHECK(subject.call("/variable/SIGNING_KEY") == "given-again");

    storeSecret(daemon, "from-the-folder\n");
    daemon.restart();
    REQUIRE(subject.reaches("healthy"));
    CHECK(subject.call("/variable/SIGNING_KEY") == "from-the-folder");
}

TEST_CASE("a stored secret reads the same however it was saved, or is refused with the cause") {
    const Daemon daemon;
    const Subject subject(daemon, {"policy: key-custody", "secrets: [SIGNING_KEY]"});
    storeSecret(daemon, " \n");
    CHECK_THAT(refusalOfUp(subject), has("is empty"));
    storeSecret(daemon, std::string("\xFF\xFEk\0e\0y\0", 8));
    CHECK_THAT(refusalOfUp(subject), has("is not UTF-8"));
    storeSecret(daemon, std::string(65537, 'k'));
    CHECK_THAT(refusalOfUp(subject), has("SIGNING_KEY"));
    const HostPath file = storeSecret(daemon, "\xEF\xBB\xBF\r\nfirst line\r\nsecond \r\n\r\n");
    ::chmod(file.c_str(), 0640);
    CHECK_THAT(refusalOfUp(subject), has("chmod 600"));
    ::chmod(file.c_str(), 0600);
    subject.up();
    CHECK(subject.call("/variable/SIGNING_KEY") == "first line\nsecond");
}

} // namespace sandboxd::test
