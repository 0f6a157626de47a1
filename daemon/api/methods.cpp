#include "daemon/api/methods.hpp"

#include "common/sys/error.hpp"
#include "daemon/evidence/ledger.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/rpc/caller.hpp"

namespace sandboxd {
namespace {

Task<> followLog(OutputLog::Reader& reader, rpc::ServiceLog piece, rpc::Notification<rpc::ServiceLog> notification,
                 Caller& caller) {
    do {
        if (!piece.text.empty()) {
            co_await caller.notify(notification, piece);
        }
        piece.text = co_await reader.next();
    } while (!piece.text.empty());
}

} // namespace

std::shared_ptr<Command> findCommand(Api& api, const std::string& id) {
    if (api.sandboxes.knows(id)) {
        const auto commands = api.sandboxes.find(id)->commands();
        if (commands.size() != 1) {
            throw Error("sandbox \"" + id + "\" runs " + std::to_string(commands.size()) + " commands",
                        "name one by its id; see: sandboxctl status");
        }
        return commands.front();
    }
    return api.services.knows(id) ? api.services.find(id).running() : api.commands.find(id);
}

std::shared_ptr<Command> beginIn(Api& api, const std::string& id, CommandRequest request,
                                 std::vector<std::string> fileOperation) {
    if (api.sandboxes.knows(id)) {
        return api.sandboxes.beginIn(id, std::move(request), std::move(fileOperation));
    }
    const std::shared_ptr<Command> owner = findCommand(api, id);
    if (const auto& name = owner->record().sandbox) {
        return api.sandboxes.beginIn(*name, std::move(request), std::move(fileOperation));
    }
    if (!owner->isRunning() || owner->record().parentRunId) {
        throw Error(id + " is not a running sandbox", "see: sandboxctl status");
    }
    ExecOptions options = execInto(owner->sandbox());
    options.fileOperation = std::move(fileOperation);
    return beginExec(api.context, api.commands, std::move(request), std::move(options));
}

std::shared_ptr<Sandbox> findSandbox(Api& api, const std::string& id) {
    std::string name = id;
    for (const SandboxInfo& info : api.sandboxes.list()) {
        name = info.runId == id ? info.name : name;
    }
    std::shared_ptr<Sandbox> sandbox =
        api.sandboxes.knows(name) ? api.sandboxes.find(name)->sandbox() : findCommand(api, id)->sandbox();
    if (!sandbox || !sandbox->isRunning()) {
        throw Error(id + " is not a running sandbox", "see: sandboxctl status");
    }
    return sandbox;
}

Task<std::string> resolveLast(Api& api, std::string id) {
    if (id != "last") {
        co_return id;
    }
    if (const std::shared_ptr<Command> newest = api.commands.newest()) {
        if (newest->isEnding()) {
            co_await newest->ended();
        }
        co_return newest->record().sandbox.value_or(newest->id());
    }
    auto find = [&ledger = api.context.ledger] {
        const std::optional<std::string> runId = ledger.newestRunId();
        if (!runId) {
            throw Error("no run has ended yet", "see: sandboxctl changes list");
        }
        return ledger.find(*runId).sandbox.value_or(*runId);
    };
    co_return co_await api.context.ledgerThread.run(find);
}

Task<> whileCallerWaits(Caller& caller, Task<> work) {
    const bool finished = co_await finishesBefore(caller.gone(), std::move(work));
    if (!finished) {
        throw Error("the call was cancelled before it finished");
    }
}

Task<rpc::ServiceLog> sendLog(OutputLog& log, rpc::ServiceLogsRequest request,
                              rpc::Notification<rpc::ServiceLog> notification, Caller& caller) {
    OutputLog::Reader reader(log);
    rpc::ServiceLog piece{.id = request.id};
    piece.text = co_await reader.start();
    if (request.follow) {
        co_await finishesBefore(caller.gone(), followLog(reader, piece, notification, caller));
        piece.text.clear();
    }
    co_return piece;
}

} // namespace sandboxd
