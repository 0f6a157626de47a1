#include "daemon/git/git_layout.hpp"
#include "common/sys/error.hpp"
#include "common/sys/process.hpp"
#include "daemon/git/git_files.hpp"
#include "daemon/git/git_outside.hpp"
#include "daemon/tree/notices.hpp"
#include "daemon/tree/tree.hpp"

#include <algorithm>
#include <deque>
#include <fcntl.h>
#include <fmt/format.h>
#include <set>
#include <unistd.h>

// Retraces how the host's git finds its configuration and its hooks, and notes each step that a workload could bend:
// what exists gets a read-only mount, and what is absent or a link is left to the audit.
namespace sandboxd::files {
namespace {

constexpr int maxLayoutSteps = 20'000;
constexpr int maxLinksFollowed = 40;
constexpr int maxIncludeDepth = 10;
constexpr std::size_t maxConfigBytes = 32 << 20;

/// What cannot be examined is as good as absent, to git too.
std::optional<Node> visibleNode(const HostPath& path) {
    try {
        return nodeIn(AT_FDCWD, path);
    } catch (const SystemError&) {
        return std::nullopt;
    }
}

class LayoutSearch {
public:
    explicit LayoutSearch(const HostPath& project)
        : project_(project), home_(environmentVariable("HOME").value_or("/")) {}

    GitLayout run() {
        try {
            const HostPath xdg = environmentVariable("XDG_CONFIG_HOME").value_or(home_ / ".config");
            for (const HostPath& file : {HostPath("/etc/gitconfig"), xdg / "git/config", home_ / ".gitconfig"}) {
                readConfig(file, everywhere_);
            }
            // Above the project too: the hooks of a repository that holds it may lie within it.
            HostPath top = project_;
            while (!visibleNode(top / ".git") && top.has_relative_path()) {
                top = top.parent_path();
            }
            for (waiting_.push_back(top); !waiting_.empty(); waiting_.pop_front()) {
                visitWorktree(waiting_.front());
            }
        } catch (const Error& error) {
            notices_.add(project_.native(),
                         fmt::format("git's hooks and config are protected only in part: {}", error.what()));
        }
        // A parent sorts directly before what it holds, and its mount covers that.
        for (const auto& path : readOnly_) {
            if (layout_.readOnly.empty() || !isWithin(path.native(), layout_.readOnly.back().native())) {
                layout_.readOnly.push_back(path);
            }
        }
        layout_.absent.assign(absent_.begin(), absent_.end());
        layout_.links.assign(links_.begin(), links_.end());
        layout_.notices = notices_.lines();
        return std::move(layout_);
    }

private:
    /// Values of `core.hooksPath` and `core.fsmonitor`, which may be relative to a worktree.
    using Programs = std::vector<HostPath>;

    void visitWorktree(const HostPath& worktree) {
        const HostPath dotGit = worktree / ".git";
        const auto entry = worktrees_.insert(worktree).second ? visibleNode(dotGit) : std::nullopt;
        if (!entry) {
            return;
        }
        std::optional<HostPath> directory = dotGit;
        if (entry->kind != FileKind::Directory) {
            directory = trace(dotGit);
            if (std::error_code ignored; directory && !std::filesystem::is_directory(*directory, ignored)) {
                guard(dotGit);
                directory = followGitPointer(dotGit, "gitdir: ");
            }
        }
        if (worktree == project_ && directory && !isExposed(*directory)) {
            if (const auto repository = repositoryThatClaims(project_, *directory)) {
                layout_.outside.push_back(*repository);
            } else {
                notices_.add(dotGit.native(),
                             "leads to no separate repository that has this directory as a worktree or "
                             "submodule, so git will not work inside; after a move, try: git worktree repair");
            }
        }
        if (!directory) {
            return;
        }
        const auto common = followGitPointer(*directory / "commondir");
        if (common && entry->kind == FileKind::Directory) {
            notices_.add((dotGit / "commondir").native(),
                         "makes git obey another directory; if you did not make it, remove it");
        }
        for (const auto* programs :
             {&everywhere_, &visitGitDirectory(*directory), &visitGitDirectory(common.value_or(*directory))}) {
            for (const auto& program : *programs) {
                guardHooks(worktree / program);
            }
        }
        for (const auto& [key, value] : parseGitConfig(readCounted(worktree / ".gitmodules"))) {
            if (key == "submodule.path") {
                enqueue(canonicalIfExists(worktree / value));
            }
        }
    }

    Programs& visitGitDirectory(const HostPath& directory) {
        const auto [entry, isNew] = programs_.try_emplace(directory);
        Programs& programs = entry->second;
        if (!isNew) {
            return programs;
        }
        readConfig(directory / "config", programs);
        readConfig(directory / "config.worktree", programs);
        guardHooks(directory / "hooks");
        if (!isExposed(directory)) {
            return programs;
        }
        layout_.guarded.push_back(directory);
        guard(directory / "commondir");
        visitGitDirectoryParent(directory / "modules");
        visitGitDirectoryParent(directory / "worktrees");
        return programs;
    }

    /// A submodule's name may hold slashes, so its git directory may lie at any depth.
    void visitGitDirectoryParent(const HostPath& top) {
        for (std::deque<HostPath> open{top}; !open.empty(); open.pop_front()) {
            layout_.gitDirectoryParents.push_back(open.front());
            for (const auto& name : namesIn(open.front())) {
                const auto child =
                    name.find(disarmedMark) == std::string::npos ? trace(open.front() / name) : std::nullopt;
                if (!child || !isExposed(*child)) {
                    continue;
                }
                if (!visibleNode(*child / "HEAD") && !visibleNode(*child / "objects")) {
                    open.push_back(*child);
                    continue;
                }
                visitGitDirectory(*child);
                enqueue(configuredWorktree(*child));
                if (const auto dotGit = followGitPointer(*child / "gitdir")) {
                    guard(*child / "gitdir");
                    enqueue(dotGit->parent_path());
                }
            }
        }
    }

    void enqueue(const std::optional<HostPath>& worktree) {
        step();
        if (worktree && isExposed(*worktree)) {
            waiting_.push_back(*worktree);
        }
    }

    void readConfig(const HostPath& file, Programs& programs, int depth = 0) {
        guard(file);
        for (const auto& [key, value] : parseGitConfig(readCounted(file))) {
            const HostPath path = value.starts_with("~/") ? home_ / value.substr(2) : HostPath(value);
            if ((key == "include.path" || key == "includeif.path") && !value.empty() && depth < maxIncludeDepth) {
                readConfig(file.parent_path() / path, programs, depth + 1);
            } else if ((key == "core.hookspath" && !value.empty()) ||
                       (key == "core.fsmonitor" && path.has_parent_path())) {
                programs.push_back(path);
            }
        }
    }

    void guardHooks(const HostPath& path) {
        const auto hooks = guard(path);
        if (!hooks) {
            return;
        }
        if (hooks->filename() == "_" && hooks->parent_path().filename() == ".husky") {
            guard(hooks->parent_path()); // husky's hooks only call the scripts there
        }
        if (Fd directory(::open(hooks->c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)); directory) {
            for (const auto& entry : readDirectory(std::move(directory), maxLayoutSteps)) {
                if (entry.mayBeLink) {
                    guard(*hooks / entry.name);
                }
            }
        }
    }

    std::optional<HostPath> guard(const HostPath& path) {
        auto target = trace(path);
        if (target == project_) {
            notices_.add(project_.native(), "git takes hooks from the project's top, which cannot be protected");
        } else if (target && isExposed(*target)) {
            readOnly_.insert(*target);
        }
        return target;
    }

    /// Resolves a path as the kernel would, and notes the links and the gap on its way.
    std::optional<HostPath> trace(const HostPath& path) {
        const bool inProject = isWithin(path.native(), project_.native());
        HostPath at = inProject ? project_ : "/";
        const HostPath relative =
            inProject ? HostPath(pathBelow(path.native(), project_.native())).relative_path() : path.relative_path();
        std::deque<HostPath> rest(relative.begin(), relative.end());
        for (int followed = 0; !rest.empty() && followed <= maxLinksFollowed;) {
            step();
            const HostPath name = std::move(rest.front());
            rest.pop_front();
            if (name == ".." || name == "." || name.empty()) {
                at = name == ".." ? at.parent_path() : at;
                continue;
            }
            at /= name; // "/", from an absolute link, starts over
            const auto node = visibleNode(at);
            if (!node) {
                noteAbsent(at, rest);
                return std::nullopt;
            }
            if (node->kind == FileKind::Link) {
                if (isExposed(at)) {
                    links_.insert(at);
                }
                const HostPath target = node->target;
                rest.insert(rest.begin(), target.begin(), target.end());
                at = at.parent_path();
                ++followed;
            }
        }
        return rest.empty() ? std::optional(at) : std::nullopt;
    }

    void noteAbsent(HostPath path, const std::deque<HostPath>& rest) {
        for (auto name = rest.begin(); name != rest.end() && *name != ".."; ++name) {
            if (*name != "." && !name->empty()) {
                path /= *name;
            }
        }
        if (isExposed(path)) {
            absent_.insert(std::move(path));
        }
    }

    /// Whether a workload can write there.
    [[nodiscard]] bool isExposed(const HostPath& path) const {
        const auto holds = [&](const HostPath& area) { return isWithin(path.native(), area.native()); };
        return holds(project_) || std::ranges::any_of(layout_.outside, holds);
    }

    std::string readCounted(const HostPath& file) {
        std::string text = readGitFile(file);
        configBytes_ += text.size();
        return text;
    }

    void step() {
        if (++steps_ > maxLayoutSteps || configBytes_ > maxConfigBytes) {
            throw Error(fmt::format("they are past the limit of {} names or {} bytes", maxLayoutSteps, maxConfigBytes));
        }
    }

    HostPath project_;
    HostPath home_;
    GitLayout layout_;
    Notices notices_;
    std::set<HostPath> readOnly_;
    std::set<HostPath> absent_;
    std::set<HostPath> links_;
    std::set<HostPath> worktrees_;
    std::deque<HostPath> waiting_;
    std::map<HostPath, Programs> programs_;
    Programs everywhere_;
    int steps_ = 0;
    std::size_t configBytes_ = 0;
};

} // namespace

GitLayout findGitLayout(const HostPath& project) {
    return LayoutSearch(project).run();
}

std::vector<std::string> pathsObeyedByGit(const HostPath& project) {
    const GitLayout layout = findGitLayout(project);
    std::vector<std::string> paths;
    for (const auto* list : {&layout.readOnly, &layout.absent, &layout.links}) {
        for (const auto& path : *list) {
            if (isWithin(path.native(), project.native())) {
                paths.emplace_back(pathBelow(path.native(), project.native()));
            }
        }
    }
    return paths;
}

} // namespace sandboxd::files
