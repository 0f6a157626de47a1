#pragma once

#include "common/sys/path.hpp"
#include "common/text/enum_names.hpp"

#include <boost/describe/class.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <set>

// What `evidence verify DIR` finds. Member names are JSON keys, and a promise to users.
namespace sandboxd::client {

BOOST_DEFINE_ENUM_CLASS(BatchFaultKind, Missing, Doubled, Altered, OtherKey)

struct BatchFault {
    BatchFaultKind kind = BatchFaultKind::Altered;
    /// The job's. A line that cannot be read has none.
    std::optional<std::string> id;
    std::string message;
};
BOOST_DESCRIBE_STRUCT(BatchFault, (), (kind, id, message))

struct BatchReport {
    bool ok = false;
    std::uint64_t jobs = 0;
    /// The jobs in which nothing is wrong.
    std::uint64_t verified = 0;
    std::uint64_t faultCount = 0;
    /// For each key, how many results it signed.
    std::map<std::string, std::uint64_t> publicKeys;
    /// What this check could not show.
    std::vector<std::string> notices;
};
BOOST_DESCRIBE_STRUCT(BatchReport, (), (ok, jobs, verified, faultCount, publicKeys, notices))

struct BatchVerifyOptions {
    HostPath directory;
    /// Without any, every key is taken.
    std::set<std::string> trustedKeys;
    /// There may be one for each job, so they are not gathered.
    std::function<void(const BatchFault&)> onFault;
    /// Told how many records have been checked, and how many jobs there are.
    std::function<void(std::uint64_t, std::uint64_t)> progress;
};

/// Checks that each job has one result, which a trusted key has signed. Throws Error if there is no batch to check.
BatchReport verifyBatch(const BatchVerifyOptions& options);

} // namespace sandboxd::client
