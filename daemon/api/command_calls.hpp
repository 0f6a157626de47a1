#pragma once

#include "common/rpc/run_messages.hpp"
#include "daemon/api/methods.hpp"
#include "daemon/egress/question_board.hpp"

// How a call follows a command: what its caller is sent, and what becomes of the command when the caller goes.
// A caller that is `attended` has a person at it, and is sent the questions of the command's sandbox.
namespace sandboxd {

class Caller;

/// Answers when the command has ended or, if it detaches, once it runs. Unless it does, it ends with its caller.
Task<rpc::RunResult> attend(const DaemonContext& context, std::shared_ptr<Command> command, bool attended,
                            Caller& caller);

/// Shows a detached command to the caller until it has ended, or the caller has gone.
Task<rpc::RunResult> attachTo(const DaemonContext& context, std::shared_ptr<Command> command, Io io, bool attended,
                              Caller& caller);

/// Sends each list that `watcher` gives, until it is cancelled.
Task<> notifyQuestions(net::QuestionBoard::Watcher& watcher, Caller& caller);

} // namespace sandboxd
