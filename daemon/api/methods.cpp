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
