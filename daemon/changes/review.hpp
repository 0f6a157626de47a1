#pragma once

#include "daemon/changes/change_index.hpp"
#include "daemon/changes/host_tree.hpp"

#include <map>

namespace sandboxd::files {

/// One run's stored changes, held against the host as it is now.
class Review {
public:
    explicit Review(HostPath folder);

    rpc::ChangesDiff diff(const rpc::ChangesDiffRequest& request);
    /// What is not applied stays in the index. Repeating it after an interruption finishes the work.
    rpc::ChangesApplied apply(const rpc::ChangesApplyRequest& request);
    /// Removes from the host what an interrupted `apply` left.
    void sweep();

private:
    const HostTree& hostOf(const Change& change);
    [[nodiscard]] std::vector<const Change*> select(const std::vector<HostPath>& paths) const;
    [[nodiscard]] rpc::ChangedPath describe(const Change& change, std::optional<std::string> conflict) const;

    HostPath folder_;
    ChangeSet set_;
    Fd blobs_;
    std::map<std::size_t, HostTree> hosts_;
};

} // namespace sandboxd::files
