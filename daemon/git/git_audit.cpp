#include "daemon/git/git_audit.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"
#include "daemon/git/audit_note.hpp"
#include "daemon/git/flagged_names.hpp"
#include "daemon/git/git_files.hpp"
#include "daemon/git/git_kinds.hpp"
#include "daemon/git/git_outside.hpp"
#include "daemon/git/project_search.hpp"
#include "daemon/git/unknown_files.hpp"
#include "daemon/tree/contents.hpp"
#include "daemon/tree/tree.hpp"

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sstream>
#include <unistd.h>
#include <utility>

namespace sandboxd::files {
namespace {

/// By the clock that stamps files, which lags behind the precise one.
std::int64_t fileClockNow() {
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return (now.tv_sec * 1'000'000'000) + now.tv_nsec;
}

/// What `git worktree add` makes takes its config and hooks from the repository above it.
bool isPlainWorktree(const HostPath& directory) {
    try {
        const auto pointer = nodeIn(AT_FDCWD, directory / "commondir");
        return directory.parent_path().filename() == "worktrees" && !std::filesystem::is_symlink(directory) &&
               pointer && pointer->kind == FileKind::File && readGitFile(directory / "commondir") == "../..\n" &&
               !nodeIn(AT_FDCWD, directory / "config.worktree");
    } catch (const std::runtime_error&) {
        return false;
    }
}

/// Git reads all that lies among its refs and logs, whatever its name.
bool isListedByGit(std::string_view path) {
    path.remove_prefix(worktreePrefixOf(path).size());
    return path.starts_with("refs/") || path.starts_with("logs/");
}

bool isAmong(const HostPath& path, const std::vector<HostPath>& paths) {
    return std::ranges::find(paths, path) != paths.end();
}

/// In a bare repository that holds the project: the project itself, or a neighbour that the workload cannot reach.
bool isUsersDirectory(const HostPath& project, const HostPath& repository, const std::string& inside) {
    return isWithin(project.native(), repository.native()) && inside.find('/') == std::string::npos &&
           !isGitsOwnName(inside);
}

/// A linked worktree's git directory is searched as part of its repository's.
std::vector<HostPath> repositoriesOf(const GitLayout& layout) {
    auto directories = layout.guarded;
    std::erase_if(directories, [&](const HostPath& one) {
        return one.parent_path().filename() == "worktrees" && isAmong(one.parent_path().parent_path(), layout.guarded);
    });
    return directories;
}

AuditNote surveyBeforeRun(const HostPath& project, const GitLayout& layout) {
    AuditNote note{.project = project, .layout = layout, .since = fileClockNow()};
    const auto see = [&](const HostPath& path) {
        if (const auto node = nodeIn(AT_FDCWD, path)) {
            note.seen[path] = Sighting::of(*node);
        }
    };
    for (const auto* list : {&layout.readOnly, &layout.links, &layout.gitDirectoryParents}) {
        std::ranges::for_each(*list, see);
    }
    for (const auto& container : layout.gitDirectoryParents) {
        for (const auto& name : namesIn(container)) {
            see(container / name);
        }
    }
    for (const auto& name : namesIn(project)) {
        if (name != ".git" && reasonToFlag(name)) {
            see(project / name);
        }
    }
    for (const auto& directory : repositoriesOf(layout)) {
        if (const Fd open(::open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)); open) {
            visitUnknownGitFiles(open.get(), Owner::Host, [&](const std::string& path, const Node& node) {
                note.seen[directory / path] = Sighting::of(node);
                return !isAmong(directory / path, layout.readOnly) && !isUsersDirectory(project, directory, path);
            });
        }
    }
    return note;
}

/// One look at a project after a run. It brings the note up to date with what it did and reported.
class AuditPass {
public:
    explicit AuditPass(AuditNote& note) : note_(note), layout_(note.layout) {}

    std::vector<std::string> run() {
        const std::int64_t started = fileClockNow();
        checkEach(layout_.links, &AuditPass::checkLink);
        checkEach(layout_.absent, &AuditPass::checkAbsent);
        checkEach(layout_.gitDirectoryParents, &AuditPass::checkGitDirectoryParent);
        checkEach(repositoriesOf(layout_), &AuditPass::checkRepository);
        checkEach(layout_.readOnly, &AuditPass::checkReadOnly);
        checkEach(layout_.guarded, &AuditPass::checkRebase);
        checkEach({note_.project}, &AuditPass::checkProject);
        checkEach(found_.unguarded, &AuditPass::checkUnguarded);
        note_.since = started;
        // Lists of their own, so that a flood of one kind hides nothing of another.
        std::vector<std::string> lines;
        for (const auto* list : {&notices_, &found_.repositories, &found_.flagged, &failures_}) {
            std::ranges::copy(list->lines(), std::back_inserter(lines));
        }
        return lines;
    }

private:
    /// The entry at a path, or the link or gap that stands in the way to it.
    struct Reached {
        Fd parent;
        HostPath path;
        std::optional<Node> node;
    };

    void checkEach(const std::vector<HostPath>& paths, void (AuditPass::*check)(const HostPath&)) {
        for (const auto& path : paths) {
            attempt(path, [&] { (this->*check)(path); });
        }
    }

    void attempt(const HostPath& path, const std::function<void()>& work) {
        try {
            work();
        } catch (const Error& error) {
            failures_.add(path.native(), fmt::format("look at it before you run git: {}", error.what()));
        }
    }

    void checkLink(const HostPath& path) {
        const Reached found = reach(path);
        const auto original = seenAt(path);
        if (!original || !original->linkTarget || (found.path == path && isAsSeen(found))) {
            return;
        }
        if (found.node) {
            disarm(found);
        }
        if (found.path == path) {
            checked(::symlinkat(original->linkTarget->c_str(), found.parent.get(), path.filename().c_str()),
                    "restore it");
            notices_.add(path.native(), "this link was changed during the run, and is restored");
        }
    }

    void checkAbsent(const HostPath& path) {
        const Reached found = reach(path);
        if (found.node && (found.path == path || found.node->kind == FileKind::Link)) {
            disarm(found);
        }
    }

    void checkGitDirectoryParent(const HostPath& path) {
        const Reached found = reach(path);
        if (!found.node || found.node->kind != FileKind::Directory) {
            if (found.node && !isAsSeen(found)) {
                disarm(found);
            }
            return;
        }
        const Fd container = enter(found);
        for (const auto& entry : readDirectory(openBeneath(container.get(), ".", O_RDONLY))) {
            const Reached child{duplicate(container.get()), path / entry.name, nodeIn(container.get(), entry.name)};
            const auto before = seenAt(child.path);
            // One that was disarmed before is no longer guarded, and its name is known by now.
            const bool reused =
                entry.name.find(disarmedMark) != std::string::npos && child.node && before != Sighting::of(*child.node);
            if (child.node && ((!before && !isPlainWorktree(child.path)) || reused)) {
                disarm(child);
            }
        }
    }

    void checkRepository(const HostPath& directory) {
        const Reached top = reach(directory);
        if (top.path != directory || !top.node || top.node->kind != FileKind::Directory) {
            return;
        }
        const Fd root = enter(top);
        visitUnknownGitFiles(root.get(), Owner::Workload, [&](const std::string& inside, const Node& node) {
            const HostPath path = directory / inside;
            const auto own = std::string_view(inside).substr(worktreePrefixOf(inside).size());
            const bool listed = isListedByGit(inside);
            const bool ofWorktree = own != inside && (own == "commondir" || own == "gitdir") && node.links == 1 &&
                                    isPlainWorktree(path.parent_path());
            if ((node.kind != FileKind::Link && (ofWorktree || isAmong(path, layout_.readOnly))) ||
                (!listed && inside.find(disarmedMark) != std::string::npos)) {
                return false;
            }
            const Reached found{openParent(root.get(), inside), path, node};
            if (isAsSeen(found)) {
                return !isUsersDirectory(note_.project, directory, inside);
            }
            const GitFileKind kind = gitFileKind(inside);
            if (node.kind == FileKind::File && kind != GitFileKind::Unknown && kind != GitFileKind::Commands) {
                attempt(path, [&] { separate(found); });
            } else {
                attempt(path, [&] { disarm(found, listed ? root.get() : -1); });
            }
            return false;
        });
    }

    /// A nested repository needs its config, which is only reported. No git needs a link.
    void checkUnguarded(const HostPath& directory) {
        const Fd root = enter(reach(directory));
        visitUnknownGitFiles(root.get(), Owner::Workload, [&](const std::string& inside, const Node& node) {
            const bool listed = isListedByGit(inside);
            if (node.kind == FileKind::Link && node.touched >= note_.since &&
                (listed || inside.find(disarmedMark) == std::string::npos)) {
                disarm({openParent(root.get(), inside), directory / inside, node}, listed ? root.get() : -1);
            }
            return inside == "hooks";
        });
    }

    /// The kernel drops a mount when its file is replaced from outside, as `git config` on the host does.
    void checkReadOnly(const HostPath& path) {
        const Reached found = reach(path);
        const auto before = seenAt(path);
        if (found.node ? !isAsSeen(found) || before->inode != found.node->inode : before.has_value()) {
            notices_.add(path.native(), "changed during the run; unless that was you, read it before you run git");
            remember(path, found.node);
        }
    }

    void checkRebase(const HostPath& gitDirectory) {
        const HostPath path = gitDirectory / "rebase-merge/git-rebase-todo";
        if (const auto todo = reach(path).node; todo && todo->touched >= note_.since) {
            notices_.add(path.native(), "the run left a rebase unfinished; read this before you continue it");
        }
    }

    void checkProject(const HostPath& project) {
        std::erase_if(note_.seen, [&](const auto& one) {
            const HostPath& path = one.first;
            const bool gone = path.parent_path() == project && reasonToFlag(path.filename().native()) &&
                              !isAmong(path, layout_.links) && !nodeIn(AT_FDCWD, path);
            if (gone) {
                found_.flagged.add(path.native(), "this flagged file was removed during the run");
            }
            return gone;
        });
        searchProject(project, layout_, note_.since, found_);
    }

    [[nodiscard]] std::optional<Sighting> seenAt(const HostPath& path) const {
        const auto found = note_.seen.find(path);
        return found == note_.seen.end() ? std::nullopt : std::optional(found->second);
    }

    void remember(const HostPath& path, const std::optional<Node>& node) {
        if (node) {
            note_.seen[path] = Sighting::of(*node);
        } else {
            note_.seen.erase(path);
        }
    }

    /// What a directory holds answers for itself, and a link is what it leads to.
    [[nodiscard]] bool isAsSeen(const Reached& found) const {
        const auto before = seenAt(found.path);
        if (!before || !found.node) {
            return false;
        }
        const Sighting now = Sighting::of(*found.node);
        return now == *before || (now.isDirectory && before->isDirectory) ||
               (now.linkTarget && now.linkTarget == before->linkTarget);
    }

    [[nodiscard]] Reached reach(const HostPath& path) const {
        const auto outside = std::ranges::find_if(
            layout_.outside, [&](const auto& area) { return isWithin(path.native(), area.native()); });
        const HostPath& area = outside == layout_.outside.end() ? note_.project : *outside;
        Reached found{openWithoutLinks(area.parent_path(), O_PATH | O_DIRECTORY), area};
        found.node = nodeIn(found.parent.get(), area.filename());
        for (const auto& name : HostPath(pathBelow(path.native(), area.native()))) {
            if (!found.node || found.node->kind != FileKind::Directory) {
                break;
            }
            found.parent = enter(found);
            found.path /= name;
            found.node = nodeIn(found.parent.get(), name);
        }
        return found;
    }

    /// Takes back the access that a workload could have removed to keep us out.
    [[nodiscard]] Fd enter(const Reached& directory) const {
        Fd fd = openBeneath(directory.parent.get(), directory.path.filename(), O_PATH | O_DIRECTORY);
        if (directory.node && directory.node->touched >= note_.since) {
            grantOwner(fd.get(), S_IRUSR | S_IXUSR);
        }
        return fd;
    }

    /// A hard link is harmless as a copy, and git may need it: a backup on the host makes such links too.
    void separate(const Reached& found) {
        const int parent = found.parent.get();
        const std::string draft = unguessableWord() + ".lock";
        grantOwner(parent, S_IRWXU);
        const Fd copy = openBeneath(parent, draft, O_WRONLY | O_CREAT | O_EXCL, found.node->mode);
        try {
            copyContents(openRegular(parent, found.path.filename().native(), Owner::Workload).get(), copy.get(),
                         found.node->bytes, found.path.native());
            checked(::fsync(copy.get()), "sync its copy");
            checked(::renameat(parent, draft.c_str(), parent, found.path.filename().c_str()), "replace it");
        } catch (const Error&) {
            ::unlinkat(parent, draft.c_str(), 0);
            disarm(found);
            return;
        }
        notices_.add(found.path.native(), "appeared during the run as a hard link; it is replaced by a copy");
    }

    /// Renames it, in place or into the directory `top`. Only what is empty is deleted: it may be the user's own work.
    void disarm(const Reached& found, int top = -1) {
        const std::string name = found.path.filename();
        const int from = found.parent.get();
        const int to = top < 0 ? from : top;
        grantOwner(from, S_IRWXU);
        grantOwner(to, S_IRWXU);
        const bool isDirectory = found.node->kind == FileKind::Directory;
        if ((isDirectory || (found.node->kind == FileKind::File && found.node->bytes == 0)) &&
            ::unlinkat(from, name.c_str(), isDirectory ? AT_REMOVEDIR : 0) == 0) {
            return;
        }
        const std::string harmless = fmt::format("{}{}{}", name.substr(0, 200), disarmedMark, unguessableWord());
        checked(::renameat(from, name.c_str(), to, harmless.c_str()), "disarm it");
        if (top < 0) {
            remember(found.path.parent_path() / harmless, nodeIn(to, harmless));
        }
        notices_.add(found.path.native(),
                     fmt::format("appeared during the run, and git {} it; it is renamed to {}{}",
                                 found.node->kind == FileKind::Link ? "would follow" : "might obey", harmless,
                                 top < 0 ? "" : " at the top of the git directory"));
    }

    AuditNote& note_;
    const GitLayout& layout_;
    Notices notices_;
    ProjectFindings found_;
    Notices failures_;
};

HostPath auditNotes(const HostPath& stateDirectory) {
    return stateDirectory / "git/audits";
}

/// Where the findings of a recovered audit wait for the project's next run: its path, a NUL, and a line for each.
HostPath untoldFindings(const HostPath& stateDirectory) {
    return stateDirectory / "git/findings";
}

std::vector<std::string> takeUntoldFindings(const HostPath& stateDirectory, const HostPath& project) {
    std::vector<std::string> lines;
    for (const auto& name : namesIn(untoldFindings(stateDirectory))) {
        const HostPath file = untoldFindings(stateDirectory) / name;
        std::istringstream text(readGitFile(file));
        if (std::string line; std::getline(text, line, '\0') && line == project.native()) {
            while (std::getline(text, line)) {
                lines.push_back("from a run that sandboxd did not see to its end: " + line);
            }
            ::unlink(file.c_str());
        }
    }
    return lines;
}

} // namespace

GitAudit::GitAudit(const HostPath& project, const GitLayout& layout, const HostPath& stateDirectory)
    : note_(std::make_unique<AuditNote>(surveyBeforeRun(project, layout))), stateDirectory_(stateDirectory) {
    if (!stateDirectory.empty()) {
        file_ = auditNotes(stateDirectory) / unguessableWord();
        note_->save(file_);
    }
}

GitAudit::~GitAudit() {
    if (finished_ && !file_.empty()) {
        ::unlink(file_.c_str());
    }
}

std::vector<std::string> GitAudit::finish() {
    auto lines = AuditPass(*note_).run();
    finished_ = true;
    if (!file_.empty()) {
        std::ranges::move(takeUntoldFindings(stateDirectory_, note_->project), std::back_inserter(lines));
    }
    return lines;
}

std::vector<std::string> resumeGitAudits(const HostPath& stateDirectory) {
    std::vector<std::string> lines;
    for (const auto& name : namesIn(auditNotes(stateDirectory))) {
        const HostPath file = auditNotes(stateDirectory) / name;
        try {
            // One with an extension was never finished, so no run followed it.
            auto note = file.has_extension() ? AuditNote() : AuditNote::load(file);
            std::vector<std::string> found;
            if (std::filesystem::exists(note.project)) {
                found = AuditPass(note).run();
            } else if (!note.project.empty()) {
                found.push_back(fmt::format("{} was missing after a crash, so what a run wrote to its git directories "
                                            "was not checked; read their config and hooks before you run git there",
                                            printable(note.project.native())));
            }
            lines.insert(lines.end(), found.begin(), found.end());
            if (!found.empty()) {
                ensureOwnDirectory(untoldFindings(stateDirectory));
                replaceFile(untoldFindings(stateDirectory) / name,
                            fmt::format("{}{}{}", note.project.native(), '\0', fmt::join(found, "\n")));
            }
        } catch (const std::runtime_error& error) {
            lines.push_back(fmt::format("cannot finish the audit in {}: {}", file.native(), printable(error.what())));
        }
        ::unlink(file.c_str());
    }
    return lines;
}

} // namespace sandboxd::files
