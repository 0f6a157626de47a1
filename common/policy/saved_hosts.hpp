#pragma once

#include "common/policy/host_rule.hpp"
#include "common/sys/path.hpp"

#include <functional>
#include <vector>

// The hosts that `egress allow --save` remembers, in one file of the user's config. These calls block on the disk, and
// throw Error. A file that cannot be read is never written over.
namespace sandboxd {

struct SavedHost {
    /// A policy's id, or the absolute path of one that was named as a file.
    std::string policy;
    HostPath project;
    HostRule host;

    bool operator==(const SavedHost&) const = default;
};

HostPath savedHostsFile();

/// None if there is no file.
std::vector<SavedHost> readSavedHosts();
void saveHost(const SavedHost& entry);
/// Returns those that it removed.
std::vector<SavedHost> forgetSavedHosts(const std::function<bool(const SavedHost&)>& unwanted);

} // namespace sandboxd
