#pragma once

#include "daemon/git/git_unit.hpp"
#include "daemon/tree/tree.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/shell.hpp"

#include <fcntl.h>

namespace sandboxd::test {

/// A repository on the "host", and a copy of it that stands for what a run sees.
struct ForkedRepository {
    TempDir base;
    HostPath host = base / "host";
    HostPath copy = base / "copy";
    HostPath state = base / "state";
    HostPath undoFile = base / "undo";
    files::GitUnit unit;

    explicit ForkedRepository(const std::string& initOptions = "") {
        shell(base.path(), "git init -q -b main " + initOptions + " host");
        onHost("echo one > a; echo one > b; git add .; git commit -qm first");
    }

    /// `c FILE TEXT` writes a file and commits it, with the text as the subject.
    static std::string script(const HostPath& where, const std::string& text) {
        return shell(where,
                     "c() { mkdir -p \"$(dirname $1)\"; echo $2 > $1; git add -f $1; git commit -qm $2; }\n" + text);
    }
    std::string onHost(const std::string& text) const { return script(host, text); }

    /// Runs `inside` in the copy, and takes what it wrote to `directory`.
    void run(const std::string& inside, const std::string& directory = ".git") {
        const auto baseline = files::GitBaseline::take(host);
        shell(base.path(), "rm -rf copy; cp -a host copy");
        const auto root = std::make_shared<Fd>(openFile(copy, O_PATH));
        const auto before = files::listTree(root->get(), {}).nodes;
        awaitFileClock();
        script(copy, "export GIT_COMMITTER_NAME=run\n" + inside);
        const auto after = files::listTree(root->get(), {}).nodes;
        files::WrittenFiles written{.open = [root](const std::string& path) {
            return files::openRegular(root->get(), path, files::Owner::Workload);
        }};
        for (const auto& [path, node] : after) {
            if (node.kind == files::FileKind::File &&
                (!before.contains(path) || !files::isUntouched(before.at(path), node))) {
                written.files.push_back(path);
            }
        }
        for (const auto& [path, node] : before) {
            if (!after.contains(path)) {
                written.removed.push_back(path);
            }
        }
        const auto captures = files::captureGit(host, baseline, 0, written);
        const auto found = std::ranges::find(captures, directory, &files::GitCapture::directory);
        captured = found != captures.end();
        if (captured) {
            unit = {.host = host, .capture = *found, .files = written.files, .open = written.open, .owner = "r1"};
        }
    }

    [[nodiscard]] files::GitSummary examine() const { return files::examineGit(state, unit); }

    files::GitSummary apply(bool includeFlagged = false) const {
        auto summary = files::applyGit(state, unit, includeFlagged, undoFile);
        CHECK(summary.conflict.value_or("") == "");
        onHost("git fsck --strict --no-dangling; test -z \"$(find .git -name '*.lock' -o -name 'tmp_*')\"");
        return summary;
    }

    void undo() const {
        files::undoGit(state, undoFile);
        onHost("git fsck --strict --no-dangling");
    }

    /// All that git means by a repository.
    [[nodiscard]] static std::string meaning(const HostPath& where) {
        return script(where, "cat .git/HEAD; git for-each-ref; git stash list --format='%H %gs'; git ls-files -sv\n"
                             "git diff --cached --name-status; cat .git/MERGE_HEAD 2>/dev/null || :");
    }

    /// Every byte of the host's git directory.
    [[nodiscard]] std::string bytes() const { return onHost("find .git -type f | sort | xargs sha1sum"); }

    bool captured = false;
};

} // namespace sandboxd::test
