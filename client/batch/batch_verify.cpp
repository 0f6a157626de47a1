#include "client/batch/batch_verify.hpp"

#include "client/batch/record_check.hpp"
#include "client/output/wording.hpp"
#include "common/evidence/export_file.hpp"
#include "common/evidence/parallel_checks.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

namespace sandboxd::client {
namespace {

constexpr std::size_t maxReportedKeys = 10'000;

struct BatchLine {
    std::string text;
    std::uint64_t number = 0;
};

/// What results.jsonl says of a job.
struct ResultNote {
    std::uint64_t count = 0;
    Fingerprint runId{};
    Fingerprint answer{};
};

/// What records.jsonl says of it.
struct RecordNote {
    /// Of the run that its result names.
    std::uint32_t matching = 0;
    std::uint32_t others = 0;
    JobProblem problem = JobProblem::None;
};

struct LineFinding {
    /// The job's number, or else why the line is of no job.
    std::uint64_t job = 0;
    std::optional<BatchFault> fault;
};

struct ResultFinding : LineFinding {
    ResultNote note;
};

struct RecordFinding : LineFinding {
    bool matches = false;
    bool listDiffers = false;
    JobProblem problem = JobProblem::None;
    std::string publicKey;
    std::uint64_t artifactsOnlyCounted = 0;
};

std::string_view describeProblem(JobProblem problem) {
    switch (problem) {
    case JobProblem::ArtifactsDiffer:
        return "was altered: its artifacts are not those of its record";
    case JobProblem::ResultDiffers:
        return "was altered: its result is not the one that its record signs";
    case JobProblem::NeverEnded:
        return "was altered: its record is of a run that was refused, killed or interrupted";
    case JobProblem::JobDiffers:
        return "was altered: its line in batch.jsonl is not the job that ran";
    case JobProblem::OtherBatch:
        return "was altered: its record is of another batch";
    case JobProblem::UntrustedKey:
        return "is signed by a key that is not trusted";
    default:
        return "was altered: its record does not match its hash or signature";
    }
}

/// Gives each line of a file to `examine`, on every core, and then the findings to `take`, in order.
template <typename Finding>
void checkLines(const HostPath& path, std::function<Finding(BatchLine)> examine, std::function<void(Finding)> take) {
    if (!exists(path)) { // so all its lines are missing
        return;
    }
    const Fd file = openFile(path, O_RDONLY | O_NONBLOCK);
    evidence::EntryReader reader(file.get(), path, maxResultBytes);
    evidence::ParallelChecks<BatchLine, Finding> checks(std::move(examine), std::move(take));
    while (auto text = reader.next()) {
        const std::size_t bytes = text->size();
        checks.add({std::move(*text), reader.line()}, bytes);
    }
    checks.finish();
}

class BatchVerifier {
public:
    BatchVerifier(const BatchVerifyOptions& options, StoredJobs& stored)
        : options_(options),
          paths_(options.directory),
          batchId_(stored.batchId()),
          jobs_(stored.reader(), {}, [&](std::uint64_t count) { options.progress(0, count); }) {}

    BatchReport verify() {
        report_.jobs = jobs_.count();
        checkLines<ResultFinding>(
            paths_.results, [this](const BatchLine& line) { return examineResult(line); },
            [this](const ResultFinding& finding) { takeResult(finding); });
        checkLines<RecordFinding>(
            paths_.records, [this](BatchLine line) { return examineRecord(std::move(line)); },
            [this](const RecordFinding& finding) { takeRecord(finding); });
        for (std::uint64_t number = 1; number <= jobs_.count(); ++number) {
            judge(number);
        }
        if (listDiffers_) {
            fail({.message = paths_.jobs.native() + " was altered: it is not the list of jobs that the records sign"});
        }
        if (jobs_.count() == 0) {
            fail({.kind = BatchFaultKind::Missing,
                  .message = paths_.jobs.native() + " holds no jobs, so nothing is signed"});
        }
        report_.ok = report_.faultCount == 0;
        if (report_.ok) {
            addNotices();
        }
        return std::move(report_);
    }

private:
    void fail(const BatchFault& fault) {
        ++report_.faultCount;
        options_.onFault(fault);
    }

    void identify(LineFinding& finding, const std::string& id, const HostPath& file, std::uint64_t line) const {
        finding.job = jobs_.find(id).value_or(0);
        if (finding.job == 0) {
            finding.fault = {
                .id = id, .message = fmt::format("{}:{}: {} is not in the batch", file.native(), line, jobInWords(id))};
        }
    }

    [[nodiscard]] ResultFinding examineResult(const BatchLine& line) const {
        ResultFinding finding;
        JobResult result;
        try {
            result = readResult(line.text);
        } catch (const Error& failure) {
            finding.fault = {.message = fmt::format("{}:{}: {}", paths_.results.native(), line.number, failure.what())};
            return finding;
        }
        identify(finding, result.id, paths_.results, line.number);
        finding.note = {.runId = fingerprintOf(result.runId), .answer = answerOf(result)};
        return finding;
    }

    void takeResult(const ResultFinding& finding) {
        if (finding.fault) {
            fail(*finding.fault);
            return;
        }
        ResultNote note = finding.note;
        note.count = results_.get(finding.job).count + 1;
        results_.set(finding.job, note);
    }

    [[nodiscard]] bool signsOurList(evidence::CanonicalText::Value labels) const {
        const auto count = evidence::CanonicalText(labels[job_label::count].string().value_or("")).root().number();
        return count && *count <= jobs_.count() &&
               labels[job_label::listSha256].string() == jobs_.sha256Through(*count);
    }

    [[nodiscard]] RecordFinding examineRecord(BatchLine line) const {
        RecordFinding finding;
        const evidence::CanonicalText record(std::move(line.text));
        const evidence::CanonicalText::Value labels = record["receipt"]["labels"];
        const auto id = labels[job_label::id].string();
        if (!id) {
            finding.fault = {
                .message = fmt::format("{}:{}: the line is not a job's record", paths_.records.native(), line.number)};
            return finding;
        }
        identify(finding, *id, paths_.records, line.number);
        const ResultNote result = results_.get(finding.job);
        finding.matches = result.count > 0 && result.runId == fingerprintOf(record["runId"].string().value_or(""));
        const auto seal = evidence::intactSeal(record);
        if (!seal) {
            finding.problem = JobProblem::BrokenSeal;
            return finding;
        }
        finding.publicKey = seal->publicKey;
        if (!finding.matches) {
            return finding;
        }
        if (!options_.trustedKeys.empty() && !options_.trustedKeys.contains(seal->publicKey)) {
            finding.problem = JobProblem::UntrustedKey;
        } else if (labels[job_label::batch].string() != batchId_) {
            finding.problem = JobProblem::OtherBatch;
        } else {
            finding.listDiffers = !signsOurList(labels);
            finding.problem = compareWithRecord(record, jobs_.line(finding.job), result.answer);
        }
        if (finding.problem == JobProblem::None) {
            const ArtifactCheck artifacts = compareArtifacts(record, paths_.directory / artifactsPathOf(*id));
            finding.problem = artifacts.holds ? JobProblem::None : JobProblem::ArtifactsDiffer;
            finding.artifactsOnlyCounted = artifacts.onlyCounted;
        }
        return finding;
    }

    void takeRecord(const RecordFinding& finding) {
        options_.progress(++recordsChecked_, jobs_.count());
        if (finding.fault) {
            fail(*finding.fault);
            return;
        }
        RecordNote note = records_.get(finding.job);
        ++(finding.matches ? note.matching : note.others);
        note.problem = std::max(note.problem, finding.problem);
        records_.set(finding.job, note);
        listDiffers_ = listDiffers_ || finding.listDiffers;
        artifactsOnlyCounted_ += finding.artifactsOnlyCounted;
        if (finding.matches && !finding.publicKey.empty() &&
            (report_.publicKeys.size() < maxReportedKeys || report_.publicKeys.contains(finding.publicKey))) {
            ++report_.publicKeys[finding.publicKey];
        }
    }

    void judge(std::uint64_t number) {
        const std::uint64_t results = results_.get(number).count;
        const RecordNote records = records_.get(number);
        const auto failJob = [&](BatchFaultKind kind, std::string_view what) {
            const std::string id = readJob(jobs_.line(number)).id;
            fail({kind, id, fmt::format("{} {}", jobInWords(id), what)});
        };
        if (results == 0) {
            failJob(BatchFaultKind::Missing, "is missing: it has no result");
        } else if (results > 1) {
            failJob(BatchFaultKind::Doubled, fmt::format("is doubled: it has {} results", results));
        } else if (records.problem != JobProblem::None) {
            failJob(records.problem == JobProblem::UntrustedKey ? BatchFaultKind::OtherKey : BatchFaultKind::Altered,
                    describeProblem(records.problem));
        } else if (records.matching > 1) {
            failJob(BatchFaultKind::Doubled, fmt::format("is doubled: its record is there {} times", records.matching));
        } else if (records.matching == 0 && records.others > 0) {
            failJob(BatchFaultKind::Altered, "was altered: its result names another run than its record does");
        } else if (records.matching == 0) {
            failJob(BatchFaultKind::Missing, "is missing its record");
        } else {
            ++report_.verified;
            ranAgain_ += records.others > 0 ? 1 : 0;
        }
    }

    void addNotices() {
        if (options_.trustedKeys.empty()) {
            report_.notices.emplace_back("the keys were taken from the records, so anyone could have made them; "
                                         "give those that you trust with --keys FILE or --key");
        }
        if (ranAgain_ > 0) {
            report_.notices.push_back(
                fmt::format("for {} there is also the record of a run that has no result, as after a crash",
                            counted(ranAgain_, "job")));
        }
        if (artifactsOnlyCounted_ > 0) {
            report_.notices.push_back(fmt::format("{} could only be counted, since the records do not name them",
                                                  counted(artifactsOnlyCounted_, "artifact")));
        }
    }

    const BatchVerifyOptions& options_;
    BatchPaths paths_;
    std::string batchId_;
    JobList jobs_;
    ScratchArray<ResultNote> results_;
    ScratchArray<RecordNote> records_;
    BatchReport report_;
    bool listDiffers_ = false;
    std::uint64_t recordsChecked_ = 0;
    std::uint64_t ranAgain_ = 0;
    std::uint64_t artifactsOnlyCounted_ = 0;
};

} // namespace

BatchReport verifyBatch(const BatchVerifyOptions& options) {
    const BatchPaths paths(options.directory);
    if (!exists(paths.jobs)) {
        throw Error(fmt::format("{} holds no batch: {} is missing", options.directory.native(), paths.jobs.native()),
                    "give the --out directory of sandboxctl batch");
    }
    StoredJobs stored(paths.jobs);
    return BatchVerifier(options, stored).verify();
}

} // namespace sandboxd::client
