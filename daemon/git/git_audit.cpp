#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/git/git_files.hpp"
#include "daemon/git/git_guard.hpp"
#include "daemon/git/repository_search.hpp"
#include "daemon/tree/tree.hpp"

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <fcntl.h>
#include <fmt/format.h>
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

} // namespace

class GitAudit::Watch {
public:
    Watch(HostPath project, GitLayout layout) : project_(std::move(project)), layout_(std::move(layout)) {
        for (const auto* list : {&layout_.readOnly, &layout_.links, &layout_.nurseries}) {
            for (const auto& path : *list) {
                before_[path] = nodeIn(AT_FDCWD, path);
            }
        }
        for (const auto& nursery : layout_.nurseries) {
            residents_[nursery] = namesIn(nursery);
        }
    }

    std::vector<std::string> finish() {
        checkEach(layout_.links, &Watch::checkLink);
        checkEach(layout_.absent, &Watch::checkAbsent);
        checkEach(layout_.nurseries, &Watch::checkNursery);
        checkEach(layout_.readOnly, &Watch::checkReadOnly);
        checkEach(layout_.guarded, &Watch::checkRebase);
        // Lists of their own, so that a flood of one kind hides nothing of another.
        auto lines = std::exchange(notices_, {}).lines();
        checkEach({project_}, &Watch::checkProject);
        for (const auto* list : {&notices_, &failures_}) {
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

    void checkEach(const std::vector<HostPath>& paths, void (Watch::*check)(const HostPath&)) {
        for (const auto& path : paths) {
            try {
                (this->*check)(path);
            } catch (const Error& error) {
                failures_.add(path.native(), fmt::format("look at it before you run git: {}", error.what()));
            }
        }
    }

    void checkLink(const HostPath& path) {
        const Reached found = reach(path);
        const auto& original = before_.at(path);
        if (!original || (found.path == path && found.node && found.node->target == original->target)) {
            return;
        }
        if (found.node) {
            disarm(found);
        }
        if (found.path == path) {
            checked(::symlinkat(original->target.c_str(), found.parent.get(), path.filename().c_str()), "restore it");
            notices_.add(path.native(), "this link was changed during the run, and is restored");
        }
    }

    void checkAbsent(const HostPath& path) {
        const Reached found = reach(path);
        if (found.node && (found.path == path || found.node->kind == FileKind::Link)) {
            disarm(found);
        }
    }

    void checkNursery(const HostPath& path) {
        const Reached found = reach(path);
        if (!found.node || isOriginalLink(found)) {
            return;
        }
        if (found.node->kind != FileKind::Directory) {
            if (!isUntouched(before_.at(path), found.node)) {
                disarm(found);
            }
            return;
        }
        const Fd nursery = enter(found);
        for (const auto& entry : readDirectory(openBeneath(nursery.get(), ".", O_RDONLY))) {
            const HostPath child = path / entry.name;
            // One that was disarmed before is no longer guarded, and its name is known by now.
            const bool resident = std::ranges::binary_search(residents_.at(path), entry.name);
            const Reached newcomer{duplicate(nursery.get()), child, nodeIn(nursery.get(), entry.name)};
            const bool reused =
                entry.name.find(disarmedMark) != std::string::npos && newcomer.node && newcomer.node->touched >= since_;
            if ((!resident && !isPlainWorktree(child)) || reused) {
                disarm(newcomer);
            }
        }
    }

    /// The kernel drops a mount when its file is replaced from outside, as `git config` on the host does.
    void checkReadOnly(const HostPath& path) {
        const auto now = reach(path).node;
        const auto& then = before_.at(path);
        if (!isUntouched(then, now) || (then && now && then->inode != now->inode)) {
            notices_.add(path.native(), "changed during the run; unless that was you, read it before you run git");
        }
    }

    void checkRebase(const HostPath& gitDirectory) {
        const HostPath path = gitDirectory / "rebase-merge/git-rebase-todo";
        if (const auto todo = reach(path).node; todo && todo->touched >= since_) {
            notices_.add(path.native(), "the run left a rebase unfinished; read this before you continue it");
        }
    }

    void checkProject(const HostPath& project) { reportUnguardedRepositories(project, layout_, since_, notices_); }

    [[nodiscard]] bool isOriginalLink(const Reached& found) const {
        const auto original = before_.find(found.path);
        return original != before_.end() && original->second && found.node && found.node->kind == FileKind::Link &&
               original->second->target == found.node->target;
    }

    [[nodiscard]] Reached reach(const HostPath& path) const {
        const auto outside = std::ranges::find_if(
            layout_.outside, [&](const auto& area) { return isWithin(path.native(), area.native()); });
        const HostPath& area = outside == layout_.outside.end() ? project_ : *outside;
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
        if (directory.node && directory.node->touched >= since_) {
            grantOwner(fd.get(), S_IRUSR | S_IXUSR);
        }
        return fd;
    }

    /// Nothing is deleted: it may be the user's own work.
    void disarm(const Reached& found) {
        const std::string name = found.path.filename();
        const std::string harmless = fmt::format("{}{}{}", name.substr(0, 200), disarmedMark, unguessableWord());
        grantOwner(found.parent.get(), S_IRWXU);
        checked(::renameat(found.parent.get(), name.c_str(), found.parent.get(), harmless.c_str()), "disarm it");
        notices_.add(found.path.native(),
                     "appeared during the run, and git would obey it; it is renamed to " + harmless);
    }

    HostPath project_;
    GitLayout layout_;
    std::int64_t since_ = fileClockNow();
    std::map<HostPath, std::optional<Node>> before_;
    std::map<HostPath, std::vector<std::string>> residents_;
    Notices notices_;
    Notices failures_;
};

GitAudit::GitAudit(const HostPath& project, const GitLayout& layout)
    : watch_(std::make_unique<Watch>(project, layout)) {}

GitAudit::~GitAudit() = default;

std::vector<std::string> GitAudit::finish() {
    return watch_->finish();
}

} // namespace sandboxd::files
