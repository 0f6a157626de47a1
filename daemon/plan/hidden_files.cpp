#include "daemon/plan/hidden_files.hpp"

#include "common/policy/path_patterns.hpp"
#include "common/sys/error.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

/// Each is a mount.
constexpr std::size_t maxHiddenFiles = 2048;
constexpr std::size_t maxSimilarPathsTold = 4;

/// Python's users often give a virtualenv the name of the file that is hidden by default.
bool isVirtualenv(const PlanBuilder& builder, const HostPath& path) {
    return builder.policy.filesystem.toolchains == Toolchains::Caller && path.filename() == ".env" &&
           builder.files.inspect(path / "pyvenv.cfg").kind == FileKind::Regular;
}

void judgeSearch(const PlanBuilder& builder, const PatternMatches& found) {
    const char* remedy = "work in a smaller directory, or narrow filesystem.hidePatterns";
    if (found.matching.size() + found.unsearched.size() > maxHiddenFiles) {
        throw Error(fmt::format("more than the limit of {} files in the project would be hidden", maxHiddenFiles),
                    remedy);
    }
    if (found.cut) {
        const std::string problem =
            "the project is too large to be searched for all that filesystem.hidePatterns names";
        // A workload that writes to the host could have made it so.
        if (builder.policy.enforcement.mode == Enforcement::Strict ||
            builder.policy.filesystem.project == ProjectMode::Writable) {
            throw Error(problem, remedy);
        }
        builder.notice(fmt::format("{}, so the deepest such files are not hidden; {}", problem, remedy));
    }
    for (std::size_t index = 0; index < std::min(found.inOtherCase.size(), maxSimilarPathsTold); ++index) {
        builder.notice(
            fmt::format("{} is not hidden: filesystem.hide or hidePatterns names it only in another letter case",
                        found.inOtherCase[index]));
    }
    if (found.inOtherCase.size() > maxSimilarPathsTold) {
        builder.notice(fmt::format("nor are {} more", found.inOtherCase.size() - maxSimilarPathsTold));
    }
    for (const std::string& path : found.unsearched) {
        builder.caveat(path + " is closed, since it could not be searched for files to hide");
    }
}

/// A tracked file reads as what git has of it, which the workload could ask git for anyway. So it shows no change.
void standInForTracked(PlanBuilder& builder, const HostPath& project, std::vector<HiddenFile>& hidden) {
    std::map<HostPath, std::map<std::string, HiddenFile*>> byWorkTree;
    for (HiddenFile& entry : hidden) {
        HostPath top = entry.file.path.parent_path();
        while (top != project && isWithin(top.native(), project.native()) &&
               !builder.files.inspect(top / ".git").exists()) {
            top = top.parent_path();
        }
        if (!entry.standIn || !isWithin(top.native(), project.native())) {
            continue;
        }
        const std::string path(pathBelow(entry.file.path.native(), top.native()));
        builder.hiddenInWorkTrees.insert(path);
        if (entry.file.kind == FileKind::Regular) {
            byWorkTree[top][path] = &entry;
        }
    }
    for (const auto& [top, entries] : byWorkTree) {
        std::vector<std::string> paths;
        std::ranges::transform(entries, std::back_inserter(paths), [](const auto& entry) { return entry.first; });
        // What a hostile .git file leads to is not mounted, and must not come in this way.
        const std::optional<GitDirectory> directory = builder.files.gitDirectory(top);
        if (directory && builder.layout.shows(directory->path) && builder.layout.shows(directory->objects)) {
            for (auto& [path, standIn] : builder.files.tracked(*directory, paths, builder.own.state)) {
                if (const auto asked = entries.find(path); asked != entries.end()) {
                    asked->second->standIn = std::move(standIn);
                }
            }
        }
    }
}

} // namespace

std::vector<HiddenFile> findHiddenFiles(PlanBuilder& builder, const HostPath& project) {
    const FilesystemPolicy& filesystem = builder.policy.filesystem;
    std::map<HostPath, HiddenFile> byPath;
    const auto add = [&](const HostPath& path, std::optional<StandIn> standIn, bool literal) {
        // A link that came with the project must not choose what else of the sandbox is covered.
        HostFile file = builder.files.inspect(path);
        if (const HostPath resolved = file.path; file.exists() && isWithin(resolved.native(), project.native())) {
            const bool pinned = literal || !file.links.empty();
            byPath.try_emplace(resolved, HiddenFile{std::move(file), std::move(standIn), false}).first->second.byPath |=
                pinned;
        }
    };
    std::vector<std::string> patterns = filesystem.hidePatterns;
    for (const HostPath& path : pathsInProject(builder, filesystem.hide)) {
        const std::string pattern = PathPatterns::literal(pathBelow(path.native(), project.native()));
        if (isVirtualenv(builder, path)) {
            builder.caveat(path.native() + " is not hidden, since it is a virtualenv");
            patterns.push_back('!' + pattern);
        } else {
            add(path, StandIn(), true);
            patterns.push_back(pattern);
        }
    }
    const PatternMatches found = patterns.empty() ? PatternMatches() : builder.files.search(project, patterns);
    judgeSearch(builder, found);
    const bool byName = found.matching.empty() || PathPatterns(filesystem.hidePatterns).goesByNameAlone();
    for (const std::string& path : found.matching) {
        add(project / path, StandIn(), !byName);
    }
    for (const std::string& path : found.unsearched) {
        add(project / path, std::nullopt, !byName);
    }
    std::vector<HiddenFile> hidden;
    std::ranges::transform(byPath, std::back_inserter(hidden), [](auto& entry) { return std::move(entry.second); });
    standInForTracked(builder, project, hidden);
    return hidden;
}

} // namespace sandboxd
