#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <string_view>

namespace sandboxd::client {

/// Where --evidence goes. It is opened before the run, since the workload may be able to write in its folder.
/// Without a record to write, an older file stays as it was, and no empty one is left.
class EvidenceFile {
public:
    explicit EvidenceFile(HostPath path);
    EvidenceFile(const EvidenceFile&) = delete;
    EvidenceFile& operator=(const EvidenceFile&) = delete;
    ~EvidenceFile();

    /// Replaces whatever the workload wrote to the file. Throws if the path no longer leads to it.
    void write(std::string_view record) const;

private:
    HostPath path_;
    Fd file_;
    /// It is stdout or stderr, so what it holds is not ours to replace.
    bool shared_ = false;
    bool created_ = false;
};

} // namespace sandboxd::client
