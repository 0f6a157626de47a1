#pragma once

#include "common/sys/path.hpp"

#include <string_view>

// Where our own files are. All is found from the running program, so any prefix works, and so does a build tree.
namespace sandboxd::installation {

std::string_view version();

const HostPath& prefix();
HostPath program(std::string_view name);
HostPath helper(std::string_view name);
HostPath policyCatalog();
HostPath toolchainCatalog();
HostPath agentCatalog();

} // namespace sandboxd::installation
