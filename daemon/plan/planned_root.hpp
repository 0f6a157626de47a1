#pragma once

#include "daemon/plan/layout.hpp"

namespace sandboxd {

/// What a workload would find at a path.
struct PlannedFile {
    FileKind kind = FileKind::Missing;
    /// Where the path leads. If it is missing: as far as it could be followed, and then the rest of it.
    SandboxPath path;
    /// The host's own file, if it is one.
    std::optional<HostPath> host;
    /// It lies where an earlier command may have written, or in /proc, so `kind` may be wrong.
    bool uncertain = false;
};

/// Looks paths up in a root that is only planned.
class PlannedRoot {
public:
    /// With `usedBefore`, scratch and overlays may hold what earlier commands wrote.
    PlannedRoot(const Layout& layout, HostFiles& files, bool usedBefore)
        : layout_(layout), files_(files), usedBefore_(usedBefore) {}

    /// Follows links, as the kernel would inside.
    [[nodiscard]] PlannedFile follow(const HostPath& absolute) const;

    /// Throws Error for an entry that the spawner could not make.
    void checkMountPoints() const;

private:
    [[nodiscard]] PlannedFile look(const SandboxPath& path) const;
    [[nodiscard]] FileKind kindOnHost(const HostPath& path) const;
    [[nodiscard]] FileKind kindOf(const RootEntry& entry) const;
    void checkMountPoint(const RootEntry& entry) const;

    const Layout& layout_;
    HostFiles& files_;
    bool usedBefore_;
};

} // namespace sandboxd
