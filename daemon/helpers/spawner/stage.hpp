#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <cstdint>
#include <map>
#include <string>
#include <sys/types.h>

namespace sandboxd::jail {

/// Where the root is put together, in the spawner's own mount namespace.
inline constexpr const char* stagedRoot = "/tmp/root";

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
    [[nodiscard]] Fd newScratch(mode_t mode);
    /// A detached mount of a file or directory that is empty and cannot be opened.
    [[nodiscard]] static Fd mask(bool directory);
    /// Makes the skeleton read-only.
    void seal() const;

private:
    [[nodiscard]] Fd step(int parent, const std::string& name, bool directory) const;

    Fd skeleton_;
    Fd scratch_;
    Fd root_;
    /// Whether each node that was drawn is a directory.
    std::map<std::string, bool, std::less<>> drawn_;
    unsigned scratchCount_ = 0;
};

} // namespace sandboxd::jail
