#include "client/review/changes_calls.hpp"
#include "client/review/listing_text.hpp"
#include "common/json/codec.hpp"
#include "common/rpc/method.hpp"
#include "tests/support/catch.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <set>

namespace sandboxd::test {
namespace {

using client::Listing;
using client::ListingEntry;

const rpc::FileVersion plainFile{.mode = "644", .bytes = 10};
const rpc::FileVersion plainDirectory{.kind = rpc::FileKind::Directory, .mode = "755"};

struct Changes {
    std::vector<rpc::ChangedPath> changes;
    std::vector<rpc::ChangedRepository> repositories;

    rpc::ChangedPath& add(const std::string& path, const rpc::FileVersion& version = plainFile) {
        return changes.emplace_back(rpc::ChangedPath{.directory = "/p", .path = path, .after = version});
    }
    rpc::ChangedPath& remove(const std::string& path, const rpc::FileVersion& version = plainFile) {
        return changes.emplace_back(
            rpc::ChangedPath{.directory = "/p", .path = path, .change = rpc::ChangeKind::Deleted, .before = version});
    }
    rpc::ChangedPath& edit(const std::string& path) {
        rpc::ChangedPath& change = add(path);
        change.change = rpc::ChangeKind::Changed;
        change.before = plainFile;
        return change;
    }
    /// Returns the target.
    rpc::ChangedPath& rename(const std::string& from, const std::string& to) {
        remove(from).renamedTo = to;
        add(to).renamedFrom = from;
        return changes.back();
    }
    void install() {
        add("modules", plainDirectory).ignored = "modules";
        add("modules/a.js").ignored = "modules";
        edit("modules/b.js").ignored = "modules";
    }
    [[nodiscard]] std::string text(const client::Unfolding& unfolding = {}) const {
        const Listing listing(changes, repositories, unfolding);
        return listingText(listing) + summaryText(listing);
    }
};

} // namespace

TEST_CASE_METHOD(Changes, "source comes first with its line counts, then commits, then one line for what is ignored") {
    install();
    add(".git/objects/ab/cdef").inRepository = true;
    repositories.push_back({.gitDirectory = "/p/.git",
                            .commits = {{"0123456789abcdef", "Mend the parser"}},
                            .commitCount = 3,
                            .refs = {{"refs/heads/main", "fedcba9876543210", "0123456789abcdef"}}});
    edit("src/z.c").lines = {3, 1};
    add("tools", plainDirectory);
    add("tools/run", {.mode = "755", .bytes = 10}).lines = {2, 0};
    add("logo.png");
    add("link", {.kind = rpc::FileKind::Link, .mode = "777", .target = "/etc/passwd"});
    add("src/a.o").ignored = "src/a.o";
    add("src/b.o").ignored = "src/b.o";
    CHECK(text() == "/p\n"
                    "  added    link (link to /etc/passwd)\n"
                    "  added    logo.png (644, 10 B)\n"
                    "  changed  src/z.c +3 -1\n"
                    "  added    tools/run +2 (755)\n"
                    "  git      .git (3 new commits)\n"
                    "           0123456 Mend the parser\n"
                    "           and 2 more\n"
                    "           refs/heads/main (fedcba9 -> 0123456)\n"
                    "  ignored  modules/ (1 added, 1 changed, 20 B)\n"
                    "  ignored  src/a.o and 1 beside it (2 added, 20 B)\n"
                    "4 files +5 -1, 3 commits, and 4 that git ignores\n");
    CHECK_THAT(text({.all = true}), has("modules/a.js") && has("src/b.o") && has("objects/ab/cdef") && has("Mend"));
    CHECK_THAT(text({.paths = {"/p/modules"}}), has("modules/a.js") && !has("src/b.o"));
}

TEST_CASE_METHOD(Changes, "no fold hides a flagged file, a conflict, or source that was moved into it") {
    install();
    rpc::ChangedPath& flagged = add("modules/.envrc");
    flagged.ignored = "modules";
    flagged.flagged = "direnv runs it";
    changes[1].conflict = "it changed on the host";
    rename("precious.c", "modules/precious.c").ignored = "modules";
    repositories.push_back({.gitDirectory = "/p/.git"});
    add(".git/hooks/pre-commit").flagged = "git runs it";
    changes.back().inRepository = true;
    CHECK_THAT(text(), has("modules/.envrc (644, 10 B)\n           flagged: direnv runs it\n") &&
                           has("conflict: 1 of them") && has("renamed  precious.c -> modules/precious.c") &&
                           has(".git/hooks/pre-commit") && has("2 flagged, 1 in conflict"));
}

TEST_CASE_METHOD(Changes, "a rename is one line, and so is a directory whose files only moved with it") {
    for (const char* directory : {"", "/sub"}) {
        remove(std::string("a") + directory, plainDirectory);
        add(std::string("b") + directory, plainDirectory);
    }
    rename("a/one", "b/one");
    rename("a/sub/two", "b/sub/two");
    CHECK(text() == "/p\n  renamed  a/ -> b/ (2 files)\n2 files\n");

    SECTION("but not if one was also edited") {
        changes.back().lines = {1, 1};
        CHECK_THAT(text(), has("renamed  a/one -> b/one") && has("renamed  a/sub/two -> b/sub/two +1 -1"));
    }
    SECTION("or was made executable") {
        changes.back().after->mode = "755";
        CHECK_THAT(text(), has("a/sub/two -> b/sub/two (644, 10 B -> 755, 10 B)"));
    }
    SECTION("or if one came in the place of another") {
        remove("a/old");
        add("b/old");
        CHECK_THAT(text(), has("deleted  a/old") && has("added    b/old") && has("renamed  a/sub/ -> b/sub/"));
    }
}

TEST_CASE_METHOD(Changes, "a rename between two ignored trees is one entry, and one within a tree is folded") {
    rename("build/x", "dist/x").ignored = "dist";
    changes.front().ignored = "build";
    rename("build/y", "build/z").ignored = "build";
    changes[2].ignored = "build";
    CHECK_THAT(text(), has("renamed  build/x -> dist/x") && !has("build/y"));
    const Listing listing(changes, {}, {});
    CHECK(listing.pathsOf(&ListingEntry::isIgnored) == std::vector<HostPath>{"/p/build/y", "/p/build/z"});
}

TEST_CASE_METHOD(Changes, "a directory that is listed for the sake of a named path does not widen it") {
    add("new", plainDirectory);
    if (GENERATE(false, true)) {
        changes.back().change = rpc::ChangeKind::Changed;
        changes.back().before = plainFile;
    }
    add("new/a.txt");
    const auto pathsFor = [this](const HostPath& named) {
        return Listing(changes, {}, {.paths = {named}}).pathsOf([](const ListingEntry&) { return true; });
    };
    CHECK(pathsFor("/p/new/a.txt") == std::vector<HostPath>{"/p/new/a.txt"});
    CHECK(pathsFor("/p/new") == std::vector<HostPath>{"/p/new"});
}

TEST_CASE_METHOD(Changes, "a workload's names, subjects and refs cannot drive the terminal or forge a line") {
    const std::string bad = "x\x1b[2J\n  added    forged\r\xff";
    rename(bad, bad + "2").flagged = bad;
    add("l", {.kind = rpc::FileKind::Link, .target = bad}).conflict = bad;
    add(bad + "/f").ignored = bad;
    repositories.push_back({.gitDirectory = "/p/" + bad + "/.git",
                            .commits = {{bad, bad}},
                            .commitCount = 1,
                            .refs = {{bad, bad, bad, bad}}});
    CHECK(text().find_first_of("\x1b\r\xff") == std::string::npos);
    CHECK_THAT(text(), has("forged") && !has("\n  added    forged"));
    CHECK(client::patchText("+\ta\x1b\n").find('\x1b') == std::string::npos);
}

TEST_CASE("the paths of chosen entries reach each of their files, and nothing of another entry") {
    std::mt19937 random(GENERATE(range(0U, 200U)));
    std::set<std::string> files;
    std::set<std::string> directories;
    for (int count = 0; count < 12; ++count) {
        std::string path;
        for (auto depth = random() % 4; depth > 0; --depth) {
            path += std::array{"a", "a.b", "ignored"}.at(random() % 3);
            directories.insert(path);
            path += '/';
        }
        files.insert(path + "file" + std::to_string(random() % 3));
    }
    Changes made;
    for (const std::string& path : directories) {
        if (random() % 4 != 0) {
            made.add(path, plainDirectory);
        }
    }
    for (const std::string& path : files) {
        made.add(path).flagged = random() % 5 == 0 ? std::optional<std::string>("it runs") : std::nullopt;
    }
    for (rpc::ChangedPath& change : made.changes) {
        if (const std::size_t top = change.path.find("ignored"); top != std::string::npos) {
            change.ignored = change.path.substr(0, top) + "ignored";
        }
    }

    const Listing listing(made.changes, {}, {});
    std::map<const ListingEntry*, bool> chosen;
    for (const ListingEntry& entry : listing.entries()) {
        chosen[&entry] = random() % 3 != 0;
    }
    const auto paths = listing.pathsOf([&](const ListingEntry& entry) { return chosen.at(&entry); });
    std::size_t seen = 0;
    for (const ListingEntry& entry : listing.entries()) {
        for (const rpc::ChangedPath* change : entry.changes) {
            CAPTURE(change->path);
            seen += files.count(change->path);
            CHECK(std::ranges::count_if(paths, [&](const HostPath& path) {
                      return isWithin("/p/" + change->path, path.native());
                  }) == (chosen[&entry] ? 1 : 0));
        }
    }
    CHECK(seen == files.size());
}

TEST_CASE("many paths go in portions that each fit a request, and none in no portion") {
    CHECK(client::inPortions({}).empty());
    const std::vector<HostPath> paths(3000, std::string(1000, '\x01'));
    std::size_t total = 0;
    for (const auto& portion : client::inPortions(paths)) {
        CHECK(dumpJson(toJson(portion)).size() < rpc::maxRequestBytes);
        total += portion.size();
    }
    CHECK(total == paths.size());
}

} // namespace sandboxd::test
