#include "daemon/git/helper/objects.hpp"

#include "common/sys/error.hpp"
#include "common/text/prefix.hpp"

#include <fmt/format.h>

namespace sandboxd::git {
namespace {

constexpr std::size_t maxSubjectBytes = 200;

std::string revisions(const Ids& wanted, const Ids& known) {
    return listed(wanted) + listed(known, '\n', "^");
}

std::vector<HostPath> filesIn(const HostPath& folder) {
    return {std::filesystem::directory_iterator(folder), {}};
}

} // namespace

std::map<std::string, std::string> typesOf(const Git& git, const Ids& ids, Objects objects) {
    std::map<std::string, std::string> types;
    const auto listing = ids.empty() ? ""
                                     : git.run({.arguments = {"cat-file", "--batch-check=%(objectname) %(objecttype)"},
                                                .input = listed(ids),
                                                .objects = objects});
    for (const auto line : records(listing)) {
        if (const auto words = records(line, ' '); words.at(1) != "missing") {
            types.emplace(words[0], words[1]);
        }
    }
    return types;
}

Ids existing(const Git& git, const Ids& ids, Objects objects) {
    Ids found;
    for (const auto& [id, type] : typesOf(git, ids, objects)) {
        found.insert(id);
    }
    return found;
}

void packObjects(const Git& git, const Ids& wanted, const Ids& known, const HostPath& folder, Objects objects) {
    std::filesystem::create_directories(folder);
    if (!wanted.empty()) {
        // No search for deltas: the host's next `git gc` does that.
        git.run({.arguments = {"pack-objects", "-q", "--revs", "--non-empty", "--delta-base-offset", "--window=0",
                               folder / "pack"},
                 .input = revisions(wanted, known),
                 .objects = objects});
    }
}

std::optional<std::string> importObjects(const Git& git, const Ids& wanted, const Ids& known) {
    if (wanted.empty()) {
        return std::nullopt;
    }
    const HostPath incoming = "/work/incoming";
    std::optional<std::string> fault;
    packObjects(git, wanted, known, incoming, Objects::AlsoUnchecked);
    for (HostPath pack : filesIn(incoming)) {
        if (pack.extension() != ".pack") {
            continue;
        }
        // The index that came with it repeats the names that the workload gave. This one comes from the contents.
        HostPath index = HostPath(checkedObjects) / "pack" / pack.filename();
        std::filesystem::rename(pack, index);
        pack = index;
        index.replace_extension(".idx");
        try {
            git.run({.arguments = {"index-pack", "--fsck-objects", "-o", index, pack}});
        } catch (const Error& error) {
            fault = error.what();
            git.run({.arguments = {"index-pack", "-o", index, pack}});
        }
    }
    git.run({.arguments = {"rev-list", "--objects", "--quiet", "--stdin"}, .input = revisions(wanted, known)});
    return fault;
}

void handOverObjects(const Git& git, const HostPath& folder) {
    std::vector<std::string> loose;
    for (const auto& directory : filesIn(checkedObjects)) {
        for (const auto& file : filesIn(directory)) {
            if (auto id = directory.filename().native() + file.filename().native(); git.isId(id)) {
                loose.push_back(std::move(id));
            }
        }
    }
    const HostPath packs = HostPath(checkedObjects) / "pack";
    if (!loose.empty()) {
        git.run({.arguments = {"pack-objects", "-q", packs / "pack"}, .input = listed(loose)});
    }
    if (!std::filesystem::is_empty(packs)) {
        std::filesystem::rename(packs, folder);
    }
}

bool isAncestor(const Git& git, const std::string& older, const std::string& newer) {
    try {
        return git.ask({.arguments = {"merge-base", "--is-ancestor", older, newer}}).has_value();
    } catch (const Error&) {
        return false;
    }
}

std::vector<std::string> newCommits(const Git& git, const Ids& tips, const Ids& known) {
    std::vector<std::string> steps;
    const auto listing = tips.empty() ? ""
                                      : git.run({.arguments = {"rev-list", "--parents", "--date-order", "--stdin"},
                                                 .input = revisions(tips, known)});
    for (const auto line : records(listing)) {
        steps.emplace_back(line.substr(0, (2 * git.nullId().size()) + 1));
    }
    return steps;
}

std::set<TreeChange> changesOf(const Git& git, const std::vector<std::string>& steps) {
    std::set<TreeChange> changes;
    const auto listing = steps.empty() ? ""
                                       : git.run({.arguments = {"diff-tree", "--stdin", "-r", "--root", "-z",
                                                                "--no-renames", "--no-commit-id", "--no-abbrev"},
                                                  .input = listed(steps)});
    const auto parts = records(listing, '\0');
    for (std::size_t part = 0; part + 1 < parts.size(); part += 2) { // ":MODE MODE ID ID STATUS", then the path
        const auto words = records(parts[part], ' ');
        changes.insert(
            {std::string(parts[part + 1]), words.at(4) == "D" ? "" : fmt::format("{} {} 0", words.at(1), words.at(3))});
    }
    return changes;
}

std::vector<files::GitCommit> describeCommits(const Git& git, const std::vector<std::string>& ids) {
    std::vector<files::GitCommit> commits;
    const auto listing = ids.empty()
                             ? ""
                             : git.run({.arguments = {"log", "--no-walk=unsorted", "--stdin", "-z", "--format=%H%s"},
                                        .input = listed(ids)});
    const std::size_t width = git.nullId().size();
    for (const auto line : records(listing, '\0')) {
        commits.push_back(
            {std::string(line.substr(0, width)), std::string(prefixOf(line.substr(width), maxSubjectBytes))});
    }
    return commits;
}

} // namespace sandboxd::git
