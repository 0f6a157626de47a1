#include "daemon/git/git_unit.hpp"

#include "common/json/codec.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"
#include "daemon/git/flagged_names.hpp"
#include "daemon/git/git_audit.hpp"
#include "daemon/git/git_files.hpp"
#include "daemon/git/git_kinds.hpp"
#include "daemon/git/git_messages.hpp"
#include "daemon/git/git_outside.hpp"
#include "daemon/git/git_sandbox.hpp"
#include "daemon/git/git_transaction.hpp"
#include "daemon/tree/node.hpp"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <fmt/format.h>
#include <set>

namespace sandboxd::files {
namespace {

/// How often a merge starts over because the host's git wrote in between.
constexpr int maxMergeAttempts = 4;

GitSnapshot snapshotOfHost(const HostPath& directory) {
    try {
        return readGitDirectory(openWithoutLinks(directory, O_PATH | O_DIRECTORY).get(), GitLogs::All).read();
    } catch (const Error& error) {
        throw Error(fmt::format("cannot merge into {}: {}", printable(directory.native()), error.what()));
    }
}

/// The helper's answer for one git directory as it is at one moment.
class GitMergeAttempt {
public:
    GitMergeAttempt(const HostPath& stateDirectory, HostPath directory)
        : stateDirectory_(stateDirectory),
          directory_(std::move(directory)),
          host_(snapshotOfHost(directory_)),
          sandbox_(stateDirectory) {}

    void addObjectsOf(const GitUnit& unit) {
        const std::string top = joined(unit.capture.directory, "objects/");
        for (const auto& path : unit.files) {
            if (path.starts_with(top) && gitFileKind("objects/" + path.substr(top.size())) == GitFileKind::Object) {
                sandbox_.addRunObject(path.substr(top.size()), unit.open(path).get());
            }
        }
    }

    void addObjectsKeptForUndo(const GitSnapshot& kept) {
        for (const auto& [path, bytes] : kept) {
            if (gitFileKind("objects/" + path) == GitFileKind::Object) {
                sandbox_.addRunObject(path, memoryFile(bytes).get());
            }
        }
    }

    GitMergeReply merge(const GitSnapshot& base, const GitSnapshot& run, const GitSnapshot& traces,
                        GitMergeRequest request, const std::stop_token& stop) {
        request.sha256 = usesSha256(directory_);
        sandbox_.showHostObjects(directory_ / "objects");
        sandbox_.write("request", dumpJson(toJson(request)));
        sandbox_.write("sides", encodeSnapshots({&base, &run, &host_, &traces}));
        sandbox_.run("merge", stop);
        auto reply = fromJson<GitMergeReply>(parseJson(sandbox_.read("reply")));
        edits_ = {std::move(decodeSnapshots(sandbox_.read("writes"), 1).front()), reply.removals};
        if (const auto packs = nodeIn(AT_FDCWD, sandbox_.workFolder() / "pack");
            packs && packs->kind == FileKind::Directory) {
            edits_.packs = sandbox_.workFolder() / "pack";
        }
        for (const auto& path : editedPaths()) {
            if (path.find('\0') != std::string::npos || HostPath(path).lexically_normal() != path ||
                (!isMergedGitFile(path) && gitFileKind(path) != GitFileKind::Reflog)) {
                throw Error(fmt::format("{} asked to change {}, which it may not", gitHelperName, printable(path)));
            }
        }
        if (reply.summary.conflict) {
            sandbox_.throwIfDiskIsFull(*reply.summary.conflict);
        }
        reply.summary.empty = !reply.summary.conflict && editedPaths().empty() && !edits_.packs;
        std::ranges::transform(reply.summary.notices, reply.summary.notices.begin(), printable);
        for (auto* text : {&reply.summary.flagged, &reply.summary.conflict}) {
            *text = *text ? std::optional(printable(**text)) : std::nullopt;
        }
        return reply;
    }

    /// False, with nothing done, if the host's git has written since.
    bool commit(const std::optional<HostPath>& undoFile) {
        return editGitDirectory(stateDirectory_, directory_, edits_, [&] {
            if (snapshotOfHost(directory_) != host_) {
                return false;
            }
            if (undoFile) {
                writeUndo(*undoFile);
            }
            return true;
        });
    }

private:
    [[nodiscard]] std::vector<std::string> editedPaths() const {
        auto paths = edits_.removals;
        for (const auto& [path, bytes] : edits_.writes) {
            paths.push_back(path);
        }
        return paths;
    }

    /// Three snapshots: where it is and the objects that lose their last ref, what it has after the apply, and what it
    /// had before.
    void writeUndo(const HostPath& file) const {
        GitSnapshot before = host_;
        std::erase_if(before, [](const auto& one) { return !isMergedGitFile(one.first); });
        GitSnapshot after = before;
        for (const auto& path : edits_.removals) {
            after.erase(path);
            if (const auto log = fileIn(host_, path)) {
                before[path] = *log;
            }
        }
        for (const auto& [path, bytes] : edits_.writes) {
            if (isMergedGitFile(path)) {
                after[path] = bytes;
            }
        }
        GitSnapshot header{{"directory", directory_.native()}};
        for (const auto& name : namesIn(sandbox_.workFolder() / "replaced")) {
            header["pack/" + name] = sandbox_.read(("replaced/" + name).c_str());
        }
        replaceFile(file, encodeSnapshots({&header, &after, &before}));
    }

    const HostPath& stateDirectory_;
    HostPath directory_;
    GitSnapshot host_;
    GitSandbox sandbox_;
    GitEdits edits_;
};

/// The work trees that the host has for a git directory.
std::vector<HostPath> worktreesOf(const HostPath& directory) {
    std::vector<HostPath> tops{configuredWorktree(directory).value_or(directory.parent_path())};
    for (const auto& name : namesIn(directory / "worktrees")) {
        if (const auto dotGit = followGitPointer(directory / "worktrees" / name / "gitdir")) {
            tops.push_back(dotGit->parent_path());
        }
    }
    return tops;
}

/// A checkout would land such a path, though review held its file back.
std::optional<std::string> flaggedPathIn(const GitMergeReply& reply, const HostPath& directory,
                                         const std::vector<HostPath>& guarded) {
    if (reply.summary.paths.empty()) {
        return std::nullopt;
    }
    std::vector<std::string> sensitive;
    std::vector<std::string> obeyed;
    for (const auto& top : worktreesOf(directory)) {
        std::ranges::move(pathsObeyedByGit(top), std::back_inserter(obeyed));
        for (const auto& path : guarded) {
            // One that is hidden whole is only another worktree in a bare repository.
            if (path != top && isWithin(path.native(), top.native())) {
                sensitive.emplace_back(pathBelow(path.native(), top.native()));
            }
        }
    }
    const std::set<std::string_view> links(reply.links.begin(), reply.links.end());
    for (const auto& path : reply.summary.paths) {
        const bool steersGit = leafOf(path) == "HEAD" || reachesAny(path, obeyed);
        if (const auto reason =
                steersGit ? std::string(obeyedByGit) : reasonToFlag(path, sensitive, links.contains(path))) {
            return fmt::format("its commits, stashes or index change {}, and {}", printable(path), *reason);
        }
    }
    return std::nullopt;
}

/// `undoFile` is given to apply the unit, and not just to examine it.
GitSummary mergeUnit(const HostPath& stateDirectory, const GitUnit& unit, bool includeFlagged,
                     const std::optional<HostPath>& undoFile, const std::stop_token& stop) {
    const HostPath directory = unit.capture.directory.empty() ? unit.host : unit.host / unit.capture.directory;
    GitSummary summary;
    try {
        const auto sides = decodeSnapshots(unit.capture.state, 3);
        if (sides[0] == sides[1]) {
            return {.empty = true};
        }
        for (int round = 0; round < maxMergeAttempts; ++round) {
            GitMergeAttempt attempt(stateDirectory, directory);
            attempt.addObjectsOf(unit);
            GitMergeReply reply = attempt.merge(sides[0], sides[1], sides[2],
                                                {.owner = unit.owner, .keepReplaced = undoFile.has_value()}, stop);
            if (!reply.summary.flagged) {
                reply.summary.flagged = flaggedPathIn(reply, directory, unit.guarded);
            }
            summary = std::move(reply.summary);
            if (!undoFile || summary.empty || summary.conflict || (summary.flagged && !includeFlagged) ||
                attempt.commit(undoFile)) {
                return summary;
            }
        }
        throw Error("git keeps changing " + printable(directory.native()), "try again when it has finished");
    } catch (const Error& error) {
        const auto* call = dynamic_cast<const SystemError*>(&error);
        const bool full = call != nullptr && (call->code() == ENOSPC || call->code() == EDQUOT);
        if (stop.stop_requested() || (full && undoFile)) {
            throw;
        }
        summary.conflict = (full ? "the disk is full: " : "") + std::string(error.what());
    }
    return summary;
}

} // namespace

GitSummary examineGit(const HostPath& stateDirectory, const GitUnit& unit, const std::stop_token& stop) {
    return mergeUnit(stateDirectory, unit, false, std::nullopt, stop);
}

GitSummary applyGit(const HostPath& stateDirectory, const GitUnit& unit, bool includeFlagged, const HostPath& undoFile,
                    const std::stop_token& stop) {
    return mergeUnit(stateDirectory, unit, includeFlagged, undoFile, stop);
}

void undoGit(const HostPath& stateDirectory, const HostPath& undoFile) {
    if (!nodeIn(AT_FDCWD, undoFile)) {
        return;
    }
    auto stored = decodeSnapshots(readFile(undoFile, 4 * maxGitSnapshotBytes), 3);
    const HostPath directory = stored[0]["directory"];
    for (int round = 0; round < maxMergeAttempts; ++round) {
        GitMergeAttempt attempt(stateDirectory, directory);
        attempt.addObjectsKeptForUndo(stored[0]);
        const GitSummary summary = attempt.merge(stored[1], stored[2], {}, {.undo = true}, {}).summary;
        if (summary.conflict) {
            throw Error(*summary.conflict);
        }
        if (summary.empty || attempt.commit(std::nullopt)) {
            return;
        }
    }
    throw Error("git keeps changing " + printable(directory.native()), "try again when it has finished");
}

std::vector<std::string> recoverGitDirectories(const HostPath& stateDirectory) {
    GitSandbox::sweep(stateDirectory);
    auto lines = resumeGitTransactions(stateDirectory);
    std::ranges::move(resumeGitAudits(stateDirectory), std::back_inserter(lines));
    return lines;
}

} // namespace sandboxd::files
