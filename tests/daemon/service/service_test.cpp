#include "common/sys/file.hpp"
#include "daemon/loop/run_loop.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/report/output_log.hpp"
#include "daemon/service/back_off.hpp"
#include "daemon/service/store.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

namespace sandboxd::test {

using namespace std::chrono_literals;

TEST_CASE("short lives double the wait up to a minute, and one good life clears it") {
    BackOff backOff;
    std::vector<BackOff::Duration> waits;
    for (int life = 1; life <= 40; ++life) {
        backOff.noteLife(life % 2 == 0 ? 1s : 1h, life % 2 == 0);
        waits.push_back(backOff.wait());
        CHECK(backOff.isCrashLoop() == (life >= 5));
    }
    CHECK(waits[0] == 200ms);
    CHECK(waits[1] == 400ms);
    CHECK(waits.back() == 60s);
    backOff.noteLife(10s, true);
    CHECK(backOff.wait() == 100ms);
    CHECK_FALSE(backOff.isCrashLoop());
}

TEST_CASE("a stored service comes back equal, and a file that cannot be read is left alone") {
    const TempDir state;
    const ServiceStore store(state.path());
    const ServiceDefinition definition{
        .path = "/srv/web", .manifest = {.id = "web", .command = {"run"}, .port = 8080}, .secrets = {"TOKEN"}};
    store.save({.up = true, .definition = definition});
    state.write("services/later.json", R"({"formatVersion": 2})");
    state.write("services/broken.json", "{");
    const std::vector<StoredService> loaded = store.load();
    REQUIRE(loaded.size() == 1);
    CHECK(loaded[0].up);
    CHECK(loaded[0].definition == definition);
    CHECK(readFile(state / "services/broken.json") == "{");
}

TEST_CASE("a manifest cannot pick a policy that is a file or that mounts host paths") {
    const TempDir policies;
    const HostPath file = policies.write("wide.yaml", "id: wide\nfilesystem: {mounts: [{host: /usr/share}]}\n");
    const PolicyCatalog catalog({policies.path()});
    CHECK(loadServicePolicy(catalog, {.id = "web"}, "wide").policy.id == "wide");
    CHECK_THROWS_WITH(loadServicePolicy(catalog, {.id = "web", .policy = "wide"}, {}), has("mounts host paths"));
    CHECK_THROWS_WITH(loadServicePolicy(catalog, {.id = "web", .policy = file}, {}), has("is a file"));
}

TEST_CASE("a log that cannot be written says so once, and marks the gap when it can again") {
    runLoop([](Loop& loop) -> Task<> {
        const TempDir folder;
        Workers workers(1);
        std::vector<std::string> problems;
        OutputLog log(loop, workers, folder / "absent/log",
                      [&](const std::string& problem) { problems.push_back(problem); });
        for (const char* text : {"lost\n", "too\n"}) {
            log.open(std::nullopt);
            log.append(text);
            co_await log.close();
        }
        REQUIRE(problems.size() == 1);
        CHECK_THAT(problems[0], has("No such file"));

        std::filesystem::create_directory(folder / "absent");
        log.append("kept\n");
        co_await log.close();
        CHECK_THAT(readFile(folder / "absent/log"), has("9 bytes of output are missing") && has("kept\n"));
    });
}

TEST_CASE("a log keeps its newest bytes within its cap") {
    runLoop([](Loop& loop) -> Task<> {
        const TempDir folder;
        Workers workers(1);
        OutputLog log(loop, workers, folder / "log", [](const std::string& problem) { FAIL_CHECK(problem); });
        log.open(10);
        log.append("0123456789abcdefghij");
        log.append("klm");
        co_await log.close();
        OutputLog::Reader reader(log);
        const std::string text = co_await reader.start();
        CHECK(text == "defghijklm");
    });
}

} // namespace sandboxd::test
