#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"
#include "daemon/plan/jail_spec.hpp"

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <sys/types.h>

namespace sandboxd::jail {

/// Where the root is put together, in the spawner's own mount namespace.
inline constexpr const char* stagedRoot = "/tmp/root";

/// Enters a new user namespace, and a private copy of the host's mounts.
void enterStagingNamespaces();

/// The two file systems that are ours: the skeleton of the root, and the one tmpfs behind all scratch.
/// They cover /tmp, so every source is opened first.
class Stage {
public:
    explicit Stage(std::uint64_t scratchBytes);

    /// Makes a node of the skeleton, and the directories above it. For before anything is mounted there.
    /// Returns the path by which to reach it; with `type` 0 the caller makes it.
    std::string draw(const SandboxPath& path, mode_t type);
    /// Opens `path` below the root, through no link. What is missing is made, but never in a host directory.
    [[nodiscard]] Fd reach(const SandboxPath& path, bool directory) const;
    /// Whether something other than a link is at `path`, and no link is on the way.
    [[nodiscard]] bool has(const SandboxPath& path) const;
    [[nodiscard]] Fd newScratch(mode_t mode);
    /// Lets `reach` make what is missing in this mount too.
    void own(int mount);
    /// Makes what the Mask at `index` of the root shows.
    void drawStandIn(std::size_t index, const StandIn& standIn);
    /// A detached mount of what the Mask at `index` shows: its stand-in, or something empty that cannot be opened.
    [[nodiscard]] static Fd mask(const RootEntry& entry, std::size_t index, bool directory);
    /// Makes the skeleton read-only.
    void seal() const;

private:
    [[nodiscard]] Fd find(const SandboxPath& path) const;
    [[nodiscard]] Fd step(int parent, const std::string& name, bool directory) const;

    Fd skeleton_;
    Fd scratch_;
    Fd root_;
    /// Whether each node that was drawn is a directory.
    std::map<std::string, bool, std::less<>> drawn_;
    std::set<std::uint64_t> ownMounts_;
    unsigned scratchCount_ = 0;
};

} // namespace sandboxd::jail
