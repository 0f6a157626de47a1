#pragma once

#include <string>

namespace sandboxd::jail {

/// Makes an overlay forget what it has looked up of the host, but for files that are open. Then it wakes whoever in the
/// sandbox watches one of `directories`, which are relative and each end with NUL. It changes the working directory.
/// `processes` is the sandbox's /proc.
void refreshOverlay(int mount, const std::string& directories, int processes);

} // namespace sandboxd::jail
