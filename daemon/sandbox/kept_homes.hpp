#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <cstdint>
#include <optional>
#include <vector>

// The homes that `filesystem.home` keeps. Each is a folder that a sandbox locks, shared, while it has it mounted.
// These calls block.
namespace sandboxd {

struct KeptHome {
    std::string name;
    HostPath path;
    /// Of its files. Of a huge or closed tree, only what could be listed.
    std::uint64_t bytes = 0;
    bool inUse = false;
};

/// Makes a kept home if need be. It cannot be removed while the descriptor is open.
Fd holdKeptHome(const HostPath& home);

std::vector<KeptHome> listKeptHomes(const HostPath& stateDirectory, const std::optional<std::string>& only);

/// Throws if there is none of that name, or a sandbox uses it.
void removeKeptHome(const HostPath& stateDirectory, const std::string& name);

} // namespace sandboxd
