#include "client/batch/stored_jobs.hpp"

#include "client/output/wording.hpp"
#include "common/evidence/canonical_text.hpp"
#include "common/json/json.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <cstdio>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

constexpr std::uint64_t batchFormat = 1;

} // namespace

std::string artifactsPathOf(std::string_view id) {
    return BatchPaths("").artifacts / directoryNameOf(id);
}

StoredJobs::StoredJobs(const HostPath& file)
    : file_(openFile(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK)), reader_(file_.get(), file, maxJobBytes) {
    const evidence::CanonicalText header(reader_.next().value_or(""));
    const auto format = header["format"].number();
    batchId_ = header["batch"].string().value_or("");
    if (format > batchFormat) {
        throw Error(fmt::format("{} has format {}, and this sandboxctl knows only format {}", file.native(), *format,
                                batchFormat),
                    "use a newer sandboxctl");
    }
    if (format != batchFormat || batchId_.empty()) {
        throw Error(file.native() + " was not written by sandboxctl batch", "use a directory of the batch's own");
    }
}

KnownJobs compareWithStored(const BatchPaths& paths, const JobList& jobs) {
    if (!exists(symlink_status(paths.jobs))) {
        return {};
    }
    const std::string remedy = "jobs can only be added at the end of the file. For another batch, give another --out";
    StoredJobs stored(paths.jobs);
    KnownJobs known{.batchId = stored.batchId()};
    while (const auto line = stored.reader().next()) {
        if (++known.count > jobs.count()) {
            throw Error(fmt::format("{} holds a batch of more than these {}", paths.directory.native(),
                                    counted(jobs.count(), "job")),
                        remedy);
        }
        if (const std::string ours = jobs.line(known.count);
            *line != ours && evidence::CanonicalText(*line).text() != ours) {
            throw Error(fmt::format("{}: with its -p and --timeout, this job differs from the one at {}",
                                    jobs.place(known.count), stored.reader().place()),
                        remedy);
        }
    }
    return known;
}

void storeJobs(const BatchPaths& paths, const std::string& batchId, const JobList& jobs) {
    const std::string draft = paths.jobs.native() + ".new";
    const Fd file = openFile(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0666);
    std::string text = evidence::canonicalJson({{"format", batchFormat}, {"batch", batchId}}) + '\n';
    for (std::uint64_t number = 1; number <= jobs.count(); ++number) {
        text.append(jobs.line(number)).push_back('\n');
        if (text.size() >= 64 << 10) {
            writeAll(file.get(), std::exchange(text, {}), draft);
        }
    }
    writeAll(file.get(), text, draft);
    checked(::fsync(file.get()), "sync", draft);
    checked(::rename(draft.c_str(), paths.jobs.c_str()), "replace", paths.jobs.native());
}

} // namespace sandboxd::client
