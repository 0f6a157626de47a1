#include "daemon/changes/host_writer.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/tree/whole_tree.hpp"

#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::files {
namespace {

/// Keeps the setgid and sticky bits that the host gave the directory.
void setDirectoryMode(int holder, const std::string& name, std::uint32_t mode) {
    const Fd directory = openBeneath(holder, name, O_PATH | O_DIRECTORY);
    setMode(directory.get(), (statOf(directory.get()).st_mode & (S_ISGID | S_ISVTX)) | mode);
}

} // namespace

HostWriter::HostWriter(EditPlan& plan, std::string draft, Progress& progress)
    : plan_(plan),
      changes_(plan.set().changes),
      draft_(std::move(draft)),
      progress_(progress),
      hosts_(plan.set(), true),
      tops_(plan.size()) {}

template <typename Step>
void HostWriter::attempt(std::size_t position, const Step& step) {
    try {
        if (plan_.isWantedFile(position)) {
            step();
        }
    } catch (const Error& error) {
        if (isFullDisk(error)) {
            throw;
        }
        plan_.refuse(position, error.what());
    }
}

std::string HostWriter::draftOf(std::size_t position) const {
    const std::uint32_t top = tops_[position].value();
    const std::string& topPath = changes_[top].path;
    return joined(parentOf(topPath), draft_ + std::to_string(top)) + changes_[position].path.substr(topPath.size());
}

int HostWriter::holderOf(std::size_t position, const std::string& path) {
    DirectoryCursor& host = hosts_.of(changes_[position].overlay);
    const int holder = host.holderOf(path);
    if (holder < 0) {
        throw Error("its directory is missing on the host");
    }
    if (std::exchange(syncedHolder_, host.holderInode()) != host.holderInode()) {
        syncer_.add(holder);
    }
    return holder;
}

int HostWriter::checkedHolderOf(std::size_t position) {
    const int holder = holderOf(position, changes_[position].path);
    const Edit& edit = plan_[position];
    if (!isSameVersion(edit.cleared ? std::nullopt : edit.from, nodeIn(holder, leafOf(changes_[position].path)))) {
        throw Error("it changed on the host just now");
    }
    return holder;
}

void HostWriter::stage(const MakeFile& makeFile) {
    progress_.begin("copying", plan_.size());
    for (std::size_t position = 0; position < plan_.size(); ++position) {
        progress_.advance();
        attempt(position, [&] { stageEntry(position, makeFile); });
    }
    for (std::size_t position = plan_.size(); position-- > 0;) { // a directory's mode may close it
        if (tops_[position] && isA(plan_.target(position), FileKind::Directory)) {
            attempt(position, [&] {
                const std::string draft = draftOf(position);
                setDirectoryMode(holderOf(position, draft), leafOf(draft), plan_.target(position)->mode);
            });
        }
    }
}

void HostWriter::stageEntry(std::size_t position, const MakeFile& makeFile) {
    const auto& target = plan_.target(position);
    if (!target || (target->kind == FileKind::Directory && !makesDirectory(plan_[position].from, target))) {
        return;
    }
    const auto maker = plan_.makerOfHolder(position);
    tops_[position] = maker && tops_[*maker] ? tops_[*maker] : static_cast<std::uint32_t>(position);
    const std::string draft = draftOf(position);
    const int holder = holderOf(position, draft);
    const std::string name = leafOf(draft);
    if (target->kind == FileKind::Directory) {
        checked(::mkdirat(holder, name.c_str(), 0700), "create it");
    } else if (target->kind == FileKind::Link) {
        checked(::symlinkat(target->target.c_str(), holder, name.c_str()), "create it");
        setModified(holder, name, target->modified);
    } else {
        makeFile(position, holder, name);
    }
}

void HostWriter::keepReplaced(const std::function<void(std::size_t, int)>& keep) {
    for (std::size_t position = 0; position < plan_.size(); ++position) {
        if (isA(plan_[position].from, FileKind::File) || isA(plan_[position].from, FileKind::Special)) {
            attempt(position, [&] { keep(position, checkedHolderOf(position)); });
        }
    }
}

void HostWriter::sync() {
    progress_.begin("syncing");
    hosts_.close();
    syncedHolder_ = 0;
    syncer_.finish();
}

void HostWriter::commit() {
    progress_.begin("applying", plan_.size());
    for (std::size_t position = 0; position < plan_.size(); ++position) { // the last chance to refuse both halves
        if (!changes_[position].movedTo.empty() && plan_[position].from) {
            attempt(position, [&] { checkedHolderOf(position); });
        }
    }
    // Deletions come last unless they are in the way, so that a renamed file always has one of its names.
    for (std::size_t position = plan_.size(); position-- > 0;) {
        attempt(position, [&] { makesRoom(position) ? clear(position) : void(); });
    }
    removeRefusedDrafts();
    for (std::size_t position = 0; position < plan_.size(); ++position) {
        progress_.count();
        attempt(position, [&] { plan_.target(position) ? place(position) : void(); });
    }
    for (std::size_t position = plan_.size(); position-- > 0;) {
        attempt(position, [&] { clear(position); });
    }
    removeRefusedDrafts();
    sync();
}

bool HostWriter::makesRoom(std::size_t position) const {
    for (std::optional at = position; at && plan_[*at].from;
         at = plan_.set().positionOf(changes_[*at].overlay, parentOf(changes_[*at].path))) {
        if (const auto& target = plan_.target(*at)) {
            return makesDirectory(plan_[*at].from, target) || removesDirectory(plan_[*at].from, target);
        }
    }
    return false;
}

void HostWriter::clear(std::size_t position) {
    Edit& edit = plan_[position];
    if (edit.from && ::unlinkat(checkedHolderOf(position), leafOf(changes_[position].path).c_str(),
                                edit.from->kind == FileKind::Directory ? AT_REMOVEDIR : 0) < 0) {
        if (errno == ENOTEMPTY) {
            throw Error("it still holds files on the host");
        }
        throwErrno("remove it");
    }
    edit.cleared = true;
    edit.status = plan_.target(position) ? edit.status : Edit::Status::Made;
}

void HostWriter::place(std::size_t position) {
    const std::string name = leafOf(changes_[position].path);
    if (const auto top = tops_[position]; !top) {
        setDirectoryMode(checkedHolderOf(position), name, plan_.target(position)->mode);
    } else if (*top == position) {
        const int holder = checkedHolderOf(position);
        checked(::renameat(holder, leafOf(draftOf(position)).c_str(), holder, name.c_str()), "put it in place");
    } else if (plan_[*top].status != Edit::Status::Made) {
        throw Error("its directory could not be made");
    }
    plan_[position].status = Edit::Status::Made;
}

void HostWriter::removeRefusedDrafts() {
    for (std::size_t position = plan_.size(); position-- > 0;) {
        if (tops_[position] && plan_[position].status != Edit::Status::Wanted &&
            plan_[position].status != Edit::Status::Made) {
            const std::string draft = draftOf(position);
            if (const int holder = hosts_.of(changes_[position].overlay).holderOf(draft); holder >= 0) {
                removeTree(holder, leafOf(draft));
            }
            tops_[position].reset();
        }
    }
}

void removeDrafts(const ChangeSet& set, const std::string& draft) {
    HostDirectories hosts(set, true);
    for (std::size_t position = 0; position < set.changes.size(); ++position) {
        const Change& change = set.changes[position];
        try {
            if (change.state == ChangeState::Applied && !change.unit) {
                if (const int holder = hosts.of(change.overlay).holderOf(change.path); holder >= 0) {
                    removeTree(holder, draft + std::to_string(position));
                }
            }
        } catch (const Error&) {
            continue; // it was out of reach for the edit too
        }
    }
}

bool isSameVersion(const std::optional<Node>& one, const std::optional<Node>& other) {
    if (!one || !other) {
        return !one && !other;
    }
    Node relinked = *other;
    relinked.touched = one->touched;
    return isUntouched(one, relinked);
}

bool isFullDisk(const std::exception& error) {
    const auto* failure = dynamic_cast<const SystemError*>(&error);
    return failure != nullptr && (failure->code() == ENOSPC || failure->code() == EDQUOT);
}

} // namespace sandboxd::files
