#include "tests/daemon/git/forked_repository.hpp"

using namespace sandboxd;
using namespace sandboxd::test;

TEST_CASE("what a run did with git arrives whole, and undo takes it back") {
    const auto [setUp, inside] = GENERATE(table<std::string, std::string>({
        {"", "c a two; git tag -a -m v v1; git tag light; git branch topic/one; echo s > b; git stash -q; echo n > n; "
             "git add n"},
        {"git branch old; git tag -a -m v v0; git pack-refs --all",
         "c a two; git branch -D old; git tag -d v0; git gc -q"},
        {"", "git checkout -q --detach; c a two"},
        {"", "git branch -m main main/next; c a two"},
        {"git branch x/y", "git branch -D x/y; git branch x"},
        {"c a two", "git reset -q --hard HEAD~; git commit -q --amend -m other"},
        {"echo 1 > a; git stash -q; echo 2 > a; git stash -q",
         "git stash drop -q stash@{1}; echo u > u; git stash -qu"},
        {"echo 1 > a; git stash -q", "git stash clear"},
        {"git checkout -qb side; c a side; git checkout -q main; c a main", "! git merge -q side"},
        {"", "echo x > later; git add -N later; : > empty; git add empty; git rm -q b; ln -s a link; git add link"},
        {"git update-index --split-index", "c a two; echo n > \"$(printf 'odd\\n\\377 name')\"; git add ."},
        {"git update-index --index-version 4; echo staged > a; git add a", "git rm -qf a; c a/below two"},
        {"git checkout -q --orphan new; git rm -qrf .; rm .git/index", "c z first"},
    }));
    CAPTURE(setUp, inside);
    ForkedRepository repository(GENERATE("", "--object-format=sha256"));
    repository.onHost(setUp);
    const auto before = repository.meaning(repository.host);
    repository.run(inside);

    const auto untouched = repository.bytes();
    CHECK_FALSE(repository.examine().empty);
    CHECK(repository.bytes() == untouched);

    CHECK(repository.apply().flagged.value_or("") == "");
    CHECK(repository.meaning(repository.host) == repository.meaning(repository.copy));
    CHECK(repository.examine().empty);

    repository.undo();
    CHECK(repository.meaning(repository.host) == before);
    repository.undo();
    repository.apply();
    CHECK(repository.meaning(repository.host) == repository.meaning(repository.copy));
}

TEST_CASE_METHOD(ForkedRepository, "a run that only looked or tidied has nothing to apply") {
    run(GENERATE("touch a; git status; git log", "git gc -q",
                 "git checkout -qb x; git checkout -q main; git branch -d x"));
    onHost(GENERATE("", "c a two"));
    REQUIRE(captured);
    CHECK(examine().empty);
}

TEST_CASE_METHOD(ForkedRepository, "an index that the run copied from the host in passing is not the run's work") {
    run("cd ../host; c a two; c new file; cp .git/index ../copy/.git/index; c a three; git rm -q new; git commit -qm "
        "gone");
    CHECK(examine().empty);
}

TEST_CASE_METHOD(ForkedRepository, "everyday git on the host is no conflict") {
    onHost("git branch old; git branch kept; git pack-refs --all; git clone -q . ../upstream");
    run("c a two; git gc -q");
    const auto [meanwhile, check] = GENERATE(table<std::string, std::string>({
        {"touch a; git status", "git diff --cached --quiet"},
        {"git branch -d old; git gc -q --prune=now", "! git rev-parse -q --verify old; git rev-parse kept"},
        {"cd ../upstream; c u up; cd ../host; git fetch -q ../upstream main:refs/remotes/up/main",
         "git show up/main:u"},
        {"git checkout -q kept; c b other; git checkout -q main",
         "git diff --cached --quiet; git show kept:b | grep other"},
        {"git checkout -qb side; c b other", "git diff --cached --quiet; git branch --show-current | grep side"},
        {"echo mine > b; git add b", "test \"$(git diff --cached --name-only)\" = b"},
        {"echo mine > b; git stash -q", "git stash show -p | grep mine"},
    }));
    CAPTURE(meanwhile);
    onHost(meanwhile);
    CHECK(apply().notices.empty());
    CHECK(onHost("git log --format=%s main") == "two\nfirst\n");
    CHECK_NOTHROW(onHost(check));
}

TEST_CASE_METHOD(ForkedRepository, "where both sides moved a branch, the run's tip is kept and the message merges it") {
    run("c a two; c new file");
    onHost("c b mine");
    const auto summary = apply();
    REQUIRE(summary.refs.size() == 1);
    CHECK(summary.refs[0].keptAs == "refs/sandboxd/r1/heads/main");
    CHECK(onHost("git log -1 --format=%s; git status --porcelain") == "mine\n");
    CHECK(examine().empty);

    REQUIRE(summary.notices.size() == 1);
    onHost("cp ../copy/a ../copy/new .\n" + summary.notices[0].substr(summary.notices[0].find("git add")));
    CHECK(onHost("git status --porcelain; git show HEAD:a HEAD:b HEAD:new") == "two\nmine\nfile\n");
}

TEST_CASE_METHOD(ForkedRepository, "a run that built on the host's new commit moves the branch") {
    run("cd ../host; c b mine; cd ../copy; git pull -q ../host main; c a two");
    CHECK(apply().notices.empty());
    CHECK(meaning(host) == meaning(copy));
}

TEST_CASE_METHOD(ForkedRepository, "a run that went on from where the host had got to has no conflict with it") {
    const std::string first =
        GENERATE("git checkout -qb dev; c b mine", "git commit -q --amend -m mine", "echo staged > a; git add a");
    const std::string then = GENERATE("git commit -q --allow-empty -m same; c a two", "c a two; git checkout -qb next",
                                      "git checkout -q --detach; c a two");
    CAPTURE(first, then);
    run("cd ../host; " + first + "; cp -af . ../copy; cd ../copy; " + then);
    if (!first.starts_with("echo") ||
        then.find("same") != std::string::npos) { // else the host's staged version is in no commit, and stays
        CHECK(asText(apply().notices).empty());
        CHECK(meaning(host) == meaning(copy));
    } else {
        apply();
        CHECK(onHost("git show :a HEAD:a") == "staged\ntwo\n");
    }
}

TEST_CASE_METHOD(ForkedRepository,
                 "a run does not replace a commit that the host made meanwhile, whatever it saw of it") {
    run(GENERATE("cd ../host; c b mine; cp -af .git/logs ../copy/.git; cd ../copy; c a two",
                 "cd ../host; c b mine; cp -af . ../copy; cd ../copy; git commit -q --amend -m again"));
    CHECK_THAT(asText(apply().notices), has("both sides changed refs/heads/main"));
    CHECK(onHost("git log -1 --format=%s") == "mine\n");
}

TEST_CASE_METHOD(ForkedRepository, "no ref of the host's is lost to one of the run's") {
    onHost("git branch side");
    const auto [inside, meanwhile, refs] = GENERATE(table<std::string, std::string, std::string>({
        {"git branch -D side", "git checkout -q side; c b mine; git checkout -q main", "heads/main heads/side"},
        {"git branch -D side", "git checkout -q side", "heads/main heads/side"},
        {"git checkout -q side; c a two", "git branch -D side", "heads/main sandboxd/r1/heads/side"},
        {"git checkout -qb x/y; c a two", "git branch x", "heads/main heads/side heads/x sandboxd/r1/heads/x/y"},
        {"git tag -a -m run v1", "git tag v1", "heads/main heads/side sandboxd/r1/tags/v1 tags/v1"},
        {"git checkout -q --detach; c a two", "git checkout -q side", "heads/main heads/side sandboxd/r1/HEAD"},
        {"git checkout -q side; c a two; git checkout -q main", "git checkout -q side",
         "heads/main heads/side sandboxd/r1/heads/side"},
        {"echo run > a; git add a", "c a mine", "heads/main heads/side sandboxd/r1/index"},
    }));
    CAPTURE(inside, meanwhile);
    run(inside);
    onHost(meanwhile);
    const std::string own = "cat .git/HEAD; git for-each-ref refs/heads refs/tags; git ls-files -s";
    const auto before = onHost(own);
    CHECK_FALSE(apply().notices.empty());
    CHECK(onHost(own) == before);
    CHECK(onHost("git for-each-ref --format='%(refname:lstrip=1)' | xargs") == refs + "\n");
}

TEST_CASE_METHOD(ForkedRepository, "stashes of both sides are kept") {
    onHost("echo 0 > a; git stash -qm old");
    run("git stash drop -q; echo 1 > a; git stash -qm run");
    onHost("echo 2 > a; git stash -qm host");
    apply();
    CHECK(onHost("git stash list --format=%s; git stash pop -q; git stash list --format=%s") ==
          "On main: run\nOn main: host\nOn main: host\n");
}

TEST_CASE_METHOD(ForkedRepository, "a unit that cannot be applied whole leaves the git directory untouched") {
    const std::string object = "o() { echo .git/objects/$(git rev-parse $1 | sed 's|..|&/|'); }; ";
    const auto [inside, meanwhile, why] = GENERATE(table<std::string, std::string, std::string>({
        {"git branch x; echo run > a; git add a", "echo mine > a; git add a", "both sides staged a"},
        {"c a two; cp -f $(o HEAD:b) $(o HEAD:a)", "", "missing or damaged"},
        {"c a two; c a three; rm -f $(o HEAD~)", "", "missing or damaged"},
        {"c a two; chmod u+w $(o HEAD:a); truncate -s 9 $(o HEAD:a)", "", "missing or damaged"},
        {"git rev-parse HEAD:a > .git/refs/heads/blob", "", "which is a blob"},
        {"c a two; echo junk > .git/index", "", "left index damaged"},
        {"c a two; echo junk > .git/packed-refs", "", "packed-refs is damaged"},
        {"c a two; git branch x", "touch .git/index.lock", "index.lock exists"},
        {"git checkout -qb x; c a x; git checkout -q main; c a y; ! git merge x", "c b mine", "unfinished merge"},
    }));
    CAPTURE(inside);
    run(object + inside);
    onHost(meanwhile);
    const auto before = bytes();
    CHECK_THAT(files::applyGit(state, unit, true, undoFile).conflict.value_or(""), has(why));
    CHECK(bytes() == before);
    CHECK_FALSE(std::filesystem::exists(undoFile));
}

TEST_CASE_METHOD(ForkedRepository, "an object that the run forged or removed stays as the host has it") {
    run("o() { echo .git/objects/$(git rev-parse $1 | sed 's|..|&/|'); }; c a two; cp -f $(o HEAD:a) $(o HEAD:b); rm "
        "-f $(o HEAD~:a)");
    apply();
    CHECK(onHost("git show HEAD:b HEAD~:a") == "one\none\n");
}

TEST_CASE_METHOD(ForkedRepository, "the whole unit is flagged for what a later checkout would land") {
    onHost("git config core.hooksPath tools/hooks");
    const auto [inside, why] = GENERATE(table<std::string, std::string>({
        {"c .envrc x; git rm -q .envrc; git commit -qm gone", ".envrc"},
        {"git checkout -qb side; c sub/.VSCode/tasks.json x; git checkout -q main", "tasks.json"},
        {"echo x > .mcp.json; git stash -qu", ".mcp.json"},
        {"echo x > lefthook.toml; git add .; rm lefthook.toml", "lefthook.toml"},
        {"git checkout -qb x; c b x; git checkout -q main; git merge -q --no-ff --no-commit x; c .envrc evil; git tag "
         "t; git reset -q --hard HEAD~",
         ".envrc"},
        {"c tools/hooks/pre-push x", "tools/hooks/pre-push"},
        {"c secret/key x", "the policy protects it"},
        {"ln -s elsewhere .config; git add .config", ".config"},
        {"c a two; git replace HEAD HEAD~", "refs/replace/"},
        {"git update-index --skip-worktree a", "skip-worktree"},
        {"git update-index --assume-unchanged a", "assume-unchanged"},
        {"c a two; git rev-parse HEAD > .git/shallow", "shallow"},
    }));
    CAPTURE(inside);
    run(inside);
    unit.guarded = {host / "secret"};
    const auto before = bytes();
    CHECK_THAT(apply().flagged.value_or(""), has(why));
    CHECK(bytes() == before);
    apply(true);
    CHECK(meaning(host) == meaning(copy));
}

TEST_CASE_METHOD(ForkedRepository, "what git fsck would fault is flagged") {
    const auto [inside, why] = GENERATE(table<std::string, std::string>({
        {"git symbolic-ref HEAD refs/replace/$(git rev-parse HEAD)", "refs/replace/"},
        {"git branch x $(git cat-file commit HEAD | sed 's/<//' | git hash-object -t commit -w --literally --stdin)",
         "git fsck"},
    }));
    run(inside);
    CHECK_THAT(apply().flagged.value_or(""), has(why));
}

TEST_CASE_METHOD(ForkedRepository, "a flagged file that the run left alone flags nothing") {
    onHost("c .envrc mine; git update-index --skip-worktree b");
    run("c a two; echo u > u; git stash -qu");
    CHECK(examine().flagged.value_or("") == "");
}

TEST_CASE_METHOD(ForkedRepository, "commits are listed by subject, newest first") {
    run("c a two; c d/e three");
    const auto summary = examine();
    REQUIRE(summary.commitCount == 2);
    CHECK(summary.commits[0].subject + summary.commits[1].subject == "threetwo");
    CHECK(summary.commits[0].id + "\n" == script(copy, "git rev-parse HEAD"));
    CHECK(summary.paths == std::vector<std::string>{"a", "d/e"});
}

TEST_CASE_METHOD(ForkedRepository, "undo refuses what was moved since, and not what was only tidied") {
    onHost("git checkout -qb gone; c b precious; git checkout -q main");
    const auto before = meaning(host);
    run("c a two; git branch -D gone; git branch new");
    apply();
    SECTION("moved") {
        onHost(GENERATE("c b later", "git branch -f new HEAD~", "echo x > a; git add a", "git checkout -q new"));
        const auto moved = bytes();
        CHECK_THROWS_WITH(undo(), has("since the apply"));
        CHECK(bytes() == moved);
    }
    SECTION("tidied") {
        onHost("git status; git reflog expire --expire=now --all; git gc -q --prune=now");
        undo();
        CHECK(meaning(host) == before);
        CHECK(onHost("git show gone:b") == "precious\n");
    }
}

TEST_CASE_METHOD(
    ForkedRepository,
    "a submodule's git directory is a unit of its own, and a linked worktree is part of its repository's") {
    SECTION("submodule") {
        onHost("git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib libs/sub");
        run("cd libs/sub; c a two", ".git/modules/libs/sub");
        REQUIRE(captured);
        apply();
        CHECK(onHost("git -C libs/sub log -1 --format=%s") == "two\n");
    }
    SECTION("worktree") {
        onHost("git worktree add -q ../tree");
        run("export GIT_DIR=$PWD/.git/worktrees/tree GIT_WORK_TREE=$PWD; c a two; echo s > s; git add s");
        apply();
        CHECK(onHost("git status --porcelain; cd ../tree; git log -1 --format=%s; git diff --cached --name-only") ==
              "two\ns\n");
    }
}

TEST_CASE_METHOD(ForkedRepository, "a shallow clone, and one that borrows its objects, take commits") {
    onHost("c a two");
    shell(base.path(), std::string("mv host origin; git clone -q ") +
                           GENERATE("--depth 1 file://$PWD/origin", "--shared origin") + " host");
    run(GENERATE("c a three", "git fetch -q --depth 9; c a three"));
    apply();
    CHECK(onHost("git log --format=%s") == script(copy, "git log --format=%s"));
}

TEST_CASE_METHOD(ForkedRepository, "a baseline comes back from disk, and a damaged one is empty") {
    const auto baseline = files::GitBaseline::take(host);
    baseline.save(base / "saved");
    CHECK(files::GitBaseline::load(base / "saved").directories.at(".git").read() ==
          baseline.directories.at(".git").read());
    shell(base.path(), GENERATE("truncate -s -9 saved/directories", "truncate -s -9 saved/0-*", "rm saved/0-*"));
    CHECK(files::GitBaseline::load(base / "saved").directories.empty());
}

TEST_CASE_METHOD(ForkedRepository, "a stop ends an apply before the host is touched") {
    run("c a two");
    const auto before = bytes();
    std::stop_source stop;
    stop.request_stop();
    CHECK_THROWS(files::applyGit(state, unit, false, undoFile, stop.get_token()));
    CHECK(bytes() == before);
}
