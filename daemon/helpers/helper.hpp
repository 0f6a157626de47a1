#pragma once

#include "daemon/helpers/channel.hpp"

// The spawner's and the init's side of the channel. Both end when the daemon closes it.
namespace sandboxd::jail {

/// Runs a helper's work. A failure goes to stderr, where the daemon reads it.
int runHelper(void (*work)());

/// Waits for the daemon's next message.
Message nextMessage();
Message expect(MessageType type);

void report(MessageType type, std::uint32_t subject = 0, int value = 0, const std::vector<int>& descriptors = {});

} // namespace sandboxd::jail
