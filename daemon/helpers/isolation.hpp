#pragma once

#include <cstdint>

// The steps by which a process shuts itself in.
namespace sandboxd::jail {

/// Enters a new user namespace, and the further ones in `flags`. The caller's own ids are `user` and `group` there.
void enterUserNamespace(int flags, std::uint32_t user, std::uint32_t group);

/// No mount or unmount passes between this namespace and the host any more.
void makeMountsPrivate();

/// Makes that mount the root, and lets go of every mount outside it.
void enterRoot(int mount);

/// Leaves this process, and whatever it executes, exactly the capabilities in `mask`, and no way to gain more.
void keepOnlyCapabilities(std::uint64_t mask);

} // namespace sandboxd::jail
