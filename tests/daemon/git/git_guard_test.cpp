#include "daemon/git/git_guard.hpp"

#include "daemon/git/git_files.hpp"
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
