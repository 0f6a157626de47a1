#pragma once

#include "daemon/transfer/file_command.hpp"

// `cp`: a file or a tree between the host and a sandbox. If the destination is a directory, the copy goes into it under
// the source's name; a source that ends in "/." stands for what it holds.
namespace sandboxd {

struct CopyResult {
    std::string runId;
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;
    /// What was not copied, a line each.
    std::vector<std::string> errors;
    std::vector<std::string> notices;
};
BOOST_DESCRIBE_STRUCT(CopyResult, (), (runId, files, bytes, errors, notices))

/// `host` is absolute.
Task<CopyResult> copyIn(const FileAccess& access, HostPath host, std::string inside);

/// The destination is held to the rules of --out. Links and special files are left out, and so are setuid bits.
Task<CopyResult> copyOut(const FileAccess& access, std::string inside, HostPath host, bool includeFlagged);

} // namespace sandboxd
