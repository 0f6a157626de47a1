#include "daemon/api/changes_methods.hpp"

#include "common/rpc/changes_methods.hpp"
#include "daemon/changes/change_store.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/rpc/dispatcher.hpp"

namespace sandboxd {

void bindChangesMethods(Dispatcher& dispatcher, files::ChangeStore& store, Workers& workers, NewestRunId newestRunId,
                        BringToRest, RecordedDigest) {
    dispatcher.bind(rpc::changesList, [&store](rpc::Nothing, Caller&) -> Task<rpc::ChangesList> {
        rpc::ChangesList list{store.pending()};
        co_return list;
    });

    const auto bindReview = [&, newest = std::move(newestRunId)]<typename Params, typename Result>(
                                const rpc::Method<Params, Result>& method, auto review) {
        dispatcher.bind(method, [&store, &workers, newest, review](Params request, Caller&) -> Task<Result> {
            if (request.id == "last") {
                request.id = co_await newest();
                store.requireNewest(request.id);
            }
            const auto job = [&] { return review(request); };
            co_return co_await workers.run(job);
        });
    };
    bindReview(rpc::changesDiff, [&store](const rpc::ChangesDiffRequest& request) { return store.diff(request); });
    bindReview(rpc::changesApply, [&store](const rpc::ChangesApplyRequest& request) { return store.apply(request); });
    bindReview(rpc::changesDiscard, [&store](const rpc::ChangesDiscardRequest& request) {
        const auto gone = store.discard(request.id);
        return rpc::ChangesDiscarded{gone.runId, gone.timestamp, gone.directories, gone.files, 1};
    });
}

} // namespace sandboxd
