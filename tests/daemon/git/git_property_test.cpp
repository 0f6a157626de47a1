#include "tests/daemon/git/forked_repository.hpp"

#include <array>
#include <random>

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

/// Some git commands, any of which may fail. Each text that they write is unique.
std::string randomGitWork(std::mt19937& random, const std::string& side) {
    constexpr auto commands = std::to_array<std::string_view>({
        "c {file} {text}",
        "c {file} {text}",
        "echo {text} > {file}; git add {file}",
        "echo {text} > a; git stash -q",
        "git stash pop -q",
        "git checkout -q {branch}",
        "git checkout -qb {branch}",
        "git checkout -q --detach",
        "git branch -D {branch}",
        "git branch -m {branch}",
        "git tag -a -m {text} v{file}",
        "git commit -q --amend -m {text}",
        "git reset -q --hard HEAD~",
        "git merge -q -m {text} {branch} || git merge --abort",
        "git rm -q {file}",
        "git mv {file} {text}",
        "git gc -q",
        "touch a; git status",
    });
    constexpr std::array files{"a", "b", "c"};
    constexpr std::array branches{"main", "side", "topic", "topic/one"};
    std::string script = "set +e\n";
    for (auto left = random() % 7; left > 0; --left) {
        const auto command = commands[random() % commands.size()];
        const char* file = files[random() % files.size()];
        const char* branch = branches[random() % branches.size()];
        script += fmt::format(fmt::runtime(command), fmt::arg("file", file), fmt::arg("branch", branch),
                              fmt::arg("text", side + std::to_string(left))) +
                  "\n";
    }
    return script + "true";
}

/// Lists each object that a ref, a stash or the index leads to.
const std::string listReachable = "{ git rev-list --objects --no-object-names --all $(git stash list --format=%H); git "
                                  "ls-files -s | cut -d' ' -f2; } | sort -u";

} // namespace

TEST_CASE("after random git commands on both sides, nothing that either side made and kept is lost") {
    const int seed = GENERATE(range(0, std::stoi(environmentVariable("SANDBOXD_TEST_SEEDS").value_or("40"))));
    std::mt19937 random(seed);
    const std::string inside = randomGitWork(random, "run");
    const std::string meanwhile = randomGitWork(random, "host");
    CAPTURE(seed, inside, meanwhile);

    ForkedRepository repository;
    repository.onHost("git branch side; c b two; echo old > a; git stash -q; git pack-refs --all; git branch topic\n" +
                      listReachable + " > ../before");
    repository.run(inside + "; touch .git/HEAD");
    repository.onHost(meanwhile);
    for (const auto& side : {repository.host, repository.copy}) {
        repository.script(side, listReachable + " | comm -23 - ../before >> ../made");
    }
    const auto meaning = repository.meaning(repository.host);
    const auto bytes = repository.bytes();

    const auto summary = files::applyGit(repository.state, repository.unit, false, repository.undoFile);
    CHECK_FALSE(summary.flagged);
    if (summary.conflict) {
        CHECK_THAT(*summary.conflict, has("both sides staged"));
        CHECK(repository.bytes() == bytes);
        return;
    }
    repository.onHost("git fsck --strict --no-dangling; " + listReachable + " > ../after");
    CHECK(repository.onHost("sort -u ../made | comm -23 - ../after | git cat-file --batch").empty());
    CHECK(repository.examine().empty);
    repository.undo();
    CHECK(repository.meaning(repository.host) == meaning);
}
