#include "daemon/api/changes_messages.hpp"

#include <fmt/format.h>

namespace sandboxd {
namespace {

std::optional<rpc::FileVersion> versionOf(const std::optional<files::Node>& node) {
    using files::FileKind;
    if (!node) {
        return std::nullopt;
    }
    return rpc::FileVersion{.kind = static_cast<rpc::FileKind>(node->kind),
                            .mode = fmt::format("{:03o}", node->mode),
                            .bytes = node->kind == FileKind::File ? std::optional(node->bytes) : std::nullopt,
                            .target = node->kind == FileKind::Link ? std::optional(node->target) : std::nullopt};
}

rpc::ChangedRepository repositoryOf(const HostPath& directory, const files::GitSummary& summary) {
    rpc::ChangedRepository repository{.gitDirectory = directory,
                                      .commitCount = summary.commitCount,
                                      .indexChanged = summary.indexChanged,
                                      .flagged = summary.flagged,
                                      .conflict = summary.conflict};
    for (const files::GitCommit& commit : summary.commits) {
        repository.commits.push_back({commit.id, commit.subject});
    }
    for (const files::GitRefChange& ref : summary.refs) {
        repository.refs.push_back({ref.name, ref.before, ref.after, ref.keptAs});
    }
    return repository;
}

} // namespace

std::vector<rpc::PendingChanges> messageOf(const std::vector<files::PendingSummary>& pending) {
    std::vector<rpc::PendingChanges> list;
    list.reserve(pending.size());
    for (const files::PendingSummary& one : pending) {
        list.push_back({one.id, one.timestamp, one.directories, one.files, one.bytes, one.named});
    }
    return list;
}

rpc::ChangedPath messageOf(const files::ReviewedChange& reviewed) {
    const files::Change& change = reviewed.change;
    const auto unlessDeleted = change.before ? rpc::ChangeKind::Changed : rpc::ChangeKind::Added;
    rpc::ChangedPath path{.directory = reviewed.directory,
                          .path = change.path,
                          .change = change.after ? unlessDeleted : rpc::ChangeKind::Deleted,
                          .before = versionOf(change.before),
                          .after = versionOf(change.after),
                          .flagged = change.flagged,
                          .conflict = reviewed.conflict,
                          .renamedFrom = reviewed.renamedFrom,
                          .renamedTo = change.isRename() ? std::optional(change.movedTo) : std::nullopt,
                          .ignored = reviewed.ignored,
                          .inRepository = change.unit ? std::optional(true) : std::nullopt};
    if (reviewed.lines) {
        path.lines = {reviewed.lines->added, reviewed.lines->removed};
    }
    return path;
}

std::vector<rpc::ChangedPath> messageOf(const std::vector<files::ReviewedChange>& changes) {
    std::vector<rpc::ChangedPath> paths;
    paths.reserve(changes.size());
    for (const files::ReviewedChange& change : changes) {
        paths.push_back(messageOf(change));
    }
    return paths;
}

rpc::ChangesDiff messageOf(const files::DiffResult& diff) {
    rpc::ChangesDiff message{
        .runId = diff.id, .patchRoot = diff.patchRoot, .notices = diff.notices, .digest = diff.digest};
    for (const auto& [directory, summary] : diff.repositories) {
        message.repositories.push_back(repositoryOf(directory, summary));
    }
    return message;
}

rpc::ChangesUsage usageOf(const files::ChangeStore& store) {
    const files::StoreAmounts used = store.usage();
    const files::StoreAmounts& most = store.bounds();
    return {used.pendingRuns, most.pendingRuns, used.pendingBytes, most.pendingBytes,
            used.undoApplies, most.undoApplies, used.undoBytes,    most.undoBytes};
}

} // namespace sandboxd
