#pragma once

namespace sandboxd::jail {

/// Whether this kernel's Landlock can fence abstract sockets, as from Linux 6.12.
bool canCloseAbstractSockets();

/// From here on, this process and its descendants reach only the abstract sockets that they make themselves.
void closeAbstractSockets();

} // namespace sandboxd::jail
