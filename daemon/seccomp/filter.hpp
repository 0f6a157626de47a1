#pragma once

#include "common/policy/policy.hpp"
#include "daemon/seccomp/profiles.hpp"

#include <memory>
#include <string>

namespace sandboxd::seccomp {

/// A policy as classic BPF: arrays of `sock_filter`, for seccomp(2). Both are empty when there is nothing to load.
struct Filter {
    /// Denials go to a listener, for `serveDenials`. Those of execve, exit and exit_group are a plain EPERM even here:
    /// the process that loads the filter makes these calls before anybody listens.
    std::string observed;
    /// Denials are EPERM, and nobody learns of them. For when no listener can be had.
    std::string plain;
    /// Where these deny nothing, no listener is needed.
    Rules rules;
};

/// Calls that go to the listener even when they are allowed.
struct Heeded {
    bool renames = false;
    /// connect and bind
    bool socketCalls = false;
};

/// `hideGroups` makes getgroups report none, since an unprivileged user namespace cannot drop them. Under a policy that
/// filters nothing it is the only rule.
Filter compile(const SyscallPolicy& policy, bool hideGroups = false, Heeded heeded = {});

bool isRename(std::string_view name);
bool isSocketCall(std::string_view name);

/// The same, from a cache. Both are safe on any thread.
std::shared_ptr<const Filter> filterFor(const SyscallPolicy& policy, bool hideGroups = false, Heeded heeded = {});

} // namespace sandboxd::seccomp
