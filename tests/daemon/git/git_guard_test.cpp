#include "daemon/git/git_audit.hpp"

#include "daemon/git/git_files.hpp"
#include "daemon/git/git_unit.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/shell.hpp"

#include <set>

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

/// The repository `main`, with the submodule `main/libs/sub` and the worktree `tree`.
struct Repositories {
    TempDir base;

    Repositories() {
        shell(base.path(),
              "for name in main lib; do git init -q $name; git -C $name commit -q --allow-empty -m first; done\n"
              "cd main; git -c protocol.file.allow=always submodule -q add ../lib libs/sub\n"
              "git commit -q -m sub; git worktree add -q ../tree");
    }

    [[nodiscard]] std::string relative(const std::vector<HostPath>& paths) const {
        std::string text;
        for (const auto& path : paths) {
            text += path.lexically_relative(base.path()).native() + " ";
        }
        return text;
    }

    /// Mounts what the layout lists, pins its parents, and leaves all else read-only.
    [[nodiscard]] static std::vector<std::string> sandbox(const HostPath& project, const files::GitLayout& layout) {
        std::set<HostPath> writable(layout.outside.begin(), layout.outside.end());
        writable.insert(project);
        for (const auto& area : std::set(writable)) {
            for (const auto& path : layout.readOnly) {
                for (auto above = path.parent_path(); isWithin(above.native(), area.native());
                     above = above.parent_path()) {
                    writable.insert(above);
                }
            }
        }
        std::vector<std::string> words{"bwrap", "--ro-bind", "/", "/", "--dev", "/dev"};
        for (const auto& path : writable) {
            words.insert(words.end(), {"--bind", path, path});
        }
        for (const auto& path : layout.readOnly) {
            words.insert(words.end(), {"--ro-bind", path, path});
        }
        return words;
    }

    /// What the audit says after `script` ran in the project.
    std::string audited(const std::string& script, const std::string& project = "main") const {
        awaitFileClock();
        files::GitAudit audit(base / project, files::findGitLayout(base / project));
        shell(base / project, script);
        return asText(audit.finish());
    }
};

bool bubblewrapWorks() {
    return succeeds("/", "bwrap --ro-bind / / --dev /dev true");
}

} // namespace

TEST_CASE_METHOD(Repositories,
                 "git commits in a repository, a worktree and a submodule, where nothing can be planted") {
    SKIP_UNLESS(bubblewrapWorks(), "bubblewrap does not work here");
    for (const char* name : {"main", "tree", "main/libs/sub"}) {
        CAPTURE(name);
        const HostPath project = base / name;
        const auto layout = files::findGitLayout(project);
        CHECK(layout.notices.empty());
        const auto guarded = sandbox(project, layout);
        awaitFileClock();
        files::GitAudit audit(project, layout);
        shell(project, "echo x > file; git add file; git commit -q -m inside", guarded);
        CHECK(asText(audit.finish()).empty());
        CHECK(shell(project, "git log -1 --format=%s") == "inside\n");
        for (const char* plant : {"git config test.planted yes", "touch $(git rev-parse --git-path hooks)/planted",
                                  "mv .git aside; mv aside .git"}) {
            CAPTURE(plant);
            CHECK(succeeds(project, plant, sandbox(project, {.outside = layout.outside})));
            CHECK_FALSE(succeeds(project, plant, guarded));
        }
    }
}

TEST_CASE_METHOD(Repositories, "the layout holds every file that leads git to its config") {
    CHECK(relative(files::findGitLayout(base / "main").readOnly) ==
          "main/.git/config main/.git/hooks main/.git/modules/libs/sub/config main/.git/modules/libs/sub/hooks "
          "main/.git/worktrees/tree/commondir main/.git/worktrees/tree/gitdir main/libs/sub/.git ");
    CHECK(files::findGitLayout(base / "main").outside.empty());
    CHECK(relative(files::findGitLayout(base / "tree").outside) == "main/.git ");
    CHECK(relative(files::findGitLayout(base / "main/libs/sub").outside) == "main/.git/modules/libs/sub ");
}

TEST_CASE_METHOD(Repositories, "hooks and includes that lie in the project are protected, through links too") {
    shell(base / "lib",
          "mkdir -p web/.husky/_ scripts; touch scripts/check more; git config includeIf.onbranch:x.path ../shared\n"
          "printf '[include]path=more\\n[core]hooksPath=web/.husky/_' > shared\n"
          "ln -s ../../scripts/check .git/hooks/pre-commit");
    CHECK(relative(files::findGitLayout(base / "lib").readOnly) ==
          "lib/.git/config lib/.git/hooks lib/more lib/scripts/check lib/shared lib/web/.husky ");
    const auto below = files::findGitLayout(base / "lib/web");
    CHECK(relative(below.readOnly) == "lib/web/.husky ");
    CHECK(below.outside.empty());
}

TEST_CASE_METHOD(Repositories, "a hostile .git brings in no other repository") {
    for (const char* hostile :
         {"echo gitdir: ../main/.git > .git", "echo gitdir: ../main/.git/worktrees/tree > .git",
          "ln -s ../tree/.git .git", "echo gitdir: ../main/.git/modules/libs/sub > .git", "ln -s ../main/.git .git",
          "mkfifo .git", "ln -s .git .git", "mkdir .git; echo ../../main/.git > .git/commondir", "truncate -s 1T .git",
          "mkdir g; echo gitdir: g > .git; echo $PWD/.git > g/gitdir; echo ../../main/.git > g/commondir",
          "mkdir .git; for i in 1 2 3 4 5 6 7 8 9; do echo '[include]path=config'; done > .git/config"}) {
        CAPTURE(hostile);
        shell(base.path(), std::string("rm -rf evil; mkdir evil; cd evil; ") + hostile);
        const auto layout = files::findGitLayout(base / "evil");
        CHECK(layout.outside.empty());
        CHECK_THAT(relative(layout.readOnly), !has("main"));
    }
}

TEST_CASE_METHOD(Repositories, "what is planted where no mount can be is disarmed") {
    const std::string hook = "printf '#!/bin/sh\\necho planted' > hook; chmod +x hook; ";
    const auto [setUp, plant] = GENERATE(table<std::string, std::string>({
        {"rm -r .git/hooks", "mkdir .git/hooks; mv hook .git/hooks/pre-commit"},
        {"git config core.hooksPath a/b", "mkdir -p c/b; mv hook c/b/pre-commit; ln -s c a"},
        {"git config include.path ../extra", "mv hook pre-commit; git config -f extra core.hooksPath $PWD"},
        {"git config extensions.worktreeConfig true", "mv hook pre-commit; git config --worktree core.hooksPath $PWD"},
        {"", "cp -r .git twin; mv hook twin/hooks/pre-commit; echo ../twin > .git/commondir"},
        {"mv .git/hooks mine; ln -s ../mine .git/hooks", "mv hook pre-commit; ln -sfn .. .git/hooks"},
    }));
    CAPTURE(plant);
    const std::string commit = "git commit -q --allow-empty -m host";
    shell(base / "lib", setUp);
    CHECK_THAT(audited(hook + plant + "; " + commit + " 2>&1 | grep planted; chmod 0 .git", "lib"),
               has("it is renamed to"));
    CHECK(shell(base / "lib", "chmod 755 .git; " + commit).empty());
}

TEST_CASE_METHOD(Repositories, "a new submodule's git directory is disarmed, and a plain new worktree's is not") {
    const auto said = audited("mkdir -p .git/modules/libs/next/hooks; git worktree add -q inner");
    CHECK_THAT(said, has(".git/modules/libs/next: appeared") && has("main/inner/.git: a git repository"));
    shell(base / "main", "test ! -e .git/modules/libs/next; git -C inner status; git -C libs/sub status");
}

TEST_CASE_METHOD(Repositories, "new and reconfigured nested repositories are reported, and untouched ones are not") {
    shell(base / "main", "git init -q quiet; git init -q edited");
    const auto said =
        audited("git init -q a/new; git init -q --bare bare; echo '#' >> edited/.git/config; echo > quiet/f");
    CHECK_THAT(said, has("main/a/new/.git: ") && has("main/bare: ") && has("main/edited/.git: ") && !has("quiet"));
}

TEST_CASE_METHOD(Repositories, "the audit says where it could not look, and what changed under a mount") {
    CHECK_THAT(audited(makeDeepTree), has("only up to the limit"));
    CHECK_THAT(audited("git config a.b c", "lib"), has("lib/.git/config: changed during the run"));
}

TEST_CASE_METHOD(Repositories, "a link in a git directory is disarmed, wherever it is") {
    const std::string place = GENERATE("COMMIT_EDITMSG", "FETCH_HEAD", "logs/HEAD", "logs/refs/heads/master",
                                       "modules/libs/sub/COMMIT_EDITMSG", "worktrees/tree/logs/HEAD");
    const std::string link = GENERATE("ln -sf", "ln -f");
    CAPTURE(place, link);
    const std::string plant = fmt::format("echo precious > ../notes; {} $PWD/../notes .git/{}", link, place);
    const std::string work = "for d in . libs/sub ../tree; do git -C $d commit -q --allow-empty -m host; done\n"
                             "git fetch -q ../lib; cat ../notes";
    CHECK(shell(base / "main", plant + "; " + work) != "precious\n");
    shell(base / "main", "rm .git/" + place);
    CHECK_THAT(audited(plant), has(".git/" + place + ": appeared during the run"));
    CHECK(shell(base / "main", work) == "precious\n");
}

TEST_CASE_METHOD(Repositories, "a file of a kind that is not known to be harmless is disarmed") {
    const auto [plant, path] = GENERATE(table<std::string, std::string>({
        {"mkdir sequencer; echo '[options]strategy=evil' > sequencer/opts", "sequencer/opts"},
        {"mkdir rebase-merge; printf 'pick 1234\\n exec evil' > rebase-merge/git-rebase-todo",
         "rebase-merge/git-rebase-todo"},
        {"echo /elsewhere > objects/info/alternates; chmod 0 objects/info", "objects/info/alternates"},
        {"echo '* filter=x' > info/attributes", "info/attributes"},
        {"mkdir of-tomorrow; echo x > of-tomorrow/file", "of-tomorrow"},
        {"mkfifo ORIG_HEAD", "ORIG_HEAD"},
        {"mkfifo objects/pack/pack-1.idx", "objects/pack/pack-1.idx"},
        {"rm -r logs; mv ../prepared logs", "logs/HEAD"},
    }));
    CAPTURE(plant);
    shell(base / "lib", "mkdir prepared; ln -s ../config prepared/HEAD");
    CHECK_THAT(audited("cd .git; " + plant, "lib"), has(".git/" + path + ": appeared"));
    CHECK_FALSE(std::filesystem::exists(std::filesystem::symlink_status(base / "lib/.git" / path)));
    CHECK(audited("true", "lib").empty());
}

TEST_CASE_METHOD(Repositories, "everyday git, and what the user had there before, is left alone") {
    shell(base / "lib",
          "mkdir .git/tool; echo x > .git/tool/state; ln -s state .git/tool/link; git config rerere.enabled true");
    CHECK(
        audited(
            "c() { echo $1 > f; git add f; git commit -qm $1; }; c one; git checkout -qb a/b; c two; git tag -am v v\n"
            "git checkout -q -; c three; git merge a/b || c four; echo > f; git stash -q; git fetch -q ../main\n"
            "git gc -q; git repack -qadb; git commit-graph write --split; git cherry-pick a/b HEAD~ || :",
            "lib")
            .empty());
    CHECK_THAT(audited("git cherry-pick --abort; git checkout -q HEAD~; git rebase a/b || :", "lib"),
               has("left a rebase unfinished") && !has("renamed"));
    shell(base / "lib", "git add f; GIT_EDITOR=true git rebase --continue; test -L .git/tool/link");
}

TEST_CASE_METHOD(Repositories, "a new link in a nested repository is disarmed too") {
    shell(base / "lib", "git clone -q . nested; ln -s config nested/.git/old");
    CHECK_THAT(audited("ln -sf ../config nested/.git/logs/HEAD", "lib"),
               has("nested/.git/logs/HEAD: appeared") && !has("old"));
}

TEST_CASE_METHOD(Repositories, "an empty file leaves nothing behind") {
    CHECK(audited("cd .git; touch commondir config.worktree placeholder; mkdir modules hollow", "lib").empty());
    CHECK(shell(base / "lib/.git", "ls | grep -c 'disarmed\\|commondir\\|config.worktree\\|placeholder' || :") ==
          "0\n");
}

TEST_CASE_METHOD(Repositories, "the flagged files that a run touched are named, and no others") {
    shell(base / "lib", "mkdir .vscode .idea; touch .vscode/tasks.json .idea/gone .bashrc .zshrc");
    const auto said = audited("mkdir -p .claude web; echo x | tee .envrc web/.mcp.json .claude/settings.json plain\n"
                              "rm .bashrc .idea/gone",
                              "lib");
    CHECK_THAT(said, has("lib/.envrc: ") && has("web/.mcp.json: ") && has(".claude/settings.json: ") &&
                         has(".bashrc: ") && has(".idea: "));
    CHECK_THAT(said, !has(".vscode") && !has(".zshrc") && !has("plain"));
}

TEST_CASE_METHOD(Repositories, "an audit reports each thing once, and goes on guarding") {
    files::GitAudit audit(base / "lib", files::findGitLayout(base / "lib"));
    shell(base / "lib", "mkdir -p .git/modules/x/hooks; echo x | tee .envrc .git/odd; git config a.b c");
    awaitFileClock();
    CHECK(audit.finish().size() == 4);
    CHECK(asText(audit.finish()).empty());
    shell(base / "lib", "echo x > .git/odd");
    CHECK(audit.finish().size() == 1);
}

TEST_CASE_METHOD(Repositories, "an audit that never finished is done at the next start, and told to the next run") {
    const HostPath project = base / "lib";
    const auto start = [&] { return files::GitAudit(project, files::findGitLayout(project), base / "state"); };
    start();
    shell(project, "ln -sf config .git/COMMIT_EDITMSG");
    CHECK_THAT(asText(files::recoverGitDirectories(base / "state")), has("COMMIT_EDITMSG: appeared"));
    CHECK_FALSE(std::filesystem::is_symlink(project / ".git/COMMIT_EDITMSG"));
    CHECK_THAT(asText(start().finish()), has("COMMIT_EDITMSG: appeared"));
    CHECK(start().finish().empty());
    shell(project, "ln -s config .git/mine");
    CHECK(files::recoverGitDirectories(base / "state").empty());
}

TEST_CASE("git's config is read as git reads it") {
    const TempDir folder;
    for (const char* text :
         {"[core]\n\thooksPath = a b  ; note\n", "\xef\xbb\xbf[CORE]\r\nHOOKSPATH=a\\\r\nb\r\n",
          "[x \"]\\\"\"] y\n[core] hookspath = \" a#\\t\"b # c", "[core]\n#hooksPath=no\nbare\nhooksPath=\\\\"}) {
        CAPTURE(text);
        folder.write("config", text);
        const auto settings = files::parseGitConfig(text);
        REQUIRE(settings.size() == 1);
        CHECK(settings[0].key == "core.hookspath");
        CHECK(settings[0].value + "\n" == shell(folder.path(), "git config -f config core.hooksPath"));
    }
}
