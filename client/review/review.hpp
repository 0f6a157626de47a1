#pragma once

#include "client/connection/connection.hpp"
#include "common/rpc/changes_messages.hpp"

#include <string>
#include <vector>

namespace sandboxd::client {

/// Asks about each of the changes of a run or a named sandbox, and then carries the answers out. Throws without a
/// terminal. Returns the exit code: 1 if a change was refused.
int reviewChanges(Connection& daemon, const std::string& id);

/// For the end of a command that had the terminal: lists its changes, and asks whether to review, apply, keep or
/// discard them. Without a terminal they are kept. `id` is a whole id or name. Returns the exit code, as above.
int offerReview(Connection& daemon, const std::string& id);

/// The ids of the pending changes of the project that holds the current directory, the newest first.
std::vector<std::string> pendingHere(Connection& daemon);

} // namespace sandboxd::client
