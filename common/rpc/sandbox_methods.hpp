#pragma once

#include "common/rpc/daemon_messages.hpp"
#include "common/rpc/method.hpp"
#include "common/rpc/run_messages.hpp"
#include "common/rpc/sandbox_messages.hpp"

namespace sandboxd::rpc {

inline constexpr Method<RunRequest, SandboxResult> sandboxCreate{"sandbox.create",
                                                                 "Creates and starts a named sandbox"};
inline constexpr Method<RunRequest, SandboxResult> sandboxDefine{
    "sandbox.define", "Creates a named sandbox, or starts it anew under this request with the files that it has"};
inline constexpr Method<Id, SandboxResult> sandboxRelease{"sandbox.release",
                                                          "Stops a sandbox, unless a command runs in it"};
inline constexpr Method<Nothing, SandboxList> sandboxList{"sandbox.list", "Every named sandbox"};
inline constexpr Method<Id, SandboxResult> sandboxStop{"sandbox.stop",
                                                       "Ends a sandbox's processes, and keeps its files"};
inline constexpr Method<SandboxRemoveRequest, SandboxResult> sandboxRemove{"sandbox.remove",
                                                                           "Removes a sandbox and its files"};
inline constexpr Method<SandboxForkRequest, SandboxResult> sandboxFork{"sandbox.fork",
                                                                       "Makes an independent copy of a sandbox"};
inline constexpr Method<ServiceLogsRequest, ServiceLog> sandboxLogs{
    "sandbox.logs", "The newest output of a sandbox's background processes"};
inline constexpr Notification<ServiceLog> sandboxLog{"sandbox.log"};

inline constexpr Method<FileReadRequest, FileData> filesRead{"files.read", "Reads a file of a sandbox"};
inline constexpr Method<FileWriteRequest, FileWritten> filesWrite{"files.write", "Writes a file of a sandbox"};
inline constexpr Method<FileRequest, FileList> filesList{"files.list", "Lists a directory of a sandbox"};
inline constexpr Method<CopyRequest, CopyResult> filesCopy{"files.copy",
                                                           "Copies a file or a tree between the host and a sandbox"};

} // namespace sandboxd::rpc
