#pragma once

#include "common/rpc/service_messages.hpp"

// Parameters and results of `sandbox.*` and `files.*`. Member names are JSON keys, and a promise to users.
namespace sandboxd::rpc {

BOOST_DEFINE_ENUM_CLASS(SandboxState, Starting, Running, Stopping, Stopped)

struct SandboxInfo : Usage {
    std::string name;
    SandboxState state = SandboxState::Stopped;
    std::string policy;
    /// Its project, or else where it was created.
    std::optional<HostPath> directory;
    std::string created;
    /// The record of its time from start to stop.
    std::optional<std::string> runId;
    std::optional<std::uint64_t> uptimeSeconds;
    /// How many run in it now.
    std::uint64_t commands = 0;
    std::vector<std::uint16_t> ports;
};
BOOST_DESCRIBE_STRUCT(SandboxInfo, (Usage),
                      (name, state, policy, directory, created, runId, uptimeSeconds, commands, ports))

struct SandboxResult {
    SandboxInfo sandbox;
    std::vector<std::string> notices;
};
BOOST_DESCRIBE_STRUCT(SandboxResult, (), (sandbox, notices))

struct SandboxList {
    std::vector<SandboxInfo> sandboxes;
};
BOOST_DESCRIBE_STRUCT(SandboxList, (), (sandboxes))

struct SandboxRemoveRequest {
    std::string id;
    /// Also with pending changes, which are lost, and while a command runs.
    bool force = false;
};
BOOST_DESCRIBE_STRUCT(SandboxRemoveRequest, (), (id, force))

struct SandboxForkRequest {
    std::string id;
    /// The copy's.
    std::string name;
};
BOOST_DESCRIBE_STRUCT(SandboxForkRequest, (), (id, name))

struct FileRequest {
    /// A named sandbox, a live run or a service.
    std::string id;
    /// Inside. A relative one is below the directory where commands start.
    std::string path;
    /// For the secrets of a named sandbox that has to be started.
    std::map<std::string, std::string> callerEnvironment;
};
BOOST_DESCRIBE_STRUCT(FileRequest, (), (id, path, callerEnvironment))

struct FileReadRequest : FileRequest {
    std::uint64_t offset = 0;
    std::optional<std::uint64_t> length;
};
BOOST_DESCRIBE_STRUCT(FileReadRequest, (FileRequest), (offset, length))

struct FileData {
    std::string runId;
    std::string data;
    /// There is more after `data`.
    bool more = false;
};
BOOST_DESCRIBE_STRUCT(FileData, (), (runId, data, more))

struct FileWriteRequest : FileRequest {
    std::string data;
    bool append = false;
    std::optional<std::uint32_t> mode;
};
BOOST_DESCRIBE_STRUCT(FileWriteRequest, (FileRequest), (data, append, mode))

struct FileWritten {
    std::string runId;
    std::uint64_t bytes = 0;
};
BOOST_DESCRIBE_STRUCT(FileWritten, (), (runId, bytes))

BOOST_DEFINE_ENUM_CLASS(ListedKind, File, Directory, Link, Other)

struct ListedFile {
    std::string name;
    ListedKind kind = ListedKind::File;
    std::uint64_t bytes = 0;
    std::uint32_t mode = 0;
    std::optional<std::string> target;
};
BOOST_DESCRIBE_STRUCT(ListedFile, (), (name, kind, bytes, mode, target))

struct FileList {
    std::string runId;
    std::vector<ListedFile> entries;
    /// How many entries past the limit were left out.
    std::uint64_t omitted = 0;
};
BOOST_DESCRIBE_STRUCT(FileList, (), (runId, entries, omitted))

BOOST_DEFINE_ENUM_CLASS(CopyDirection, In, Out)

struct CopyRequest : FileRequest {
    CopyDirection direction = CopyDirection::In;
    HostPath host;
    /// The base of a relative `host`.
    std::optional<HostPath> cwd;
    bool includeFlagged = false;
};
BOOST_DESCRIBE_STRUCT(CopyRequest, (FileRequest), (direction, host, cwd, includeFlagged))

struct CopyResult {
    std::string runId;
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;
    /// What was not copied, a line each.
    std::vector<std::string> errors;
    std::vector<std::string> notices;
};
BOOST_DESCRIBE_STRUCT(CopyResult, (), (runId, files, bytes, errors, notices))

} // namespace sandboxd::rpc
