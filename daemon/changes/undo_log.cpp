#include "daemon/changes/undo_log.hpp"

#include "common/evidence/sha256.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/tree/directory_cursor.hpp"
#include "daemon/tree/syncer.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::files {
namespace {

/// A step is the name of an empty file, so that a full disk cannot keep it from being noted.
constexpr std::array<const char*, 3> stepNames{"staging", "committing", "undoing"};

} // namespace

UndoRecord::Step UndoRecord::step() const {
    const auto isThere = [&](const char* name) { return ::access((folder / name).c_str(), F_OK) == 0; };
    return static_cast<Step>(std::ranges::find_if(stepNames, isThere) - stepNames.begin());
}

void UndoRecord::setStep(Step next) const {
    const auto pathOf = [&](Step one) { return folder / stepNames.at(static_cast<std::size_t>(one)); };
    if (const Step now = step(); now == Step::Finished && next != now) {
        openFile(pathOf(next), O_WRONLY | O_CREAT, 0600);
    } else if (next != now) {
        checked(next == Step::Finished ? ::unlink(pathOf(now).c_str())
                                       : ::rename(pathOf(now).c_str(), pathOf(next).c_str()),
                "write to", folder.native());
    }
    syncDirectory(folder);
}

std::string UndoRecord::draft() const {
    return fmt::format(".sandboxd-{}-", sha256Hex(key + std::to_string(number)).substr(0, 12));
}

HostPath UndoRecord::appliedFile(const Change& change) const {
    return folder / "applied" / sha256Hex(joined(std::to_string(change.overlay), change.path));
}

UndoLog::UndoLog(HostPath root, Dispose dispose) : root_(std::move(root)), dispose_(std::move(dispose)) {
    std::error_code missing;
    for (const auto& entry : std::filesystem::directory_iterator(root_, missing)) {
        const std::uint64_t number = std::strtoull(entry.path().filename().c_str(), nullptr, 10);
        try {
            const ChangeHeader header = readIndexHeader(entry.path());
            records_[number] = {number,       entry.path(),           header.workspace.key,
                                header.owner, header.workspace.named, header.keptBytes};
        } catch (const Error&) {
            if (!std::filesystem::exists(entry.path() / "index")) { // the host is touched only once there is one
                dispose_(entry.path());
            }
        }
    }
}

UndoRecord UndoLog::add(const WorkspaceManifest& workspace, const std::string& owner, std::uint64_t bytes) {
    std::unique_lock lock(mutex_);
    const auto number = std::max<std::uint64_t>(nanosecondsNow(), records_.empty() ? 0 : records_.rbegin()->first + 1);
    const UndoRecord record{number, root_ / std::to_string(number), workspace.key, owner, workspace.named, bytes};
    records_[number] = record;
    lock.unlock();
    try {
        ensureOwnDirectory(record.folder / "kept");
        record.setStep(UndoRecord::Step::Staging);
        syncDirectory(root_);
    } catch (const Error&) {
        remove(record);
        throw;
    }
    return record;
}

void UndoLog::remove(const UndoRecord& record) {
    dispose_(record.folder);
    const std::scoped_lock lock(mutex_);
    records_.erase(record.number);
}

std::vector<UndoRecord> UndoLog::all() const {
    const std::scoped_lock lock(mutex_);
    std::vector<UndoRecord> records;
    records.reserve(records_.size());
    for (const auto& [number, record] : records_) {
        records.push_back(record);
    }
    return records;
}

std::vector<UndoRecord> UndoLog::ofWorkspace(const std::string& key) const {
    auto records = all();
    std::erase_if(records, [&](const UndoRecord& record) { return record.key != key; });
    return records;
}

void UndoLog::prune(std::uint64_t maxApplies, std::uint64_t maxBytes) {
    const std::vector<UndoRecord> records = all();
    std::uint64_t applies = records.size();
    std::uint64_t bytes = 0;
    for (const UndoRecord& record : records) {
        bytes += record.bytes;
    }
    for (std::size_t at = 0; at + 1 < records.size() && (applies > maxApplies || bytes > maxBytes); ++at) {
        const UndoRecord& oldest = records[at];
        if (oldest.step() != UndoRecord::Step::Finished) {
            continue;
        }
        std::unique_lock lock(mutex_);
        if (!held_.contains(oldest.key) && records_.erase(oldest.number) > 0) {
            lock.unlock();
            dispose_(oldest.folder);
            --applies;
            bytes -= oldest.bytes;
        }
    }
}

std::shared_ptr<void> UndoLog::hold(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    return {nullptr, [this, held = held_.insert(key)](void*) {
                const std::scoped_lock again(mutex_);
                held_.erase(held);
            }};
}

void UndoLog::takeAppliedFiles(const WorkspaceFolder& folder, const ChangeSet& set) const {
    for (const UndoRecord& record : ofWorkspace(set.header.workspace.key)) {
        std::map<std::size_t, DirectoryCursor> layers;
        for (const Change& change : set.changes) {
            if (change.state != ChangeState::Applied || change.appliedBy != record.number ||
                !isA(change.after, FileKind::File)) {
                continue;
            }
            if (!layers.contains(change.overlay)) {
                ensureOwnDirectory(record.folder / "applied");
                layers.try_emplace(change.overlay, folder.openFiles(change.overlay), Owner::Workload, S_IRWXU);
            }
            DirectoryCursor& layer = layers.at(change.overlay);
            const HostPath kept = record.appliedFile(change);
            const int holder = layer.root() < 0 ? -1 : layer.holderOf(change.path);
            if (holder >= 0 && ::access(kept.c_str(), F_OK) < 0 &&
                ::renameat(holder, leafOf(change.path).c_str(), AT_FDCWD, kept.c_str()) < 0 && errno != ENOENT) {
                throwErrno("keep the applied", change.path);
            }
        }
    }
}

} // namespace sandboxd::files
