#include "client/batch/batch_directory.hpp"

#include "client/batch/file_lock.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/random.hpp"

#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

/// In the lock file, this byte guards the list of jobs. After it, each number of shards has a stretch of bytes.
constexpr ByteRange jobListByte{0, 1};
constexpr std::string_view stagingPrefix = ".staging-";

HostPath throughDescriptor(const Fd& directory, const HostPath& name) {
    return procPath(directory.get()) / name;
}

Fd makeSubdirectory(const Fd& parent, const HostPath& path) {
    if (::mkdirat(parent.get(), path.filename().c_str(), 0777) < 0 && errno != EEXIST) {
        throwErrno("create", path.native());
    }
    return Fd(checked(::openat(parent.get(), path.filename().c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
                      "open", path.native()));
}

void syncArtifacts(const Fd& parent, const std::string& name) {
    const Fd top = openBeneath(parent.get(), name, O_RDONLY | O_DIRECTORY);
    const HostPath root = procPath(top.get());
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
        const HostPath path = entry.path().lexically_relative(root);
        checked(::fsync(openBeneath(top.get(), path, O_RDONLY | O_NONBLOCK).get()), "sync the artifact", path.native());
    }
    checked(::fsync(top.get()), "sync a job's artifacts");
}

} // namespace

BatchDirectory::BatchDirectory(BatchPaths paths, const JobList& jobs, Shard shard) : paths_(std::move(paths)) {
    std::error_code failure;
    if (create_directories(paths_.directory, failure); failure) {
        throw SystemError(failure.value(), "create the --out directory", paths_.directory.native());
    }
    directory_ = openFile(paths_.directory, O_RDONLY | O_DIRECTORY);
    lock_ = openFile(paths_.lock, O_RDWR | O_CREAT | O_NOFOLLOW, 0666);
    claimShare(shard);
    join(jobs);
    records_.emplace(paths_.records);
    results_.emplace(paths_.results);
    artifacts_ = makeSubdirectory(directory_, paths_.artifacts);
    checked(::fsync(directory_.get()), "sync", paths_.directory.native());
    beginStaging(shard);
}

BatchDirectory::~BatchDirectory() {
    std::error_code ignored; // the next start tries again
    remove_all(throughDescriptor(directory_, stagingName_), ignored);
}

void BatchDirectory::claimShare(Shard shard) {
    const std::string& name = paths_.lock.native();
    const std::uint64_t stretch = shard.count * maxShards;
    if (!tryLock(lock_.get(), {stretch + shard.first - 1, 1}, name)) {
        throw Error(fmt::format("another process is running {} in {}",
                                shard.count == 1 ? "this batch" : "shard " + shard.name(), paths_.directory.native()),
                    "wait until it has ended");
    }
    if (isLockedByAnother(lock_.get(), {1, stretch - 1}, name) ||
        isLockedByAnother(lock_.get(), {stretch + maxShards, 0}, name)) {
        throw Error(fmt::format("another process is running the batch in {}, with a number of shards other than {}",
                                paths_.directory.native(), shard.count),
                    "give --shard the same N, or wait until it has ended");
    }
}

void BatchDirectory::join(const JobList& jobs) {
    const FileLock lock(lock_.get(), jobListByte, paths_.lock.native());
    // A change to the directory makes NFS forget that a name was missing when this machine last looked.
    const std::string touched = paths_.jobs.native() + ".new";
    openFile(touched, O_WRONLY | O_CREAT | O_NOFOLLOW, 0666);
    ::unlink(touched.c_str());

    KnownJobs known = compareWithStored(paths_, jobs);
    const bool isNew = known.batchId.empty();
    for (const HostPath& path : {paths_.results, paths_.records, paths_.artifacts}) {
        if (isNew && exists(symlink_status(path))) {
            throw Error(path.native() + " exists, and belongs to no batch", "move it away, or give another --out");
        }
    }
    batchId_ = isNew ? randomHex(16) : std::move(known.batchId);
    if (isNew || known.count < jobs.count()) {
        storeJobs(paths_, batchId_, jobs);
    }
}

void BatchDirectory::beginStaging(Shard shard) {
    const std::string sameCount = fmt::format("{}{}-", stagingPrefix, shard.count);
    const std::string sameShard = fmt::format("{}{}-", sameCount, shard.first);
    // Of those that could have made the others, the locks show that none is running.
    for (const auto& entry : std::filesystem::directory_iterator(procPath(directory_.get()))) {
        const std::string name = entry.path().filename();
        if (name.starts_with(sameShard) || (name.starts_with(stagingPrefix) && !name.starts_with(sameCount))) {
            std::error_code ignored;
            remove_all(entry.path(), ignored);
        }
    }
    stagingName_ = sameShard + randomHex(16);
    staging_ = makeSubdirectory(directory_, paths_.directory / stagingName_);
}

HostPath BatchDirectory::staging() const {
    return std::filesystem::read_symlink(procPath(staging_.get()));
}

void BatchDirectory::discardStaged(const std::string& name) const {
    remove_all(throughDescriptor(staging_, name));
}

void BatchDirectory::forEachResult(const std::function<void(const JobResult&)>& visit) {
    evidence::EntryReader reader(results_->fd(), paths_.results, maxResultBytes, results_->rewind());
    while (const auto line = reader.next()) {
        try {
            visit(readResult(*line));
        } catch (const Error& failure) {
            throw Error(fmt::format("{}: {}", reader.place(), failure.what()),
                        "remove that line, and a job that then has no result runs again");
        }
    }
}

bool BatchDirectory::placeArtifacts(const FinishedJob& job) {
    const std::string name = directoryNameOf(job.id);
    // An attempt that got no result may have left some.
    const bool removed = ::faccessat(artifacts_.get(), name.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0 &&
                         remove_all(throughDescriptor(artifacts_, name)) > 0;
    if (job.staged) {
        syncArtifacts(staging_, *job.staged);
        checked(::renameat(staging_.get(), job.staged->c_str(), artifacts_.get(), name.c_str()), "create",
                (paths_.artifacts / name).native());
    }
    return removed || job.staged;
}

void BatchDirectory::commit(const std::vector<FinishedJob>& finished) {
    if (finished.empty()) {
        return;
    }
    std::string records;
    std::string results;
    bool artifactsChanged = false;
    for (const FinishedJob& job : finished) {
        artifactsChanged = placeArtifacts(job) || artifactsChanged;
        records.append(job.recordLine).push_back('\n');
        results.append(job.resultLine).push_back('\n');
    }
    if (artifactsChanged) {
        checked(::fsync(artifacts_.get()), "sync", paths_.artifacts.native());
    }
    records_->append(records);
    results_->append(results);
}

} // namespace sandboxd::client
