#include "client/batch/batch_run.hpp"

#include "client/batch/job_check.hpp"
#include "client/batch/job_pool.hpp"
#include "client/output/console.hpp"
#include "client/output/progress_report.hpp"
#include "client/output/wording.hpp"
#include "client/streams/signals.hpp"
#include "common/rpc/evidence_methods.hpp"
#include "common/sys/file.hpp"

#include <array>
#include <cerrno>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

using BatchClock = std::chrono::steady_clock;

/// Results are synced in groups, so that no job waits for the disk. A crash loses the group that was gathering.
constexpr int commitIntervalMs = 100;
constexpr std::uint64_t maxNoResultsTold = 20;

enum class JobState : std::uint8_t { Unchecked, WithOutput, WithoutOutput, Done };

/// Before any job is checked, since the daemon's refusal would be put down to the first of them.
void requireWritableOut(const HostPath& out) {
    HostPath nearest = absolute(out);
    while (::access(nearest.c_str(), F_OK) < 0 && errno == ENOENT && nearest.has_relative_path()) {
        nearest = nearest.parent_path();
    }
    if (::access((nearest / ".").c_str(), W_OK) < 0) {
        throw Error(SystemError(errno, "write to", out.native()).what(), "give --out a directory that you can write");
    }
}

class BatchRun {
public:
    explicit BatchRun(const BatchOptions& options)
        : options_(options),
          paths_(options.out),
          progress_(std::chrono::seconds(5), "interrupted; the same command runs the jobs that have no result"),
          jobs_(readJobs()),
          daemon_(options.socket),
          check_(daemon_, options.shared, options.out, [this](std::string_view notice) { notify(notice); }),
          summary_{.shard = options.shard.name(), .results = paths_.results} {}

    BatchSummary run() {
        // A job cannot be mended once the directory has it, so each shard checks all the new ones.
        for (std::uint64_t number = compareWithStored(paths_, jobs_).count + 1; number <= jobs_.count(); ++number) {
            check(number);
        }
        BatchDirectory directory(paths_, jobs_, options_.shard);
        directory.forEachResult([this](const JobResult& result) { noteEarlier(result); });
        for (std::uint64_t number = options_.shard.first; number <= jobs_.count(); number += options_.shard.count) {
            ++summary_.jobs;
            if (states_.get(number) == JobState::Unchecked) {
                check(number);
            }
        }
        if (summary_.skipped < summary_.jobs) {
            runPending(directory);
        }
        summary_.missing = summary_.jobs - summary_.skipped - summary_.ran;
        summary_.durationMs = millisecondsSince(began_);
        return summary_;
    }

private:
    static std::uint64_t millisecondsSince(BatchClock::time_point time) {
        return static_cast<std::uint64_t>(
            std::chrono::floor<std::chrono::milliseconds>(BatchClock::now() - time).count());
    }

    [[nodiscard]] bool showsProgress() { return !options_.quiet && progress_.isDue(); }

    void notify(std::string_view notice) {
        if (!options_.quiet) {
            progress_.erase();
            say(notice);
        }
    }

    JobList readJobs() {
        const bool isStdin = options_.file == "-";
        const Fd file = isStdin ? duplicate(STDIN_FILENO) : openFile(options_.file, O_RDONLY);
        evidence::EntryReader reader(file.get(), isStdin ? "stdin" : options_.file, maxJobBytes);
        JobList jobs(reader, options_.defaults, [this](std::uint64_t count) {
            if (showsProgress()) {
                progress_.show(fmt::format("read {} jobs", count));
            }
        });
        if (jobs.count() == 0) {
            say(reader.name() + " holds no jobs");
        }
        return jobs;
    }

    void check(std::uint64_t number) {
        try {
            const bool hasOutput = check_.check(parseJson(jobs_.line(number)));
            states_.set(number, hasOutput ? JobState::WithOutput : JobState::WithoutOutput);
        } catch (const CallFailed& refusal) {
            throw Error(fmt::format("{}: {}", jobs_.place(number), refusal.what()));
        }
        if (showsProgress()) {
            progress_.show(fmt::format("checked {} of {} jobs", number, jobs_.count()));
        }
    }

    void noteEarlier(const JobResult& result) {
        // One that is unknown may be of a job that another shard has added since.
        if (const auto number = jobs_.find(result.id); number && options_.shard.has(*number)) {
            if (states_.get(*number) == JobState::Done) {
                throw Error(jobInWords(result.id) + " has a second result");
            }
            states_.set(*number, JobState::Done);
            ++summary_.skipped;
            summary_.failed += result.exitCode == 0 ? 0 : 1;
        }
        if (showsProgress()) {
            progress_.show(fmt::format("found {} results of an earlier run", summary_.skipped));
        }
    }

    std::vector<JobSlot> connectSlots(const BatchDirectory& directory) {
        summary_.publicKey = daemon_.call(rpc::evidenceHead.name, Json::object()).at("publicKey").get<std::string>();
        std::vector<JobSlot> slots;
        while (slots.size() < std::min<std::uint64_t>(options_.parallel, summary_.jobs - summary_.skipped)) {
            Connection connection(options_.socket);
            connection.call(rpc::evidenceList.name, {{"limit", 1}}); // any call connects, and this one costs little
            slots.emplace_back(std::move(connection), std::to_string(slots.size()), options_.shared, jobs_, directory);
        }
        return slots;
    }

    std::optional<PendingJob> nextPending() {
        while (next_ <= jobs_.count()) {
            const std::uint64_t number = std::exchange(next_, next_ + options_.shard.count);
            if (const JobState state = states_.get(number); state != JobState::Done) {
                return PendingJob{number, state == JobState::WithOutput};
            }
        }
        return std::nullopt;
    }

    void runPending(BatchDirectory& directory) {
        std::vector<JobSlot> slots = connectSlots(directory);
        const SignalQueue signals;
        JobPool pool(std::move(slots), [this] { return nextPending(); });
        const auto since = BatchClock::now();
        try {
            for (bool over = false; !over;) {
                std::array<pollfd, 2> awaited{{{signals.fd(), POLLIN, 0}, {pool.fd(), POLLIN, 0}}};
                ::poll(awaited.data(), awaited.size(), commitIntervalMs);
                const JobPool::Ended ended = pool.take();
                directory.commit(ended.finished);
                count(ended, since);
                // Here nothing that has ended is unstored, and no lock is held that other shards wait for.
                if (awaited[0].revents != 0) {
                    takeDefaultAction(signals.take());
                }
                over = ended.isLast;
                if (over && ended.failure) {
                    std::rethrow_exception(ended.failure);
                }
            }
        } catch (const std::exception& failure) {
            progress_.erase();
            sayError(failure.what());
        }
    }

    void count(const JobPool::Ended& ended, BatchClock::time_point since) {
        for (const FinishedJob& job : ended.finished) {
            ++summary_.ran;
            summary_.failed += job.exitCode == 0 ? 0 : 1;
        }
        for (const NoResult& job : ended.withoutResult) {
            if (++withoutResult_ <= maxNoResultsTold) {
                progress_.erase();
                sayError(job.message);
            }
        }
        if (!ended.isLast && showsProgress()) {
            const std::uint64_t done = summary_.skipped + summary_.ran;
            std::string text = fmt::format("{} of {} jobs, {} failed", done, summary_.jobs, summary_.failed);
            if (summary_.ran > 0) {
                const std::uint64_t left = millisecondsSince(since) * (summary_.jobs - done) / summary_.ran;
                text += fmt::format(", about {} left", humanSeconds((left + 999) / 1000));
            }
            progress_.show(text);
        }
    }

    const BatchOptions& options_;
    BatchClock::time_point began_ = BatchClock::now();
    BatchPaths paths_;
    ProgressReport progress_;
    JobList jobs_;
    ScratchArray<JobState> states_;
    Connection daemon_;
    JobCheck check_;
    BatchSummary summary_;
    std::uint64_t next_ = options_.shard.first;
    std::uint64_t withoutResult_ = 0;
};

} // namespace

BatchSummary runBatch(const BatchOptions& options) {
    requireWritableOut(options.out);
    return BatchRun(options).run();
}

} // namespace sandboxd::client
