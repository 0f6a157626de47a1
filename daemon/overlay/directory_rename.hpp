#pragma once

#include "daemon/launch/jail.hpp"
#include "daemon/seccomp/denials.hpp"

namespace sandboxd {

/// A rootless overlay cannot rename a directory that the host has, and answers EXDEV. This is awaited before each
/// rename of the workload's goes on. If it names such a directory, the init builds that anew in the overlay's upper
/// layer.
///
/// The paths that are read from the workload are only a hint: the init acts with the workload's own rights. Returns
/// what to tell the user, if the rename is going to fail all the same.
Task<std::optional<std::string>> prepareRename(Workers& workers, Jail& jail, seccomp::RenameCall call);

} // namespace sandboxd
