#pragma once

#include "common/rpc/run_messages.hpp"
#include "daemon/api/methods.hpp"

// How a call follows a command: what its caller is sent, and what becomes of the command when the caller goes.
namespace sandboxd {

class Caller;

/// Answers when the command has ended or, if it detaches, once it runs. Unless it does, it ends with its caller.
Task<rpc::RunResult> attend(Loop& loop, std::shared_ptr<Command> command, Caller& caller);

/// Shows a detached command to the caller until it has ended, or the caller has gone.
Task<rpc::RunResult> attachTo(Loop& loop, std::shared_ptr<Command> command, Io io, Caller& caller);

} // namespace sandboxd
