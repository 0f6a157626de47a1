#include "common/rpc/changes_messages.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/unix_socket.hpp"
#include "daemon/loop/run_loop.hpp"
#include "daemon/rpc/connection.hpp"
#include "daemon/rpc/dispatcher.hpp"
#include "daemon/rpc/request_line.hpp"
#include "daemon/rpc/server.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/command.hpp"
#include "tests/support/files.hpp"
#include "tests/support/rpc_client.hpp"

#include <atomic>
#include <boost/describe/class.hpp>
#include <thread>

using namespace sandboxd;
using namespace sandboxd::test;
using namespace std::chrono_literals;

namespace sandboxd::test {

struct Sample {
    std::string text;
    std::optional<unsigned> count;
};
BOOST_DESCRIBE_STRUCT(Sample, (), (text, count))

} // namespace sandboxd::test

namespace {

constexpr rpc::Method<Sample, Sample> echoMethod{"echo", "Answers with its parameters"};
constexpr rpc::Method<Sample, Sample> actMethod{"act", "Does what `text` says"};
constexpr rpc::Notification<Sample> sampleNotification{"sample"};

/// A real server on a thread of its own, so that tests are plain blocking clients.
class Served {
public:
    explicit Served(Clock::duration grace = patience, uid_t owner = ::geteuid())
        : thread_([this, grace, owner, listener = listenUnix(socket())]() mutable {
              runLoop([&](Loop& loop) { return serve(loop, std::move(listener), grace, owner); });
          }) {}
    ~Served() { stop(); }

    [[nodiscard]] HostPath socket() const { return folder_ / "socket"; }
    void stop() {
        stopper_.write.reset();
        if (thread_.joinable()) {
            thread_.join();
        }
    }

    std::atomic<std::size_t> connections = 0;
    std::atomic<std::size_t> started = 0;
    std::atomic<std::size_t> ended = 0;
    std::atomic<std::size_t> notified = 0;

private:
    Task<Sample> act(Sample order, Caller& caller, AsyncEvent& released) {
        ++started;
        if (order.text == "fail") {
            throw Error("it broke", "mend it");
        }
        if (order.text == "crash") {
            throw std::logic_error("a bug");
        }
        if (order.text == "release") {
            released.set();
        } else if (order.text == "hold") {
            co_await released.wait();
            order.text = caller.isGone() ? "gone" : "here";
        } else if (order.text == "watch") {
            co_await caller.gone();
        } else if (order.text == "flood") {
            Sample line{.text = std::string(100'000, 'x')};
            for (bool open = true; open && notified < order.count; ++notified) {
                line.count = notified;
                open = co_await caller.notify(sampleNotification, line);
            }
        } else if (order.text == "pass") {
            std::vector<Fd> files;
            files.push_back(memoryFile("inside"));
            co_await caller.notify(sampleNotification, order, std::move(files));
        }
        ++ended;
        co_return order;
    }

    Task<> serve(Loop& loop, Fd listener, Clock::duration grace, uid_t owner) {
        AsyncEvent released(loop);
        Dispatcher dispatcher;
        dispatcher.bind(echoMethod, [](const Sample& sample, Caller&) -> Task<Sample> { co_return sample; });
        dispatcher.bind(actMethod,
                        [&](Sample order, Caller& caller) { return act(std::move(order), caller, released); });
        dispatcher.announce(sampleNotification);
        Server server(loop, std::move(listener), dispatcher, owner);
        server.onConnectionsChanged([&](std::size_t count) { connections = count; });
        AsyncFd stopped(loop, std::move(stopper_.read));
        co_await stopped.hungUp();
        co_await server.stop(grace);
    }

    TempDir folder_;
    Pipe stopper_ = makePipe();
    std::thread thread_;
};

Json order(const char* text) {
    return {{"text", text}};
}

/// Sends `text`, half-closes, and returns every line of the answer.
Json answersTo(const Served& served, const std::string& text) {
    RpcClient client(served.socket());
    client.send(text);
    client.halfClose();
    Json lines = Json::array();
    for (Json line = client.receive(); !line.is_null(); line = client.receive()) {
        lines.push_back(line);
    }
    return lines;
}

const std::string echoRequest = R"({"jsonrpc":"2.0","id":"a","method":"echo"})";

} // namespace

TEST_CASE("a request is answered under its id, however its line was saved") {
    const Served served;
    const Json expected = parseJson(R"([{"jsonrpc":"2.0","id":"a","result":{"text":""}}])");
    for (const std::string& text :
         {echoRequest, echoRequest + '\n', "\xEF\xBB\xBF" + echoRequest + "\r\n", "\n \r\n" + echoRequest + "\n\n"}) {
        CHECK(answersTo(served, text) == expected);
    }
}

TEST_CASE("null and an empty list stand for no parameters") {
    const Served served;
    RpcClient client(served.socket());
    CHECK(client.call("echo", nullptr) == order(""));
    CHECK(client.call("echo", Json::array()) == order(""));
}

TEST_CASE("each kind of failure has its code, and names its cause") {
    const Served served;
    RpcClient client(served.socket());
    CHECK_THROWS_WITH(client.call("ecoh"), has("did you mean \"echo\"? (-32601)"));
    CHECK_THROWS_WITH(client.call("echo", {{"txet", "a"}}), has("did you mean \"text\"? (-32602)"));
    CHECK_THROWS_WITH(client.call("echo", {{"count", -1}}), has("count must be") && has("-32602"));
    CHECK_THROWS_WITH(client.call("echo", Json::array({1})), "params must be an object (-32602)");
    CHECK_THROWS_WITH(client.call("act", order("fail")), "it broke; mend it (-32000)");
    CHECK_THROWS_WITH(client.call("act", order("crash")), has("a bug (-32603)"));
}

TEST_CASE("a line that is no request is refused, and the next one is still answered") {
    const Served served;
    std::string hugeBatch = "[1";
    for (std::size_t index = 0; index < maxBatchRequests; ++index) {
        hugeBatch += ",1";
    }
    const std::vector<std::pair<std::string, int>> cases{
        {"{", -32700},
        {"\"\xFF\"", -32700},
        {std::string(100'000, '[') + std::string(100'000, ']'), -32700},
        {"1", -32600},
        {"[]", -32600},
        {hugeBatch + ']', -32600},
        {R"({"method":"echo"})", -32600},
        {R"({"jsonrpc":"2.0","method":1})", -32600},
        {R"({"jsonrpc":"2.0","method":"echo","id":{}})", -32600},
        {R"({"jsonrpc":"2.0","method":"echo","params":"text"})", -32600},
        {R"({"jsonrpc":"2.0","method":"echo","param":{}})", -32600}};
    RpcClient client(served.socket());
    for (const auto& [text, code] : cases) {
        CAPTURE(text.substr(0, 60));
        client.send(text + '\n');
        const Json response = client.receive();
        CHECK(response.at("error").at("code") == code);
        CHECK(response.at("id").is_null());
        CHECK(client.call("echo", order("next")) == order("next"));
    }
}

TEST_CASE("a request past the size limit is refused before it ends") {
    const Served served;
    RpcClient client(served.socket());
    client.send(std::string(rpc::maxRequestBytes - echoRequest.size(), ' ') + echoRequest + '\n');
    CHECK(client.receive().contains("result"));
    client.send(std::string(rpc::maxRequestBytes + 1, 'x'));
    CHECK_THAT(dumpJson(client.receive()), has("larger than the limit of 8"));
    client.send("the rest\n");
    CHECK(client.call("echo") == order(""));
}

TEST_CASE("a request of too many values is refused, and what is within a string does not count") {
    const Served served;
    RpcClient client(served.socket());
    for (const char* piece : {"0,", "[", "{},", R"("\\",)"}) {
        std::string line = "[";
        for (std::size_t count = 0; count < maxRequestValues; ++count) {
            line += piece;
        }
        client.send(line + "0]\n");
        CHECK_THAT(dumpJson(client.receive()), has("limit of 250000 keys and values"));
    }
    const std::string text = "\"\t" + std::string(maxRequestValues + 1, ',');
    CHECK((client.call("echo", order(text.c_str())) == order(text.c_str())));
    client.send("\t" + echoRequest + "\r\n");
    CHECK(client.receive().contains("result"));
}

TEST_CASE("paths of too many components in all are refused, wherever they stand and however they are spelled") {
    using Paths = std::vector<std::optional<HostPath>>;
    const Json half = std::string(maxRequestPathSteps / 2, '/');
    CHECK_NOTHROW(refuseTooManyPathSteps({half, half, nullptr, 1}, shapeOf<Paths>));
    CHECK_NOTHROW(refuseTooManyPathSteps({half, half, half}, shapeOf<std::vector<std::string>>));
    CHECK_THROWS_WITH(refuseTooManyPathSteps({half, half, {{"hex", "2f"}}}, shapeOf<Paths>), has("250000 components"));
    CHECK_THROWS(refuseTooManyPathSteps({{"paths", {half, half, "/"}}}, shapeOf<rpc::ChangesDiffRequest>));
}

TEST_CASE("a batch has one answer for all but its notifications, which are carried out in silence") {
    const Served served;
    const std::string quiet = R"({"jsonrpc":"2.0","method":"act","params":{"text":"fail"}})";
    const Json lines = answersTo(served, '[' + echoRequest + ',' + quiet + ",7]");
    REQUIRE(lines.size() == 1);
    CHECK(lines[0].size() == 2);
    CHECK_THAT(dumpJson(lines[0]), has(R"("id":"a")") && has("-32600"));
    CHECK(answersTo(served, '[' + quiet + ',' + quiet + "]\n" + quiet).empty());
    CHECK(served.started == 4);

    std::string widest = '[' + echoRequest;
    for (std::size_t index = 1; index < maxBatchRequests; ++index) {
        widest += ',' + echoRequest;
    }
    CHECK(answersTo(served, widest + ']').at(0).size() == maxBatchRequests);
}

TEST_CASE("calls on one connection run side by side, up to the limit") {
    const Served served;
    RpcClient client(served.socket());
    constexpr int calls = maxCallsPerConnection + 10;
    client.request(0, "act", order("hold"));
    CHECK(client.call("echo") == order(""));
    for (int id = 1; id < calls; ++id) {
        client.request(id, "act", order("hold"));
    }
    REQUIRE(eventually([&] { return served.started >= maxCallsPerConnection; }));
    RpcClient other(served.socket());
    other.call("echo");
    CHECK(served.started == maxCallsPerConnection);
    other.call("act", order("release"));
    std::set<int> answered;
    for (int count = 0; count < calls; ++count) {
        answered.insert(client.receive().at("id").get<int>());
    }
    CHECK(answered.size() == calls);
}

TEST_CASE("a client that half-closes is not gone, and gets its answer") {
    const Served served;
    RpcClient client(served.socket());
    client.request(1, "act", order("hold"));
    client.halfClose();
    REQUIRE(eventually([&] { return served.started == 1; }));
    RpcClient(served.socket()).call("act", order("release"));
    CHECK(client.receive().at("result") == order("here"));
    CHECK(client.receive().is_null());
}

TEST_CASE("a handler learns that its client left, and is not cancelled") {
    const Served served;
    {
        RpcClient client(served.socket());
        client.request(1, "act", order("watch"));
        client.request(2, "act", order("hold"));
        REQUIRE(eventually([&] { return served.started == 2; }));
        CHECK(served.ended == 0);
    }
    REQUIRE(eventually([&] { return served.ended == 1; }));
    CHECK(served.connections == 1);
    RpcClient(served.socket()).call("act", order("release"));
    CHECK(eventually([&] { return served.ended == 3 && served.connections == 0; }));
}

TEST_CASE("a client that does not read holds up only its own calls, and loses nothing") {
    const Served served;
    constexpr unsigned lines = 100;
    std::optional<RpcClient> slow(served.socket());
    slow->request(1, "act", {{"text", "flood"}, {"count", lines}});
    REQUIRE(eventually([&] { return served.notified > 0; }));
    CHECK(RpcClient(served.socket()).call("echo") == order(""));
    CHECK(served.notified < lines / 2);
    SECTION("it catches up") {
        for (unsigned line = 0; line < lines; ++line) {
            REQUIRE(slow->receive().at("params").at("count") == line);
        }
        CHECK(slow->receive().contains("result"));
    }
    SECTION("it leaves") {
        slow.reset();
        CHECK(eventually([&] { return served.connections == 0; }));
        CHECK(served.notified < lines / 2);
    }
}

TEST_CASE("descriptors arrive with their notification") {
    const Served served;
    RpcClient client(served.socket());
    client.request(1, "act", order("pass"));
    CHECK(client.receive() == parseJson(R"({"jsonrpc":"2.0","method":"sample","params":{"text":"pass"}})"));
    const auto files = client.takeDescriptors();
    REQUIRE(files.size() == 1);
    CHECK(readAll(files[0].get(), "the file") == "inside");
}

TEST_CASE("a stopping server answers the calls in flight, and closes idle connections") {
    Served served;
    RpcClient idle(served.socket());
    RpcClient client(served.socket());
    client.request(1, "act", order("watch"));
    REQUIRE(eventually([&] { return served.started == 1; }));
    served.stop();
    CHECK(client.receive().at("result") == order("watch"));
    CHECK(idle.receive().is_null());
    CHECK_THROWS_WITH(RpcClient(served.socket()), has("refused"));
}

TEST_CASE("neither a stuck call nor a deaf client keeps the server from stopping") {
    Served served(10ms);
    RpcClient client(served.socket());
    client.request(1, "act", order("hold"));
    client.request(2, "act", {{"text", "flood"}, {"count", 100}});
    REQUIRE(eventually([&] { return served.notified > 0; }));
    served.stop();
    CHECK(served.connections == 0);
    CHECK(served.ended == 1);
}

TEST_CASE("a client of another user is refused") {
    const Served served(patience, ::geteuid() + 1);
    RpcClient client(served.socket());
    CHECK_THAT(dumpJson(client.receive()), has("serves only user"));
    CHECK(client.receive().is_null());
}

TEST_CASE("rpc.discover describes what is bound, from its types") {
    const Served served;
    const Json document = RpcClient(served.socket()).call("rpc.discover");
    REQUIRE(document.at("methods").size() == 2);
    const Json& echo = document.at("methods").at(0);
    CHECK(echo.at("name") == "echo");
    CHECK(echo.at("summary") == "Answers with its parameters");
    CHECK(echo.at("params") == parseJson(R"([{"name":"text","schema":{"$ref":"#/components/schemas/Bytes"}},
        {"name":"count","schema":{"anyOf":[{"type":"integer","minimum":0},{"type":"null"}]}}])"));
    CHECK(echo.at("result").at("schema").at("required") == Json::array({"text"}));
    CHECK(document.at("components").at("schemas").contains("Bytes"));
    CHECK(document.at("x-notifications").at(0).at("name") == "sample");
}
