#pragma once

#include "common/sys/path.hpp"

#include <string>
#include <string_view>

// Where AppArmor restricts user namespaces, as on Ubuntu 24.04, only a program whose profile says so may use them.
namespace sandboxd::apparmor {

/// How a finding's reason begins when loading the profile would fix it.
inline constexpr std::string_view profileMissing = "AppArmor restricts user namespaces, and this copy of sandboxd has "
                                                   "no profile that allows them";

/// Each prefix has its own, so that one installation does not replace another's profile.
std::string profileName(const HostPath& prefix);

std::string profileText(const HostPath& prefix);

} // namespace sandboxd::apparmor
