#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "tests/e2e/project/user.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <sstream>

namespace sandboxd::test {
namespace {

/// The stored index knows each of the host's files by its inode and times, which unpacking cannot bring back.
void pointAtUnpackedFiles(const HostPath& index) {
    std::istringstream lines(readFile(index));
    std::string text;
    std::getline(lines, text);
    const HostPath directory = parseJson(text)["summary"]["directories"][0].get<std::string>();
    for (std::string line; std::getline(lines, line);) {
        Json change = parseJson(line);
        if (change.contains("before")) {
            struct stat now{};
            checked(::lstat((directory / change["path"].get<std::string>()).c_str(), &now), "find an unpacked file");
            const auto nanoseconds = [](timespec time) { return (time.tv_sec * 1'000'000'000) + time.tv_nsec; };
            change["before"].update(
                {{"inode", now.st_ino}, {"modified", nanoseconds(now.st_mtim)}, {"touched", nanoseconds(now.st_ctim)}});
        }
        text += '\n' + dumpJson(change);
    }
    replaceFile(index, text + '\n');
}

/// A user whose daemon starts on what the first release stored.
struct Upgraded : User {
    HostPath fixture = sourceRoot() / "tests/fixtures/state-1";
    std::string describe = "cd project; sh " + (fixture / "describe").native();
    std::string dataRun;
    std::string projectRun;

    Upgraded() {
        daemon.stop();
        const HostPath state = daemon.stateDirectory();
        std::filesystem::remove_all(state);
        host("tar -xpf " + (fixture / "home.tar.gz").native() + "; umask 077; cp -r " + (fixture / "state").native() +
             ' ' + state.native());
        const auto moveHome = [this](const HostPath& file) {
            replaceFile(file, boost::replace_all_copy(readFile(file), "/home/user", daemon.project().path().native()));
        };
        moveHome(state / "services/site.json");
        for (const auto& run : std::filesystem::directory_iterator(state / "changes")) {
            moveHome(run.path() / "index");
            pointAtUnpackedFiles(run.path() / "index");
        }
        daemon.start();
        const Json pending = daemon.call("changes.list").at("pending");
        REQUIRE(pending.size() == 2);
        dataRun = pending[0].at("runId");
        projectRun = pending[1].at("runId");
    }
};

} // namespace

TEST_CASE_METHOD(Upgraded, "the first release's ledger is the same, goes on, and verifies") {
    host("sandboxctl run -- true; sandboxctl evidence verify");
    const std::string exported = host("sandboxctl evidence export");
    CHECK(exported.starts_with(readFile(fixture / "export.jsonl")));
    CHECK_THAT(host("sandboxctl evidence list"), has(dataRun) && has(projectRun));
    CHECK_THAT(host("sandboxctl evidence show " + dataRun), has("tee mine both"));
}

TEST_CASE_METHOD(Upgraded, "the first release's service comes up by itself, with its log") {
    REQUIRE(eventually([&] { return daemon.call("service.list").at("services").at(0).at("state") == "healthy"; }));
    CHECK(host("sandboxctl service call site /index.html") == "hello\n");
    const std::string log = readFile(fixture / "state/services/site.log");
    CHECK_THAT(host("sandboxctl service logs site"), has(log.substr(log.find('['), log.find(']') - log.find('['))));
}

TEST_CASE_METHOD(Upgraded, "the first release's pending changes show, apply whole, and can be undone") {
    const std::string before = host(describe);
    CHECK_THAT(host("sandboxctl changes diff " + projectRun),
               has("changed  src/edited +1") && has("src/deleted") && has("link to src/moved") && has("flagged: "));
    CHECK_THAT(host("sandboxctl changes diff --patch " + projectRun), has(" old\n+new\n"));
    if (GENERATE(false, true)) {
        daemon.restart();
    }

    host("sandboxctl changes apply " + projectRun + "; test ! -e project/.envrc");
    host("sandboxctl changes apply --include-flagged " + projectRun + "; git -C project fsck");
    CHECK(host(describe) == readFile(fixture / "seen.txt"));
    CHECK(daemon.call("changes.list").at("pending").size() == 1);

    host("sandboxctl changes undo " + projectRun);
    CHECK(host(describe) == before);
}

TEST_CASE_METHOD(Upgraded, "the first release's pending changes still know a conflict, and apply with a notice") {
    host("echo host >data/both");
    const Outcome outcome = daemon.ctl({"changes", "apply", dataRun});
    CHECK(outcome.exitCode == 1);
    CHECK_THAT(outcome.err, has("digest"));
    CHECK(host("cat data/mine data/both") == "new\nhost\n");
    host("sandboxctl changes discard --all");
    CHECK(daemon.call("changes.list").at("pending").empty());
}

} // namespace sandboxd::test
