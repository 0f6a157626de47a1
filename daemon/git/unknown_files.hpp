#pragma once

#include "daemon/tree/node.hpp"

#include <functional>

namespace sandboxd::files {

/// Gets a path in the git directory. For a directory, it returns whether to look inside.
using VisitUnknown = std::function<bool(const std::string& path, const Node& node)>;

/// Visits all in a git directory that is not known to be harmless: links of both kinds, special files, and files and
/// directories of other names than git's own. Submodules are left out. With `Owner::Workload` it unlocks directories.
void visitUnknownGitFiles(int directory, Owner owner, const VisitUnknown& visit);

} // namespace sandboxd::files
