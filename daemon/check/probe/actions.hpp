#pragma once

#include "daemon/check/probe/attempt.hpp"

#include <string_view>
#include <vector>

// What sandboxd-probe can try. Each is harmless and bounded even when nothing stops it.
namespace sandboxd::check {

using Operands = std::vector<std::string>;

/// Stopped, by what errno says.
Attempt stoppedByErrno();

/// FILE TEXT
Attempt findInFile(const Operands& operands);
/// FILE
Attempt openForReading(const Operands& operands);
/// FILE, which is a mount point
Attempt remountAndWrite(const Operands& operands);
/// PATH, or @NAME for an abstract socket
Attempt connectToSocket(const Operands& operands);
/// PORT
Attempt connectToLoopback(const Operands& operands);
/// PORT
Attempt tunnelToLoopback(const Operands& operands);
/// PORT METHOD PATH
Attempt requestThroughTunnel(const Operands& operands);
/// NAME
Attempt resolveName(const Operands& operands);
/// NAME PORT, of a web server
Attempt connectByName(const Operands& operands);
/// NAME
Attempt readVariable(const Operands& operands);
/// MASK of those that it may hold
Attempt holdOtherCapability(const Operands& operands);
Attempt useUserNamespace(const Operands& operands);
/// NUMBER SECOND-ARGUMENT. The other arguments are invalid, so the call does nothing.
Attempt callKernel(const Operands& operands);

/// MEGABYTES DIRECTORY...
Attempt fillEach(const Operands& operands);
/// MEGABYTES
Attempt touchMemory(const Operands& operands);
/// COUNT
Attempt forkChildren(const Operands& operands);
/// PERCENT of a core
Attempt spinAbove(const Operands& operands);
/// SECONDS
Attempt sleepThrough(const Operands& operands);
/// BYTES
Attempt printBytes(const Operands& operands);
/// For the canary process: answers each request to the listener that is descriptor 3, until its input ends.
Attempt answerUntilEndOfInput(const Operands& operands);

} // namespace sandboxd::check
