#pragma once

#include "client/batch/stored_jobs.hpp"
#include "common/evidence/canonical_text.hpp"

// What one signed record says against a job, its result and its artifacts.
namespace sandboxd::client {

/// What is wrong with a job. A later one is the graver.
enum class JobProblem : std::uint8_t {
    None,
    ArtifactsDiffer,
    ResultDiffers,
    NeverEnded,
    JobDiffers,
    OtherBatch,
    UntrustedKey,
    BrokenSeal
};

/// Of all in a result that a record vouches for.
Fingerprint answerOf(const JobResult& result);

/// For a record whose seal holds. `jobLine` is from the batch's list, and `answer` from `answerOf`.
JobProblem compareWithRecord(const evidence::CanonicalText& record, const std::string& jobLine,
                             const Fingerprint& answer);

struct ArtifactCheck {
    bool holds = false;
    /// The files that the record counts but does not name.
    std::uint64_t onlyCounted = 0;
};

/// Whether `directory` holds the record's artifacts and nothing else. It may be missing if there are none.
ArtifactCheck compareArtifacts(const evidence::CanonicalText& record, const HostPath& directory);

} // namespace sandboxd::client
