// Each directory on PATH is shown to the managers of the catalog, which say what else it needs. Of one that none of
// them claims, only the programs come in. A program that is a link leads to a further directory, which is treated
// alike.

#include "daemon/plan/toolchain_search.hpp"
#include "daemon/plan/missing.hpp"

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <fnmatch.h>
#include <sstream>

namespace sandboxd {
namespace {

constexpr std::size_t maxProgramEntries = 8192;
constexpr std::size_t maxSinglePrograms = 256;
constexpr std::size_t maxProgramDirectories = 512;
constexpr const char* unmanaged = "programs";

bool fits(const std::string& glob, const std::string& name) {
    return ::fnmatch(glob.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

bool holdsPath(const HostPath& directory, const HostPath& path) {
    return isWithin(path.native(), directory.native());
}

/// The lines of [section] and of its subsections; or all, without one.
std::string excerptOf(const std::string& text, const std::string& section) {
    std::string excerpt;
    bool wanted = section.empty();
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        const std::string bare = boost::trim_left_copy_if(line, boost::is_any_of(" \t\xEF\xBB\xBF"));
        if (!section.empty() && bare.starts_with('[')) {
            wanted = bare.starts_with('[' + section + ']') || bare.starts_with('[' + section + '.');
        }
        excerpt += wanted && !bare.starts_with('#') ? bare + '\n' : "";
    }
    return excerpt;
}

std::string settingIn(const std::string& text, const std::string& key) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        const std::size_t equals = line.find('=');
        if (equals != std::string::npos && boost::trim_copy(line.substr(0, equals)) == key) {
            return boost::trim_copy(line.substr(equals + 1));
        }
    }
    return {};
}

class ToolchainSearch {
public:
    ToolchainSearch(const PlanBuilder& builder, const ToolchainCatalog& catalog)
        : builder_(builder), files_(builder.files), catalog_(catalog) {
        for (const auto& [places, resolved] : {std::pair(&catalog.shared, &shared_), {&catalog.private_, &private_}}) {
            for (const HostPath& path : expand(*places, "/")) {
                resolved->push_back(files_.inspect(path).path);
            }
        }
        for (const HostPath& path : builder.own.unreachable) {
            private_.push_back(files_.inspect(path).path);
        }
    }

    ToolchainNeeds run(const std::vector<HostPath>& path) {
        for (const HostPath& directory : path) {
            visit(directory);
        }
        for (const ToolchainManager& manager : catalog_.managers) {
            if (manager.alwaysApplies()) {
                apply(manager, callerHome(builder_));
            }
        }
        return std::move(needs_);
    }

private:
    /// Those that exist, as spelled.
    std::vector<HostPath> expand(const Places& places, const HostPath& base) {
        std::vector<HostPath> all;
        for (const std::string& place : places) {
            const std::string head = place.substr(0, place.find('/'));
            const bool named = head == "~" || head.starts_with('$');
            std::vector<HostPath> found{base};
            if (named) {
                found = {head == "~" ? callerHome(builder_) : HostPath(callerVariable(builder_.job, head.substr(1)))};
            }
            for (const HostPath& name :
                 HostPath(named ? place.substr(std::min(head.size() + 1, place.size())) : place)) {
                found = step(found, name);
            }
            std::ranges::copy_if(found, std::back_inserter(all), [this](const HostPath& path) {
                return path.is_absolute() && files_.inspect(path).exists();
            });
        }
        return all;
    }

    std::vector<HostPath> step(const std::vector<HostPath>& directories, const HostPath& name) {
        std::vector<HostPath> next;
        for (const HostPath& directory : directories) {
            if (name.native().find('*') == std::string::npos) {
                next.push_back(name == ".." ? directory.parent_path() : name == "." ? directory : directory / name);
            } else if (directory.is_absolute() && !builder_.isUntrusted(files_.inspect(directory))) {
                for (const DirectoryEntry& entry : files_.list(directory, maxProgramEntries)) {
                    if (fits(name, entry.name)) {
                        next.push_back(directory / entry.name);
                    }
                }
            }
        }
        return next;
    }

    [[nodiscard]] bool mayRead(const HostFile& file) const {
        return (file.kind == FileKind::Directory || file.kind == FileKind::Regular) && !builder_.isUntrusted(file) &&
               std::ranges::none_of(private_, [&](const HostPath& place) { return holdsPath(place, file.path); });
    }

    [[nodiscard]] bool mayMount(const HostFile& file) const {
        const auto liesWithin = [&](const HostPath& place) { return holdsPath(file.path, place); };
        return mayRead(file) && !whyNotAsAWhole(builder_, file.path) && std::ranges::none_of(shared_, liesWithin) &&
               std::ranges::none_of(private_, liesWithin) && std::ranges::none_of(builder_.untrusted, liesWithin);
    }

    [[nodiscard]] bool isCovered(const HostPath& path) const {
        for (HostPath above = path; above.has_relative_path() && !needs_.hidden.contains(above);
             above = above.parent_path()) {
            if (needs_.mounts.contains(above)) {
                return true;
            }
        }
        return builder_.layout.shows(path);
    }

    void hide(const Places& places, const HostPath& base) {
        for (const HostPath& path : expand(places, base)) {
            needs_.hidden.insert(files_.inspect(path).path);
        }
    }

    /// False if it brings in nothing new.
    bool mount(const HostPath& spelled) {
        const HostFile file = files_.inspect(spelled);
        if (!mayMount(file) || needs_.hidden.contains(file.path)) {
            return false;
        }
        if (!file.links.empty()) {
            needs_.spellings.insert(spelled);
        }
        if (file.kind == FileKind::Directory && !builder_.layout.shows(file.path)) {
            hide(catalog_.hide, file.path);
        }
        return !isCovered(file.path) && needs_.mounts.emplace(file.path, file).second;
    }

    bool mountAll(const std::vector<HostPath>& paths) {
        return std::ranges::count_if(paths, [this](const HostPath& path) { return mount(path); }) != 0;
    }

    void list(const std::string& name, const HostPath& path) {
        if (std::ranges::count(needs_.listed, path, &PlannedToolchain::path) == 0) {
            needs_.listed.push_back({name, path});
        }
    }

    bool claims(const ToolchainManager& manager, const HostPath& directory) {
        return !manager.alwaysApplies() &&
               (manager.path.empty() || ::fnmatch(manager.path.c_str(), directory.c_str(), 0) == 0) &&
               std::ranges::all_of(manager.markers,
                                   [&](const std::string& marker) { return !expand({marker}, directory).empty(); });
    }

    void apply(const ToolchainManager& manager, const HostPath& directory) {
        const std::vector<HostPath> roots =
            manager.root.empty() ? std::vector{directory} : expand(manager.root, directory);
        const HostFile found = roots.empty() ? HostFile() : files_.inspect(roots.front());
        if (!mayRead(found) || !applied_.emplace(&manager, found.path).second) {
            return;
        }
        const HostPath& root = roots.front();
        hide(catalog_.hide, root);
        hide(manager.hide, root);
        // Everything in a directory is as much as the directory.
        const bool tooMuch = std::ranges::count(manager.mounts, "*") != 0 && !mayMount(found);
        const std::vector<HostPath> parts = tooMuch ? std::vector<HostPath>() : expand(manager.mounts, root);
        if (mountAll(parts)) {
            list(manager.name, found.path);
        }
        if (!parts.empty() && !manager.rootVariable.empty()) {
            needs_.variables.emplace(manager.rootVariable, root);
        }
        needs_.variables.insert(manager.set.begin(), manager.set.end());
        takeIntoHome(manager, root);
        for (const HostPath& more : expand(manager.programs, root)) {
            visit(more);
        }
        if (manager.base) {
            const HostPath base = settingIn(read(manager.base->file, root), manager.base->key);
            if (base.filename() == "bin") {
                visit(base);
            }
        }
    }

    std::string read(const std::string& place, const HostPath& root) {
        const std::vector<HostPath> found = expand({place}, root);
        const HostFile file = found.empty() ? HostFile() : files_.inspect(found.front());
        return file.kind == FileKind::Regular && mayRead(file) ? files_.contents(file.path) : "";
    }

    void takeIntoHome(const ToolchainManager& manager, const HostPath& root) {
        for (const auto& [inHome, place] : manager.caches) {
            for (const HostPath& path : expand({place}, root)) {
                if (const HostFile cache = files_.inspect(path); mayMount(cache)) {
                    needs_.caches.emplace(inHome, cache);
                }
            }
        }
        if (manager.excerpt) {
            std::string text = excerptOf(read(manager.excerpt->file, root), manager.excerpt->section);
            if (!text.empty()) {
                needs_.homeFiles.emplace(manager.excerpt->inHome, std::move(text));
            }
        }
    }

    /// With `program`, only that one of its programs is wanted.
    void visit(const HostPath& spelled, const std::optional<HostPath>& program = {}) {
        const HostFile directory = spelled.is_absolute() ? files_.inspect(spelled) : HostFile();
        if (directory.kind != FileKind::Directory || !mayRead(directory) || visited_.size() > maxProgramDirectories) {
            return;
        }
        if (!directory.links.empty()) {
            needs_.spellings.insert(spelled);
        }
        if (!visited_.insert(program.value_or(directory.path)).second) {
            return;
        }
        for (const ToolchainManager& manager : catalog_.managers) {
            if (claims(manager, directory.path)) {
                apply(manager, directory.path);
            }
        }
        if (!isCovered(directory.path)) {
            takeUnmanaged(directory, program);
        }
        // The system's own directories hold thousands of links, which stay within it.
        const bool system = holdsPath("/usr", directory.path) && !holdsPath("/usr/local", directory.path);
        if (!system && (!program || isCovered(directory.path)) && followed_.insert(directory.path).second) {
            followLinks(directory.path);
        }
    }

    void takeUnmanaged(const HostFile& directory, const std::optional<HostPath>& only) {
        std::vector<HostPath> parts;
        const std::vector<DirectoryEntry> entries = files_.list(directory.path, maxProgramEntries);
        for (const DirectoryEntry& entry : entries) {
            if (const HostPath path = directory.path / entry.name; only ? path == only : isProgram(path, entry)) {
                parts.push_back(path);
            }
        }
        if (parts.empty()) {
            return;
        }
        std::ranges::copy(expand(catalog_.besidePrograms, directory.path), std::back_inserter(parts));
        if (!only && std::set(parts.begin(), parts.end()).size() == entries.size() && mayMount(directory)) {
            parts = {directory.path};
        } else if (parts.size() > maxSinglePrograms) {
            needs_.notices.push_back(fmt::format("{} is on PATH, but stays out: it has other files among more than {} "
                                                 "programs. To mount all of it: {}",
                                                 directory.path.native(), maxSinglePrograms,
                                                 mountFlag(directory.path)));
            return;
        }
        // A link is made anew, and what it leads to is judged by itself.
        std::erase_if(parts, [this](const HostPath& path) { return !files_.inspect(path).links.empty(); });
        const HostPath prefix = directory.path.parent_path();
        if (directory.path.filename() == "bin" && !whyNotAsAWhole(builder_, prefix)) {
            std::ranges::copy(expand(catalog_.besideBin, prefix), std::back_inserter(parts));
        }
        if (mountAll(parts)) {
            list(unmanaged, only.value_or(directory.path));
        }
    }

    bool isProgram(const HostPath& path, const DirectoryEntry& entry) {
        return !entry.name.starts_with('.') &&
               (entry.kind == FileKind::Link || (entry.kind == FileKind::Regular && files_.inspect(path).executable));
    }

    void followLinks(const HostPath& directory) {
        for (const DirectoryEntry& entry : files_.list(directory, maxProgramEntries)) {
            const HostFile target = entry.kind == FileKind::Link ? files_.inspect(directory / entry.name) : HostFile();
            if (target.kind == FileKind::Regular && target.executable && mayRead(target)) {
                needs_.spellings.insert(directory / entry.name);
                if (!isCovered(target.path)) {
                    visit(target.path.parent_path(), target.path);
                }
            }
        }
    }

    const PlanBuilder& builder_;
    HostFiles& files_;
    const ToolchainCatalog& catalog_;
    std::vector<HostPath> shared_;
    std::vector<HostPath> private_;
    std::set<HostPath> visited_;
    std::set<HostPath> followed_;
    std::set<std::pair<const ToolchainManager*, HostPath>> applied_;
    ToolchainNeeds needs_;
};

} // namespace

ToolchainNeeds searchToolchains(const PlanBuilder& builder, const ToolchainCatalog& catalog,
                                const std::vector<HostPath>& path) {
    return ToolchainSearch(builder, catalog).run(path);
}

} // namespace sandboxd
