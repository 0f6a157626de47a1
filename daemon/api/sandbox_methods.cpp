#include "common/rpc/sandbox_methods.hpp"

#include "daemon/api/convert.hpp"
#include "daemon/api/methods.hpp"
#include "daemon/definitions/job_loader.hpp"
#include "daemon/rpc/dispatcher.hpp"
#include "daemon/transfer/copy.hpp"
#include "daemon/transfer/single_files.hpp"

namespace sandboxd {
namespace {

Task<> keepResult(SandboxResult& result, Task<SandboxResult> call) {
    result = co_await std::move(call);
}

/// For a call that leaves nothing behind when it is given up.
Task<rpc::SandboxResult> unlessGivenUp(Caller& caller, Task<SandboxResult> call) {
    SandboxResult result;
    co_await whileCallerWaits(caller, keepResult(result, std::move(call)));
    co_return convert<rpc::SandboxResult>(std::move(result));
}

FileAccess accessTo(Api& api, const rpc::FileRequest& request, Caller& caller) {
    return {.context = api.context,
            .begin =
                [&api, &request](CommandRequest command, std::vector<std::string> operation) {
                    command.callerEnvironment = request.callerEnvironment;
                    return beginIn(api, request.id, std::move(command), std::move(operation));
                },
            .abandoned = [&caller] { return caller.gone(); }};
}

void bindFileMethods(Dispatcher& dispatcher, Api& api) {
    dispatcher.bind(rpc::filesRead, [&api](rpc::FileReadRequest request, Caller& caller) -> Task<rpc::FileData> {
        const FileAccess access = accessTo(api, request, caller);
        FileData file =
            co_await readInside(access, request.path, request.offset, request.length.value_or(maxReadBytes));
        co_return convert<rpc::FileData>(std::move(file));
    });
    dispatcher.bind(rpc::filesWrite, [&api](rpc::FileWriteRequest request, Caller& caller) -> Task<rpc::FileWritten> {
        const FileAccess access = accessTo(api, request, caller);
        rpc::FileWritten written{.bytes = request.data.size()};
        written.runId =
            co_await writeInside(access, request.path, std::move(request.data), request.append, request.mode);
        co_return written;
    });
    dispatcher.bind(rpc::filesList, [&api](rpc::FileRequest request, Caller& caller) -> Task<rpc::FileList> {
        const FileAccess access = accessTo(api, request, caller);
        FileList list = co_await listInside(access, request.path);
        co_return convert<rpc::FileList>(std::move(list));
    });
    dispatcher.bind(rpc::filesCopy, [&api](rpc::CopyRequest request, Caller& caller) -> Task<rpc::CopyResult> {
        const FileAccess access = accessTo(api, request, caller);
        const HostPath host = absoluteFor(request.cwd, request.host);
        Task<CopyResult> copy = request.direction == rpc::CopyDirection::In
                                    ? copyIn(access, host, request.path)
                                    : copyOut(access, request.path, host, request.includeFlagged);
        CopyResult result = co_await std::move(copy);
        co_return convert<rpc::CopyResult>(std::move(result));
    });
}

} // namespace

void bindSandboxMethods(Dispatcher& dispatcher, Api& api) {
    SandboxRegistry& sandboxes = api.sandboxes;
    dispatcher.announce(rpc::sandboxLog);
    dispatcher.bind(rpc::sandboxDefine, [&sandboxes](rpc::RunRequest request, Caller& caller) {
        return unlessGivenUp(caller, sandboxes.define(convert<RunRequest>(std::move(request))));
    });
    dispatcher.bind(rpc::sandboxRelease, [&sandboxes](rpc::Id request, Caller&) -> Task<rpc::SandboxResult> {
        SandboxResult result = co_await sandboxes.stopIfIdle(request.id);
        co_return convert<rpc::SandboxResult>(std::move(result));
    });
    dispatcher.bind(rpc::sandboxCreate, [&sandboxes](rpc::RunRequest request, Caller& caller) {
        return unlessGivenUp(caller, sandboxes.create(convert<RunRequest>(std::move(request))));
    });
    dispatcher.bind(rpc::sandboxFork, [&sandboxes](rpc::SandboxForkRequest request, Caller& caller) {
        return unlessGivenUp(caller, sandboxes.fork(std::move(request.id), std::move(request.name)));
    });
    dispatcher.bind(rpc::sandboxStop, [&sandboxes](rpc::Id request, Caller&) {
        return converted<rpc::SandboxResult>(sandboxes.stop(std::move(request.id), true));
    });
    dispatcher.bind(rpc::sandboxRemove, [&sandboxes](rpc::SandboxRemoveRequest request, Caller&) {
        return converted<rpc::SandboxResult>(sandboxes.remove(std::move(request.id), request.force));
    });
    dispatcher.bind(rpc::sandboxList, [&sandboxes](rpc::Nothing, Caller&) -> Task<rpc::SandboxList> {
        co_return rpc::SandboxList{convert<std::vector<rpc::SandboxInfo>>(sandboxes.list())};
    });
    dispatcher.bind(rpc::sandboxLogs,
                    [&sandboxes](rpc::ServiceLogsRequest request, Caller& caller) -> Task<rpc::ServiceLog> {
                        const std::shared_ptr<NamedSandbox> named = sandboxes.find(request.id);
                        co_return co_await sendLog(named->log(), request, rpc::sandboxLog, caller);
                    });
    bindFileMethods(dispatcher, api);
}

} // namespace sandboxd
