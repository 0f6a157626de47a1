#include "daemon/git/git_transaction.hpp"

#include "common/json/codec.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"
#include "daemon/git/git_files.hpp"
#include "daemon/git/git_kinds.hpp"
#include "daemon/tree/contents.hpp"
#include "daemon/tree/tree.hpp"

#include <boost/describe/class.hpp>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <fcntl.h>
#include <fmt/format.h>
#include <set>
#include <thread>
#include <tuple>
#include <unistd.h>

// Git cannot replace several files at once, so:
//
//   1. A note in the state directory lists the steps.
//   2. Each new file is written to a folder of drafts in the git directory, and git's lock is taken for each path. A
//      lock holds the name of that folder, which tells it from the lock of a git on the host.
//   3. Once all that is on disk, the file `decided` is made among the drafts.
//   4. The drafts are renamed into place. This needs no more space, and can be repeated.
//   5. The locks, the drafts and the note go.
//
// After a crash, 4 is done if `decided` exists, and then 5. Until then the locks keep git from building on half of it.
namespace sandboxd::files {
namespace {

struct GitStep {
    std::string path;
    bool removes = false;
};
BOOST_DESCRIBE_STRUCT(GitStep, (), (path, removes))

struct GitJournal {
    HostPath directory;
    /// In the git directory. `git gc` knows the start of its name as that of a temporary.
    std::string drafts;
    std::vector<GitStep> steps;
};
BOOST_DESCRIBE_STRUCT(GitJournal, (), (directory, drafts, steps))

constexpr std::chrono::seconds lockPatience(2);
/// For more files than this, one sync of their file system is quicker.
constexpr std::size_t maxSingleSyncs = 64;

HostPath gitJournals(const HostPath& stateDirectory) {
    return stateDirectory / "git/journal";
}

class GitTransaction {
public:
    GitTransaction(HostPath note, GitJournal journal)
        : note_(std::move(note)),
          journal_(std::move(journal)),
          root_(openWithoutLinks(journal_.directory, O_RDONLY | O_DIRECTORY)) {}

    void prepare(const GitEdits& edits) {
        replaceFile(note_, dumpJson(toJson(journal_)));
        makeDirectories(journal_.drafts);
        writeAll(create(draft("lock"), 0644).get(), journal_.drafts, "a lock");
        for (std::size_t index = 0; index < journal_.steps.size(); ++index) {
            const auto& [path, removes] = journal_.steps[index];
            if (gitFileKind(path) == GitFileKind::Object) {
                const Fd pack = openRegular(openFile(*edits.packs, O_PATH).get(), leafOf(path), Owner::Workload);
                copyContents(pack.get(), create(draft(index), fileMode() & 0444).get(), statOf(pack.get()).st_size,
                             shown(path));
            } else if (!removes) {
                writeAll(create(draft(index), fileMode()).get(), edits.writes.at(path), shown(path));
                keepTimeOfIndex(path, draft(index));
            }
        }
        syncWritten();
        lock("packed-refs"); // or a ref could move into it unseen
        for (const auto& step : journal_.steps) {
            if (step.path != "packed-refs" && gitFileKind(step.path) != GitFileKind::Object) {
                lock(step.path);
            }
        }
        syncWritten();
    }

    void decide() {
        create(draft("decided"), 0644);
        syncWritten();
    }

    [[nodiscard]] bool isDecided() const { return nodeAt(root_.get(), draft("decided")).has_value(); }

    void replaceFiles() {
        for (std::size_t index = 0; index < journal_.steps.size(); ++index) {
            const auto& [path, removes] = journal_.steps[index];
            const bool isObject = gitFileKind(path) == GitFileKind::Object;
            // Whoever lifted a lock after a crash has gone on working with that file.
            if (!isObject && !holdsLock(path)) {
                continue;
            }
            if (removes) {
                remove(path);
            } else if (nodeAt(root_.get(), draft(index))) {
                makeDirectories(parentOf(path));
                removeEmptyDirectories(path);
                checked(::renameat(openParent(root_.get(), draft(index)).get(), std::to_string(index).c_str(),
                                   openParent(root_.get(), path).get(), leafOf(path).c_str()),
                        "replace", shown(path));
                written_.emplace(parentOf(path));
            }
            if (isObject && path.ends_with(".idx")) {
                syncWritten(); // before any ref leads there
            }
        }
        syncWritten();
    }

    void cleanUp() {
        unlock("packed-refs");
        for (const auto& step : journal_.steps) {
            unlock(step.path);
        }
        syncWritten();
        if (nodeAt(root_.get(), journal_.drafts)) {
            for (const auto& entry : readDirectory(openBeneath(root_.get(), journal_.drafts, O_RDONLY | O_DIRECTORY))) {
                remove(draft(entry.name));
            }
            removeEmptyDirectories(journal_.drafts);
        }
        ::unlink(note_.c_str());
    }

private:
    [[nodiscard]] std::string draft(std::string_view name) const { return joined(journal_.drafts, name); }
    [[nodiscard]] std::string draft(std::size_t step) const { return draft(std::to_string(step)); }
    [[nodiscard]] std::string shown(std::string_view path) const { return (journal_.directory / path).native(); }

    /// As the git directory's own, which a shared repository needs.
    [[nodiscard]] mode_t fileMode() const { return statOf(root_.get()).st_mode & 0666; }

    Fd create(const std::string& path, mode_t mode) {
        Fd file = openBeneath(root_.get(), path, O_WRONLY | O_CREAT | O_EXCL, mode);
        std::ignore = ::fchmod(file.get(), mode); // some file systems have no modes
        written_.insert({path, std::string(parentOf(path))});
        return file;
    }

    /// Git distrusts the entries that are as new as the index. A later time would hide an edit of such a file.
    void keepTimeOfIndex(const std::string& path, const std::string& drafted) const {
        if (const auto old = gitFileKind(path) == GitFileKind::Index ? nodeAt(root_.get(), path) : std::nullopt) {
            setModified(openParent(root_.get(), drafted).get(), leafOf(drafted), old->modified);
        }
    }

    void makeDirectories(std::string_view path) {
        if (path.empty() || nodeAt(root_.get(), path)) {
            return;
        }
        makeDirectories(parentOf(path));
        const Fd parent = openParent(root_.get(), path);
        const mode_t mode = statOf(root_.get()).st_mode & 07777;
        checked(::mkdirat(parent.get(), leafOf(path).c_str(), mode), "create", shown(path));
        std::ignore = ::fchmodat(parent.get(), leafOf(path).c_str(), mode, 0);
        written_.emplace(parentOf(path));
    }

    /// Git leaves them where a branch such as `topic/one` was.
    void removeEmptyDirectories(const std::string& path) const {
        if (const auto node = nodeAt(root_.get(), path); node && node->kind == FileKind::Directory) {
            for (const auto& entry : readDirectory(openBeneath(root_.get(), path, O_RDONLY | O_DIRECTORY))) {
                removeEmptyDirectories(joined(path, entry.name));
            }
            checked(::unlinkat(openParent(root_.get(), path).get(), leafOf(path).c_str(), AT_REMOVEDIR), "remove",
                    shown(path));
        }
    }

    void remove(const std::string& path) {
        if (nodeAt(root_.get(), path)) {
            checked(::unlinkat(openParent(root_.get(), path).get(), leafOf(path).c_str(), 0), "remove", shown(path));
            written_.emplace(parentOf(path));
        }
    }

    /// A hard link makes the lock and its contents in one step.
    bool tryLock(const std::string& path) {
        makeDirectories(parentOf(path));
        if (::linkat(openParent(root_.get(), draft("lock")).get(), "lock", openParent(root_.get(), path).get(),
                     leafOf(path).c_str(), 0) == 0) {
            written_.emplace(parentOf(path));
            return true;
        }
        if (errno == EEXIST) {
            return false;
        }
        writeAll(create(path, 0644).get(), journal_.drafts, shown(path));
        return true;
    }

    void lock(const std::string& path) {
        const auto deadline = std::chrono::steady_clock::now() + lockPatience;
        while (!tryLock(path + ".lock")) {
            if (std::chrono::steady_clock::now() > deadline) {
                throw Error(printable(shown(path)) + ".lock exists, so another git process may be running there",
                            "try again, or remove that file if no git is running");
            }
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
        }
        removeEmptyDirectories(path); // now, while a failure still leaves all as it was
    }

    [[nodiscard]] bool holdsLock(const std::string& path) const {
        const auto node = nodeAt(root_.get(), path + ".lock");
        return node && node->kind == FileKind::File && node->bytes == journal_.drafts.size() &&
               readAll(openRegular(root_.get(), path + ".lock", Owner::Host).get(), path) == journal_.drafts;
    }

    void unlock(const std::string& path) {
        if (holdsLock(path)) {
            remove(path + ".lock");
        }
    }

    void syncWritten() {
        if (written_.size() > maxSingleSyncs) {
            checked(::syncfs(root_.get()), "sync", journal_.directory.native());
        } else {
            for (const auto& path : written_) {
                if (path.empty() || nodeAt(root_.get(), path)) {
                    checked(::fsync(openBeneath(root_.get(), path.empty() ? "." : path, O_RDONLY).get()), "sync",
                            shown(path));
                }
            }
        }
        written_.clear();
    }

    HostPath note_;
    GitJournal journal_;
    Fd root_;
    /// Files and directories that are not yet synced.
    std::set<std::string> written_;
};

/// In an order that shows a reader no ref without its objects, and no deleted ref at an older, packed value.
std::vector<GitStep> stepsFor(const HostPath& directory, const GitEdits& edits) {
    std::vector<GitStep> steps;
    const auto packs = edits.packs ? namesIn(*edits.packs) : std::vector<std::string>();
    for (auto name = packs.rbegin(); name != packs.rend(); ++name) { // ".pack" before ".idx"
        const std::string path = "objects/pack/" + *name;
        if (gitFileKind(path) == GitFileKind::Object && !nodeIn(AT_FDCWD, directory / path)) {
            steps.push_back({path});
        }
    }
    if (edits.writes.contains("packed-refs")) {
        steps.push_back({"packed-refs"});
    }
    for (auto write = edits.writes.rbegin(); write != edits.writes.rend(); ++write) { // HEAD after its branch
        if (write->first != "packed-refs") {
            steps.push_back({write->first});
        }
    }
    for (const auto& path : edits.removals) {
        steps.push_back({path, true});
    }
    return steps;
}

} // namespace

bool editGitDirectory(const HostPath& stateDirectory, const HostPath& directory, const GitEdits& edits,
                      const std::function<bool()>& confirm) {
    const std::string word = unguessableWord();
    ensureOwnDirectory(gitJournals(stateDirectory));
    GitTransaction transaction(gitJournals(stateDirectory) / word,
                               {directory, "objects/tmp_sandboxd_" + word, stepsFor(directory, edits)});
    try {
        transaction.prepare(edits);
        if (!confirm()) {
            transaction.cleanUp();
            return false;
        }
        transaction.decide();
    } catch (...) {
        transaction.cleanUp();
        throw;
    }
    try {
        transaction.replaceFiles();
    } catch (const Error& error) {
        throw Error(error.what(),
                    "the git directory stays locked; fix the cause, then restart sandboxd to finish the operation");
    }
    transaction.cleanUp();
    return true;
}

std::vector<std::string> resumeGitTransactions(const HostPath& stateDirectory) {
    std::vector<std::string> lines;
    for (const auto& name : namesIn(gitJournals(stateDirectory))) {
        const HostPath note = gitJournals(stateDirectory) / name;
        if (note.has_extension()) { // it was never finished, so nothing followed it
            ::unlink(note.c_str());
            continue;
        }
        try {
            const auto journal = fromJson<GitJournal>(parseJson(readFile(note, maxGitSnapshotBytes)));
            GitTransaction transaction(note, journal);
            const bool decided = transaction.isDecided();
            if (decided) {
                transaction.replaceFiles();
            }
            transaction.cleanUp();
            lines.push_back(fmt::format("{}: an interrupted apply or undo {}", printable(journal.directory.native()),
                                        decided ? "is now complete" : "left no locks behind"));
        } catch (const Error& error) {
            lines.push_back(
                fmt::format("cannot complete the interrupted apply in {}: {}", note.native(), error.what()));
        }
    }
    return lines;
}

} // namespace sandboxd::files
