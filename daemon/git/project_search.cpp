#include "daemon/git/project_search.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/git/flagged_names.hpp"
#include "daemon/git/git_files.hpp"
#include "daemon/tree/tree.hpp"

#include <algorithm>
#include <cerrno>
#include <deque>
#include <fcntl.h>
#include <fmt/format.h>
#include <set>

namespace sandboxd::files {
namespace {

constexpr std::size_t maxSearchedDirectories = 100'000;
constexpr std::size_t maxSearchedNames = 2'000'000;

class ProjectSearch {
public:
    ProjectSearch(const HostPath& project, const GitLayout& layout, std::int64_t since, ProjectFindings& findings)
        : project_(project),
          since_(since),
          notices_(findings.repositories),
          flagged_(findings.flagged),
          unguarded_(findings.unguarded),
          root_(openWithoutLinks(project, O_PATH | O_DIRECTORY)) {
        for (const auto* list : {&layout.guarded, &layout.readOnly, &layout.links}) {
            known_.insert(list->begin(), list->end());
        }
    }

    void run() {
        for (waiting_.emplace_back(); !waiting_.empty() && namesLeft_ > 0; waiting_.pop_front()) {
            const std::string& path = waiting_.front();
            try {
                search(path);
            } catch (const SystemError& error) {
                if (error.code() != ENOTDIR && error.code() != ELOOP && error.code() != ENOENT && isFresh(path)) {
                    notices_.add(shown(path), "cannot be searched for new git repositories and flagged files");
                }
            }
        }
        if (cut_ || namesLeft_ == 0) {
            notices_.add(project_.native(), fmt::format("was searched for new git repositories and flagged files only "
                                                        "up to the limit of {} directories, {} "
                                                        "names and {} levels",
                                                        maxSearchedDirectories, maxSearchedNames, maxPathDepth));
        }
    }

private:
    void search(const std::string& path) {
        const auto entries = readDirectory(openBeneath(root_.get(), path, O_RDONLY | O_DIRECTORY), namesLeft_);
        namesLeft_ -= entries.size();
        const auto has = [&](const std::string& name) {
            return std::ranges::binary_search(entries, name, {}, &DirectoryEntry::name);
        };
        const bool isDotGit = leafOf(path) == ".git";
        const bool isRepository = isDotGit || (has("HEAD") && (has("commondir") || (has("objects") && has("refs"))));
        if (isRepository && hasFreshSettings(path)) {
            report(path);
        }
        if (isDotGit) {
            unguarded_.push_back(project_ / path);
        }
        if (!isInGitDirectory(path)) {
            reportFlaggedIn(path, entries);
        }
        for (const auto& entry : entries) {
            if ((!entry.mayBeDirectory && entry.name != ".git") || (isDotGit && entry.name != "modules")) {
                continue;
            }
            std::string child = joined(path, entry.name);
            if (entry.name == ".git" && known_.contains(project_ / child)) {
                continue;
            }
            if (entry.name == ".git" && !isDirectory(child)) {
                if (isFresh(child)) {
                    report(child);
                }
            } else if (++directories_ > maxSearchedDirectories || child.size() > maxPathBytes ||
                       static_cast<std::size_t>(std::ranges::count(child, '/')) >= maxPathDepth) {
                cut_ = true;
            } else if (!known_.contains(project_ / child)) {
                waiting_.push_back(std::move(child));
            }
        }
    }

    /// A flagged directory is named itself only if none of its files is, as after a deletion.
    void reportFlaggedIn(const std::string& path, const std::vector<DirectoryEntry>& entries) {
        bool named = false;
        const auto name = [&](const std::string& flagged, const std::optional<std::string>& reason) {
            if (reason && isFresh(flagged) && (flagged == path || !isDirectory(flagged))) {
                flagged_.add(shown(flagged), fmt::format("changed during the run, and {}; read it first", *reason));
                named = true;
            }
        };
        const auto whole = reasonToFlag(path);
        const std::string leaf = leafOf(path); // no rule looks further up
        for (const auto& entry : entries) {
            const auto reason = whole ? whole : reasonToFlag(joined(leaf, entry.name), {}, entry.mayBeLink);
            if (reason && entry.name != ".git") {
                name(joined(path, entry.name), reason);
            }
        }
        if (!named) {
            name(path, whole);
        }
    }

    /// The directory counts too: one that was prepared under another name has old files.
    [[nodiscard]] bool hasFreshSettings(const std::string& path) const {
        std::vector<std::string> names{".", "config", "config.worktree", "commondir", "hooks"};
        for (const auto& hook : namesIn(project_ / path / "hooks")) {
            names.push_back("hooks/" + hook);
        }
        return std::ranges::any_of(names, [&](const auto& name) { return isFresh(joined(path, name)); });
    }

    [[nodiscard]] bool isFresh(const std::string& path) const {
        try {
            const auto node = nodeAt(root_.get(), path.empty() ? "." : path);
            return node && node->touched >= since_;
        } catch (const SystemError&) {
            return true;
        }
    }

    [[nodiscard]] bool isDirectory(const std::string& path) const {
        const auto node = nodeAt(root_.get(), path);
        return node && node->kind == FileKind::Directory;
    }

    void report(const std::string& path) {
        notices_.add(shown(path), "a git repository that is new or was changed during the run; read its config "
                                  "and hooks before you run git in it or above it");
    }

    [[nodiscard]] std::string shown(const std::string& path) const { return (project_ / path).native(); }

    const HostPath& project_;
    std::int64_t since_;
    Notices& notices_;
    Notices& flagged_;
    std::vector<HostPath>& unguarded_;
    Fd root_;
    std::set<HostPath> known_;
    std::deque<std::string> waiting_;
    std::size_t directories_ = 0;
    std::size_t namesLeft_ = maxSearchedNames;
    bool cut_ = false;
};

} // namespace

void searchProject(const HostPath& project, const GitLayout& layout, std::int64_t since, ProjectFindings& findings) {
    ProjectSearch(project, layout, since, findings).run();
}

} // namespace sandboxd::files
