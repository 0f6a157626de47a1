#include "daemon/git/helper/index.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <algorithm>
#include <cctype>
#include <fmt/format.h>
#include <set>

namespace sandboxd::git {
namespace {

struct EmptyIds {
    const char* blob;
    const char* tree;
};
constexpr EmptyIds emptySha1{"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "4b825dc642cb6eb9a060e54bf8d69288fbee4904"};
constexpr EmptyIds emptySha256{"473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
                               "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"};

/// `ls-files` shows such an entry as an empty file. Only a diff leaves it out.
void markIntents(const Git& git, const HostPath& folder, Objects objects, Index& index) {
    const auto [emptyBlob, emptyTree] = git.isId(emptySha1.blob) ? emptySha1 : emptySha256;
    std::set<std::string> unsure;
    for (const auto& [path, entry] : index.entries) {
        if (entry.stages.front().ends_with(fmt::format("{} 0", emptyBlob))) {
            unsure.insert(path);
        }
    }
    if (unsure.empty()) {
        return;
    }
    const auto shown =
        git.run({.arguments = {"diff-index", "--cached", "--ita-invisible-in-index", "--name-only", "-z", emptyTree},
                 .objects = objects,
                 .index = folder});
    for (const auto path : records(shown, '\0')) {
        unsure.erase(std::string(path));
    }
    for (const auto& path : unsure) {
        index.entries[path].intentToAdd = true;
    }
}

Index readIndexIn(const Git& git, const HostPath& folder, Objects objects) {
    Index index;
    const auto listing =
        git.run({.arguments = {"ls-files", "--stage", "-v", "-z"}, .objects = objects, .index = folder});
    for (const auto line : records(listing, '\0')) { // "TAG MODE ID STAGE\tPATH"
        const auto tab = line.find('\t');
        IndexEntry& entry = index.entries[std::string(line.substr(tab + 1))];
        entry.stages.emplace_back(line.substr(2, tab - 2));
        entry.skipWorktree = line[0] == 'S' || line[0] == 's';
        entry.assumeUnchanged = std::islower(static_cast<unsigned char>(line[0])) != 0;
    }
    markIntents(git, folder, objects, index);
    return index;
}

/// `git add -N` wants to see a file. `path` is one that git has taken into an index, so it stays in the tree.
void makeStandIn(const std::string& path, const IndexEntry& entry) {
    const HostPath file = HostPath(scratchTree) / path;
    putFile(file, "", entry.stages.front().starts_with("100755") ? 0700 : 0600);
    if (entry.stages.front().starts_with("120000")) {
        std::filesystem::remove(file);
        std::filesystem::create_symlink("none", file);
    }
}

void changeIndexIn(const Git& git, const HostPath& folder, const Index& before, const Index& after) {
    std::string removals;
    std::string additions;
    std::vector<std::string> skipped;
    std::vector<std::string> assumed;
    std::vector<std::string> intended;
    for (const auto& path : differences(before, after)) {
        const IndexEntry& entry = after[path];
        removals += fmt::format("0 {}\t{}", git.nullId(), path) + '\0';
        for (const auto& stage : entry.stages) {
            additions += fmt::format("{}\t{}", stage, path) + '\0';
        }
        for (auto [marked, list] : {std::pair(entry.skipWorktree, &skipped), std::pair(entry.assumeUnchanged, &assumed),
                                    std::pair(entry.intentToAdd, &intended)}) {
            if (marked) {
                list->push_back(path);
            }
        }
    }
    const auto update = [&](std::vector<std::string> arguments, std::string input) {
        if (!input.empty()) {
            git.run({.arguments = std::move(arguments),
                     .input = std::move(input),
                     .index = folder,
                     .environment = {"GIT_LITERAL_PATHSPECS=1"}});
        }
    };
    update({"update-index", "-z", "--index-info"}, removals + additions);
    if (!intended.empty()) {
        const Index accepted = readIndexIn(git, folder, Objects::Checked);
        std::erase_if(intended, [&](const auto& path) { return accepted[path].stages.empty(); });
        update({"update-index", "-z", "--force-remove", "--stdin"}, listed(intended, '\0'));
        for (const auto& path : intended) {
            makeStandIn(path, after[path]);
        }
        update({"add", "-N", "-f", "--pathspec-from-file=-", "--pathspec-file-nul"}, listed(intended, '\0'));
    }
    update({"update-index", "-z", "--skip-worktree", "--stdin"}, listed(skipped, '\0'));
    update({"update-index", "-z", "--assume-unchanged", "--stdin"}, listed(assumed, '\0'));
    if (const auto wrong = differences(readIndexIn(git, folder, Objects::Checked), after); !wrong.empty()) {
        throw Error(fmt::format("git does not take {} into the index", wrong.front()));
    }
}

} // namespace

HostPath placeIndex(const Git& git, const GitSnapshot& snapshot, const std::string& prefix) {
    HostPath folder = git.newDirectory("index");
    for (const auto& [path, bytes] : snapshot) {
        if (path == prefix + "index" || path.starts_with(prefix + "sharedindex.")) {
            putFile(folder / path.substr(prefix.size()), bytes);
        }
    }
    return folder;
}

std::vector<std::string> IndexEntry::blobs() const {
    std::vector<std::string> ids;
    for (const auto& stage : stages) {
        if (!stage.starts_with("160000") && !intentToAdd) {
            ids.emplace_back(records(stage, ' ').at(1));
        }
    }
    return ids;
}

Index Index::read(const Git& git, const GitSnapshot& snapshot, const std::string& prefix, Objects objects) {
    return snapshot.contains(prefix + "index") ? readIndexIn(git, placeIndex(git, snapshot, prefix), objects) : Index();
}

Index Index::ofCommit(const Git& git, const RefValue& commit) {
    Index index;
    const auto listing = commit ? git.run({.arguments = {"ls-tree", "-r", "-z", "--full-tree", *commit}}) : "";
    for (const auto line : records(listing, '\0')) { // "MODE TYPE ID\tPATH"
        const auto tab = line.find('\t');
        const auto words = records(line.substr(0, tab), ' ');
        index.entries[std::string(line.substr(tab + 1))].stages = {fmt::format("{} {} 0", words.at(0), words.at(2))};
    }
    return index;
}

const IndexEntry& Index::operator[](const std::string& path) const {
    static const IndexEntry none;
    const auto found = entries.find(path);
    return found == entries.end() ? none : found->second;
}

void Index::set(const std::string& path, const IndexEntry& entry) {
    if (entry.stages.empty()) {
        entries.erase(path);
    } else {
        entries[path] = entry;
    }
}

std::vector<std::string> differences(const Index& one, const Index& other) {
    std::vector<std::string> paths;
    for (const auto& [path, entry] : one.entries) {
        if (other[path] != entry) {
            paths.push_back(path);
        }
    }
    for (const auto& [path, entry] : other.entries) {
        if (!one.entries.contains(path)) {
            paths.push_back(path);
        }
    }
    std::ranges::sort(paths);
    return paths;
}

std::string writeIndex(const Git& git, const GitSnapshot& snapshot, const std::string& prefix, const Index& before,
                       const Index& after) {
    const HostPath folder = placeIndex(git, snapshot, prefix);
    changeIndexIn(git, folder, before, after);
    return readFile(folder / "index", files::maxGitSnapshotBytes);
}

std::string commitIndex(const Git& git, const Index& index, const RefValue& parent, const std::string& message) {
    const auto firstLine = [&](const Call& call) { return std::string(records(git.run(call)).at(0)); };
    const HostPath folder = git.newDirectory("index");
    Index resolved = index;
    for (auto& [path, entry] : resolved.entries) { // of a conflict, "ours" is the version that no commit may have
        const auto ours = std::ranges::find_if(entry.stages, [](const auto& stage) { return stage.ends_with('2'); });
        std::string stage = ours == entry.stages.end() ? entry.stages.back() : *ours;
        stage.back() = '0';
        entry.stages = {stage};
    }
    changeIndexIn(git, folder, {}, resolved);
    Call commit{.arguments = {"commit-tree", "-m", message, firstLine({.arguments = {"write-tree"}, .index = folder})}};
    std::string time = "1";
    if (parent) {
        commit.arguments.insert(commit.arguments.end(), {"-p", *parent});
        time = firstLine({.arguments = {"log", "-1", "--format=%ct", *parent}});
    }
    commit.environment = {fmt::format("GIT_AUTHOR_DATE=@{} +0000", time),
                          fmt::format("GIT_COMMITTER_DATE=@{} +0000", time)};
    return firstLine(commit);
}

} // namespace sandboxd::git
