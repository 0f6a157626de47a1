#pragma once

namespace sandboxd::client {

/// Loads this installation's AppArmor profile through sudo, and stores it for later boots. Throws Error.
void loadAppArmorProfile();

} // namespace sandboxd::client
