#include "common/sys/error.hpp"
#include "tests/e2e/changes/reviewer.hpp"

#include <array>
#include <fmt/format.h>
#include <random>
#include <set>
#include <sstream>
#include <sys/inotify.h>
#include <unistd.h>

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

const std::string printSums = "find . -name .git -prune -o -type f -exec cksum {} + | cut -d' ' -f1 | sort -u\n";
const std::string printCommits = "git rev-list --branches --tags HEAD $(git stash list --format=%H)\n";
const std::string printEverything =
    "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort;"
    "git for-each-ref; cat .git/HEAD; git stash list --format=%H; git ls-files --stage";

/// Each text that is written is a new one. Many of the commands fail, which does no harm.
std::string randomWork(std::mt19937& random, int count) {
    const auto pick = [&](const std::vector<std::string>& choices) { return choices.at(random() % choices.size()); };
    const std::vector<std::string> names{"a", "b", "c", "file", "src", "src/a.txt", "src/b", "a/a", "a/b"};
    std::string script = "(set +e\n";
    while (count-- > 0) {
        const std::string word = "w" + std::to_string(random());
        const std::string one = pick(names);
        const std::string other = pick(names);
        const std::string line =
            pick({"echo {0} >{1}", "echo {0} >>{1}", "echo {0} >{0}", "mkdir -p {1}", "rm -r {1}", "mv {1} {2}",
                  "mv {1} {0}", "git add -A; git commit -m {0}", "git commit --allow-empty -m {0}", "git add {1}",
                  "git checkout -b {0}", "git branch {0}", "git tag {0}", "git stash", "git branch -d old", "git gc",
                  "git pack-refs --all", "git status"});
        script += fmt::format(fmt::runtime(line), word, one, other) + '\n';
    }
    return script + "true) >/dev/null 2>&1\n";
}

std::set<std::string> wordsOf(const std::string& text) {
    std::istringstream words(text);
    return {std::istream_iterator<std::string>(words), {}};
}

std::set<std::string> without(std::set<std::string> words, const std::string& text) {
    for (const std::string& word : wordsOf(text)) {
        words.erase(word);
    }
    return words;
}

struct BothSides : Reviewer {
    /// Kills the daemon when the project has seen some steps of the apply, or at its end.
    void applyAndKill(const std::vector<std::string>& apply, unsigned steps) {
        const Fd events(checked(::inotify_init1(IN_CLOEXEC), "watch the project"));
        for (const char* directory : {".", "src", "a", ".git", ".git/refs/heads"}) {
            ::inotify_add_watch(events.get(), (daemon.project() / directory).c_str(),
                                IN_CREATE | IN_MOVED_TO | IN_DELETE);
        }
        Background client(daemon.ctlCommand(apply));
        std::array<char, sizeof(inotify_event) + 64> event{};
        while (steps-- > 0 && becomesReadable(events.get(), std::chrono::seconds(2))) {
            checked(::read(events.get(), event.data(), event.size()), "read an event");
        }
        daemon.kill();
        client.wait();
        daemon.start();
    }
};

} // namespace

TEST_CASE_METHOD(BothSides,
                 "with random work on both sides and a killed apply, nothing is lost and undo restores all") {
    const unsigned seed = GENERATE(range(0U, 12U));
    std::mt19937 random(seed);
    useStorage(seed % 3 == 0 ? "memory" : "disk");
    host("git branch old; " + randomWork(random, 6));
    const std::string originalSums = host(printSums);
    const std::string work = randomWork(random, 12) + "echo made >made\n";
    const std::string hostWork = randomWork(random, 4);
    const std::string laterWork = randomWork(random, 2);
    CAPTURE(seed, work, hostWork, laterWork);
    const std::string printed = meanwhile(work + printSums + "echo ---;" + printCommits, [&] { host(hostWork); });
    const auto theirSums = without(wordsOf(printed.substr(0, printed.find("---"))), originalSums);
    const auto theirCommits = wordsOf(printed.substr(printed.find("---") + 3));
    host(laterWork);
    const std::string before = host(printEverything);
    const auto ourSums = wordsOf(host(printSums));
    const auto ourCommits = wordsOf(host(printCommits));
    const std::string id = pending().at(0).at("runId");
    const auto checkRepository = [&](const std::set<std::string>& commits) {
        CHECK(host("git fsck --strict --no-dangling 2>&1; find . -name '*.lock' -o -name '.sandboxd-*'").empty());
        CHECK(without(commits, host("git rev-list --all $(git stash list --format=%H)")).empty());
    };

    std::vector<std::string> apply{"changes", "apply", id, "--include-flagged"};
    apply.insert(apply.end(), seed % 2, "--overwrite");
    applyAndKill(apply, 1 + (random() % 12));
    const bool interrupted = !pending().empty();
    checkRepository(ourCommits);
    const std::string everywhere = host(printSums + "cd " + daemon.stateDirectory().native() + ";" + printSums);
    CHECK(without(theirSums, everywhere).empty());
    CHECK(without(ourSums, everywhere).empty());

    if (interrupted) {
        daemon.ctl(apply);
    }
    const bool gitIsPending =
        !pending().empty() && !daemon.call("changes.diff", {{"id", id}}).at("repositories").empty();
    checkRepository(ourCommits);
    if (!gitIsPending) {
        checkRepository(theirCommits);
    }

    host("sandboxctl changes undo " + id);
    CHECK(host(printEverything) == before);
    checkRepository(ourCommits);
    const Outcome again = daemon.ctl({"run", "-p", "overlaid", "--continue", id, "--", "sh", "-c",
                                      printSums + "git cat-file --batch-all-objects --batch-check"});
    CHECK(without(theirSums, again.out).empty());
    CHECK(without(theirCommits, again.out).empty());
}
