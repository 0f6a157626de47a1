#pragma once

#include <cstdint>

namespace sandboxd::jail {

/// Enters a new user namespace, and the further ones in `flags`. The caller's own ids are `id` there.
void enterUserNamespace(int flags, std::uint32_t id);

} // namespace sandboxd::jail
