#include "common/sys/error.hpp"
#include "daemon/evidence/database.hpp"
#include "daemon/evidence/ledger_format.hpp"
#include "daemon/evidence/time_bound.hpp"
#include "tests/daemon/evidence/sample_records.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

#include <csignal>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace sandboxd;
using namespace sandboxd::evidence;
using namespace sandboxd::test;

namespace {

/// What `body` writes, in a child that is killed when it ends, so that nothing is closed in order.
std::string saidBeforeKill(const std::function<void(int)>& body) {
    Pipe pipe = makePipe();
    const pid_t child = checked(::fork(), "fork");
    if (child == 0) {
        try {
            body(pipe.write.get());
        } catch (const std::exception& failure) {
            writeAll(pipe.write.get(), failure.what(), "a pipe");
        }
        ::raise(SIGKILL);
    }
    pipe.write.reset();
    std::string said = readAll(pipe.read.get(), "a pipe");
    ::waitpid(child, nullptr, 0);
    return said;
}

bool mountSmallDisk(const HostPath& directory, const char* options = "size=8m") {
    const std::string users = fmt::format("{0} {0} 1", ::geteuid());
    const std::string groups = fmt::format("{0} {0} 1", ::getegid());
    if (::unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0) {
        return false;
    }
    try {
        writeControlFile(AT_FDCWD, "/proc/self/setgroups", "deny");
        writeControlFile(AT_FDCWD, "/proc/self/uid_map", users);
        writeControlFile(AT_FDCWD, "/proc/self/gid_map", groups);
    } catch (const Error&) {
        return false; // the host gives the namespace no capabilities
    }
    return ::mount("tmpfs", directory.c_str(), "tmpfs", 0, options) == 0;
}

std::string failureOf(const std::function<void()>& action) {
    try {
        action();
        return "no failure";
    } catch (const Error& failure) {
        return failure.what();
    }
}

std::string listed(const Ledger& ledger, const RecordFilter& request) {
    std::vector<std::uint64_t> sequences;
    for (const auto& summary : ledger.list(request).records) {
        sequences.push_back(summary.sequence);
    }
    return fmt::to_string(fmt::join(sequences, " "));
}

} // namespace

TEST_CASE("the caller's record is the stored one, with text that is not UTF-8 replaced") {
    const TempDir state;
    Ledger ledger(state.path(), std::nullopt);
    Record record = sampleRecord(1);
    record.result.stdout_ = std::string("a\xff\0z", 4);
    record.workload.command = {"\xc3", std::string(196, 'x') + "\u00e9"};
    ledger.append(record);
    const Json json = recordToJson(record);
    CHECK(json["result"]["stdout"] == std::string("a\ufffd\0z", 6));
    CHECK(canonicalJson(json) == ledger.findLine("last"));
    CHECK(intactSeal(json));
    CHECK(ledger.list({}).records.at(0).command.at(1) == std::string(196, 'x') + "...");
    CHECK(audit(ledger).ok);
    for (const auto& file : std::filesystem::directory_iterator(state.path())) {
        CHECK(file.status().permissions() == std::filesystem::perms(0600));
    }
}

TEST_CASE("after kill -9 every ended run has its record, and an open one is closed once") {
    const TempDir state;
    CHECK(saidBeforeKill([&](int) {
              Ledger ledger(state.path(), std::nullopt);
              beginRun(ledger, sampleRecord(9));
              appendSamples(ledger, 1, 3);
              ::raise(SIGKILL);
          }).empty());
    for (int start = 0; start < 2; ++start) {
        const Ledger ledger(state.path(), std::nullopt);
        CHECK(audit(ledger).records == 4);
        const Record closed = ledger.find("run-0009");
        CHECK(closed.status == Status::Failed);
        CHECK(!closed.result.exitCode);
        CHECK(closed.result.reason.starts_with("interrupted"));
        CHECK(closed.workload.command == sampleRecord(9).workload.command);
    }
}

TEST_CASE("writes that wait together are one transaction, and one that fails leaves the others in the chain") {
    const TempDir state;
    Ledger ledger(state.path(), std::nullopt);
    const auto submit = [&](LedgerWrite::Kind kind, int number) {
        const auto write = std::make_shared<LedgerWrite>(LedgerWrite{kind, sampleRecord(number)});
        ledger.submit(write);
        return write;
    };
    const auto logBytes = [&] { return std::filesystem::file_size(LedgerFiles(state.path()).log); };
    const std::uintmax_t atStart = logBytes();
    appendSamples(ledger, 1, 8);
    const std::uintmax_t afterSingles = logBytes();
    for (int number = 9; number <= 16; ++number) {
        submit(LedgerWrite::Kind::Begin, number);
        submit(LedgerWrite::Kind::Append, number);
    }
    ledger.commit();
    CHECK(logBytes() - afterSingles < (afterSingles - atStart) / 3);

    Database(LedgerFiles(state.path()).database)
        .script("CREATE TRIGGER refuse BEFORE INSERT ON records WHEN new.summary LIKE '%run-0018%' "
                "BEGIN SELECT raise(ABORT, 'not this one'); END");
    const auto before = submit(LedgerWrite::Kind::Append, 17);
    const auto failing = submit(LedgerWrite::Kind::Append, 18);
    const auto after = submit(LedgerWrite::Kind::Append, 19);
    ledger.commit();
    CHECK((!before->failure && failing->failure && !after->failure));
    CHECK(!failing->record.integrity.signature);
    CHECK(canonicalJson(recordToJson(after->record)) == ledger.findLine("run-0019"));
    const ChainReport report = audit(ledger);
    CHECK((report.ok && report.records == 18));
}

TEST_CASE("a full disk refuses a run, and the chain goes on when there is room again") {
    const TempDir disk;
    const std::string said = saidBeforeKill([&](int out) {
        if (!mountSmallDisk(disk.path())) {
            throw Error("no namespace");
        }
        Ledger ledger(disk.path(), std::nullopt);
        appendSamples(ledger, 1, 2);
        Record open = sampleRecord(3);
        beginRun(ledger, open);
        failureOf([&] { disk.write("filler", std::string(8 << 20, 'x')); });
        const std::string begin = failureOf([&] { beginRun(ledger, sampleRecord(4)); });
        const std::string append = failureOf([&] { ledger.append(open); });
        const bool sealed = open.integrity.signature.has_value();
        std::filesystem::resize_file(disk / "filler", 6 << 20);
        pruneAll(ledger, {.keep = 1});
        std::filesystem::remove(disk / "filler");
        appendSamples(ledger, 5, 5);
        const ChainReport report = audit(ledger);
        writeAll(out, fmt::format("{}|{}|{} {} {}", begin, append, sealed, report.ok, report.records), "a pipe");
    });
    SKIP_UNLESS(said != "no namespace", "cannot mount a small disk in a user namespace");
    CHECK_THAT(said, has("is full (less than 4 MiB is free); make room"));
    CHECK_THAT(said, has("database or disk is full; make room"));
    CHECK_THAT(said, has("|false true 2"));
}

TEST_CASE("pruning works on a disk with no byte free, and gives the space back") {
    const bool restarts = GENERATE(true, false);
    const std::size_t recordBytes = GENERATE(20'000, 2'000'000);
    const int records = static_cast<int>(6'000'000 / recordBytes);
    const TempDir disk;
    const std::string said = saidBeforeKill([&](int out) {
        if (!mountSmallDisk(disk.path(), "size=32m")) {
            throw Error("no namespace");
        }
        std::optional<Ledger> ledger(std::in_place, disk.path(), std::nullopt);
        for (int number = 1; number <= records; ++number) {
            Record record = sampleRecord(number);
            record.result.stdout_ = std::string(number == records ? 1 : recordBytes, 'x');
            ledger->append(record);
        }
        if (restarts) {
            ledger.reset();
        }
        const std::string full = failureOf([&] { disk.write("filler", std::string(32 << 20, 'x')); });
        if (restarts) {
            ledger.emplace(disk.path(), std::nullopt);
        }
        pruneAll(*ledger, {.keep = 1});
        ledger->shrink();
        appendSamples(*ledger, 1000, 1000);
        const ChainReport report = audit(*ledger);
        writeAll(out, fmt::format("{}|{} {} {}", full, report.ok, report.records, ledger->info().bytes < (1 << 20)),
                 "a pipe");
    });
    SKIP_UNLESS(said != "no namespace", "cannot mount a small disk in a user namespace");
    CHECK_THAT(said, has("No space left on device|true 2 true"));
}

TEST_CASE("a ledger that was emptied or removed does not start anew until all of it is moved away") {
    const TempDir state;
    const HostPath file = state / "ledger.sqlite3";
    const HostPath log = state / "ledger.sqlite3-wal";
    saidBeforeKill([&](int /*out*/) {
        Ledger ledger(state.path(), std::nullopt);
        appendSamples(ledger, 1, 1);
        ::raise(SIGKILL);
    });
    const std::string logged = readFile(log);
    std::string cause = "was emptied";
    SECTION("no bytes") {
        std::filesystem::resize_file(file, 0);
    }
    SECTION("one byte, and no key") {
        std::filesystem::resize_file(file, 1);
        std::filesystem::remove(state / "ledger.key");
    }
    SECTION("no file") {
        std::filesystem::remove(file);
        cause = "is missing, though " + (state / "ledger.key").native();
    }
    SECTION("only its log") {
        std::filesystem::remove(file);
        std::filesystem::remove(state / "ledger.key");
        cause = "is missing, though " + log.native();
    }
    CHECK_THROWS_WITH(Ledger(state.path(), std::nullopt), has(cause) && has((state / "ledger.* away").native()));
    CHECK((readFile(log) == logged));

    for (const HostPath& part : {file, log, state / "ledger.key"}) {
        std::filesystem::remove(part);
    }
    CHECK(Ledger(state.path(), std::nullopt).info().records == 0);
}

TEST_CASE("a ledger that cannot be continued is refused untouched") {
    const TempDir state;
    const HostPath file = state / "ledger.sqlite3";
    {
        Ledger ledger(state.path(), std::nullopt);
        appendSamples(ledger, 1, 1);
    }
    std::string cause;
    SECTION("a newer format") {
        Database(file).script("PRAGMA user_version = 2");
        cause = "has format 2";
    }
    SECTION("a database with no tables") {
        std::filesystem::resize_file(file, 0);
        Database(file).script("VACUUM");
        cause = "is not a ledger";
    }
    SECTION("no key") {
        std::filesystem::remove(state / "ledger.key");
        cause = "is missing";
    }
    SECTION("another key") {
        replaceFile(state / "ledger.key", SigningKey::randomSeed());
        cause = "not the key that signed";
    }
    SECTION("a key that others can read") {
        std::filesystem::permissions(state / "ledger.key", std::filesystem::perms(0644));
        cause = "chmod 600";
    }
    SECTION("not a database") {
        replaceFile(file, std::string(5000, 'x'));
        cause = "not a database; restore it";
    }
    const std::string before = readFile(file);
    CHECK_THROWS_WITH(Ledger(state.path(), std::nullopt), has(cause));
    CHECK((readFile(file) == before));
    CHECK(!std::filesystem::exists(state / "ledger.sqlite3-wal"));
}

TEST_CASE("a ledger of format 1 opens, verifies against its head, and goes on") {
    const HostPath fixture = sourceRoot() / "tests/fixtures/ledger-1";
    const TempDir state;
    for (const char* name : {"ledger.sqlite3", "ledger.key"}) {
        replaceFile(state / name, readFile(fixture / name));
    }
    Ledger ledger(state.path(), std::nullopt);
    CHECK(ledger.find("last").result.reason.starts_with("interrupted"));
    CHECK(ledger.find("run-0003").result.stdout_ == sampleRecord(3).result.stdout_);
    appendSamples(ledger, 7, 7);
    const TrustAnchors anchors{.head = readFile(fixture / "head.json")};
    const ChainReport report = audit(ledger, anchors);
    CHECK(report.ok);
    CHECK(report.pruned == 2);
    CHECK(report.records == 5);
    CHECK(verifyExport(openFile(fixture / "export.jsonl", O_RDONLY).get(), "export", anchors).ok);
}

TEST_CASE("a command in a named sandbox can be the last run, and the sandbox's own record cannot") {
    const TempDir state;
    Ledger ledger(state.path(), std::nullopt);
    appendSamples(ledger, 1, 1);
    Record command = sampleRecord(2);
    Record sandbox = sampleRecord(3);
    command.sandbox = sandbox.sandbox = "work";
    command.parentRunId = sandbox.runId;
    ledger.append(command);
    ledger.append(sandbox);
    CHECK(ledger.newestRunId() == "run-0002");
    CHECK(ledger.list({}).records.at(0).sandbox == "work");
    CHECK(audit(ledger).ok);
    appendSamples(ledger, 4, 4);
    CHECK(ledger.newestRunId() == "run-0004");
}

TEST_CASE("a run is found by its id, a unique start of it, or as the last plain run") {
    const TempDir state;
    Ledger ledger(state.path(), std::nullopt);
    CHECK_THROWS_WITH(ledger.find("last"), has("no last run"));
    appendSamples(ledger, 8, 10);
    Record life = sampleRecord(20);
    life.service = "web";
    ledger.append(life);
    Record exec = sampleRecord(30);
    exec.parentRunId = "run-0010";
    ledger.append(exec);
    beginRun(ledger, sampleRecord(40));

    CHECK(ledger.find("last").runId == "run-0010");
    CHECK(ledger.find("RUN-002").runId == "run-0020");
    CHECK_THROWS_WITH(ledger.find("run-000"), has("more than one"));
    CHECK_THROWS_WITH(ledger.find("run-0040"), has("has not ended"));
    for (const char* id : {"", "%", "run-005", "' OR 1 --"}) {
        CHECK_THROWS_WITH(ledger.find(id), has("no record"));
    }
}

TEST_CASE("a list obeys every set of filters, and pages through equal times") {
    const TempDir state;
    Ledger ledger(state.path(), std::nullopt);
    for (int number = 1; number <= 8; ++number) {
        Record record = sampleRecord(number / 3);
        record.policy.id = number % 2 == 0 ? "even" : "odd";
        record.status = number % 4 < 2 ? Status::Completed : Status::Failed;
        record.service = number > 4 ? std::optional("web") : std::nullopt;
        ledger.append(record);
    }
    CHECK(listed(ledger, {.policy = "even"}) == "8 6 4 2");
    CHECK(listed(ledger, {.status = Status::Failed}) == "7 6 3 2");
    CHECK(listed(ledger, {.service = "web"}) == "8 7 6 5");
    CHECK(listed(ledger, {.policy = "even", .status = Status::Failed}) == "6 2");
    CHECK(listed(ledger, {.policy = "even", .service = "web"}) == "8 6");
    CHECK(listed(ledger, {.status = Status::Failed, .service = "web"}) == "7 6");
    CHECK(listed(ledger, {.policy = "even", .status = Status::Failed, .service = "web"}) == "6");
    CHECK(listed(ledger, {.since = "2031-05-17T09:30:01", .until = "2031-05-17T09:30:02"}) == "5 4 3");
    CHECK(ledger.list({.limit = 2}).next == 7U);
    CHECK(listed(ledger, {.limit = 3, .after = 7}) == "6 5 4");
    CHECK(!ledger.list({.limit = 8}).next);
    CHECK_THROWS_WITH(ledger.list({.limit = 501}), has("from 1 to 500"));
}

TEST_CASE("a time is read as people type it, and one that could mean two things is refused") {
    CHECK(parseTimeBound("2031-05-17") == "2031-05-17T00:00:00.000Z");
    CHECK(parseTimeBound(" 2031-5-17 9:30\r") == "2031-05-17T09:30:00.000Z");
    CHECK(parseTimeBound("2031-05-17t09:30:05.25z") == "2031-05-17T09:30:05.250Z");
    CHECK(parseTimeBound("2031-05-17T01:00+02:00") == "2031-05-16T23:00:00.000Z");
    CHECK(parseTimeBound("36h", std::chrono::system_clock::from_time_t(172'800)) == "1970-01-01T12:00:00.000Z");
    for (const char* text :
         {"", "7", "d", "-1d", "1.5h", "6M", "01/02/2031", "31-05-17", "2031-02-30", "2031-05-17T9"}) {
        CHECK_THROWS_WITH(parseTimeBound(text), has("is not a time"));
    }
}

TEST_CASE("pruning frees the disk, and what is left verifies and goes on") {
    const TempDir state;
    std::string head;
    {
        Ledger ledger(state.path(), std::nullopt);
        appendSamples(ledger, 1, 400);
        head = dumpJson(ledger.head());
        ledger.shrink();
        const std::uint64_t bytes = ledger.info().bytes;
        const LedgerPage first = ledger.page(std::nullopt);
        CHECK_THROWS_WITH(ledger.pruneSome({}), has("nothing says which"));
        pruneAll(ledger, {.keep = 10, .before = "2031-05-17T09:31:00"});
        CHECK(ledger.info().records == 341);
        pruneAll(ledger, {.keep = 10});
        CHECK(audit(ledger, {.head = head}).records == 10);
        CHECK_THROWS_WITH(ledger.page(first.next), has("pruned while"));
        pruneAll(ledger, {.keep = 0});
        ledger.shrink();
        CHECK(ledger.info().bytes < bytes / 4);
    }
    Ledger ledger(state.path(), std::nullopt);
    appendSamples(ledger, 401, 401);
    const ChainReport report = audit(ledger, {.head = head});
    CHECK(report.ok);
    CHECK(report.pruned == 400);
    CHECK(report.records == 1);
}

TEST_CASE("a cap keeps the newest records, from the start on") {
    const TempDir state;
    {
        Ledger ledger(state.path(), std::nullopt);
        appendSamples(ledger, 1, 5);
    }
    CHECK_THROWS_WITH(Ledger(state.path(), 0), has("at least 1"));
    Ledger ledger(state.path(), 2);
    CHECK(listed(ledger, {}) == "5 4");
    appendSamples(ledger, 6, 8);
    CHECK(listed(ledger, {}) == "8 7");
    CHECK(audit(ledger).ok);
}

TEST_CASE("a change to the database is found, even one that only the list would show") {
    const TempDir state;
    Ledger ledger(state.path(), std::nullopt);
    appendSamples(ledger, 1, 3);
    REQUIRE(audit(ledger).ok);
    const auto [sql, message] = GENERATE(table<std::string, std::string>({
        {"UPDATE records SET line = replace(line, 'hello', 'jello')", "record 2 (run run-0002) was changed"},
        {"UPDATE records SET summary = replace(summary, 'completed', 'failed')", "record 2 (run run-0002) was changed"},
        {"DELETE FROM records", "record 2 was dropped"},
    }));
    Database(state / "ledger.sqlite3").script(sql + " WHERE sequence = 2");
    CHECK_THAT(audit(ledger).fault.value_or(ChainFault()).message, has(message));
}
