#include "daemon/api/changes_methods.hpp"

#include "common/rpc/changes_methods.hpp"
#include "common/sys/error.hpp"
#include "daemon/api/changes_messages.hpp"
#include "daemon/api/long_call.hpp"
#include "daemon/changes/change_store.hpp"
#include "daemon/rpc/dispatcher.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

/// Collects a diff for its result, and sends it ahead in parts if the caller wants that.
class DiffParts {
public:
    DiffParts(LongCall& call, bool stream) : call_(call), stream_(stream) {}

    void add(const files::ReviewedChange& change) {
        constexpr std::size_t changesPerPart = 100;
        part.changes.push_back(messageOf(change));
        if (part.changes.size() >= changesPerPart) {
            flush();
        }
    }

    void add(const std::string& patch) {
        constexpr std::size_t patchBytesPerPart = 64 << 10;
        constexpr std::size_t maxWholePatchBytes = 32 << 20;
        part.patch = std::move(part.patch).value_or("") + patch;
        if (!stream_ && part.patch->size() > maxWholePatchBytes) {
            throw Error("the patch is larger than the limit of 32 MiB", "name fewer paths, or ask for \"stream\"");
        }
        if (part.patch->size() >= patchBytesPerPart) {
            flush();
        }
    }

    rpc::ChangesPart part;

private:
    void flush() {
        if (stream_) {
            call_.send(notificationText(rpc::changesPart.name, std::exchange(part, {})));
        }
    }

    LongCall& call_;
    bool stream_;
};

class ChangesApi {
public:
    ChangesApi(files::ChangeStore& store, Workers& workers, NewestRunId newest, BringToRest rest, RecordedDigest digest)
        : store_(store),
          workers_(workers),
          newestRunId_(std::move(newest)),
          bringToRest_(std::move(rest)),
          recordedDigest_(std::move(digest)) {}

    Task<rpc::ChangesList> list(rpc::Nothing, Caller& caller) {
        rpc::ChangesList result;
        LongCall call(workers_, caller, false);
        const LongCall::Job job = [&](files::Progress& progress) { result.pending = messageOf(store_.list(progress)); };
        co_await call.run(job);
        co_return result;
    }

    Task<rpc::ChangesDiff> diff(rpc::ChangesDiffRequest request, Caller& caller) {
        const files::PendingSummary found = co_await resolve(request.id);
        LongCall call(workers_, caller, request.progress);
        DiffParts parts(call, request.stream);
        files::DiffRequest wanted{.id = found.id, .paths = request.paths, .details = request.details};
        if (request.listing) {
            wanted.onChange = [&](const files::ReviewedChange& change) { parts.add(change); };
        }
        if (request.patch != rpc::PatchForm::None) {
            wanted.patch =
                request.patch == rpc::PatchForm::Exact ? files::PatchStyle::Exact : files::PatchStyle::Readable;
            wanted.onPatch = [&](const std::string& piece) { parts.add(piece); };
        }
        rpc::ChangesDiff result;
        const LongCall::Job job = [&](files::Progress& progress) { result = messageOf(store_.diff(wanted, progress)); };
        co_await call.run(job);
        result.changes = std::move(parts.part.changes);
        if (wanted.patch) {
            result.patch = std::move(parts.part.patch).value_or("");
        }
        co_return result;
    }

    Task<rpc::ChangesApplied> apply(rpc::ChangesApplyRequest request, Caller& caller) {
        const files::PendingSummary found = co_await resolve(request.id);
        files::ApplyRequest wanted{found.id, request.paths, request.includeFlagged, request.overwrite, {}};
        if (!found.named) {
            wanted.recordedDigest = co_await recordedDigest_(found.id);
        }
        const Edit job = [&](files::Progress& progress) { return store_.apply(wanted, progress); };
        const files::EditResult done = co_await edit(sandboxOf(found), job, caller, request.progress);
        rpc::ChangesApplied result{done.id,        done.done,   messageOf(done.held), messageOf(done.refused),
                                   done.remaining, done.notices};
        co_return result;
    }

    Task<rpc::ChangesDiscarded> discard(rpc::ChangesDiscardRequest request, Caller& caller) {
        if (request.all) {
            co_return co_await discardAll(std::move(request), caller);
        }
        const files::PendingSummary found = co_await resolve(request.id);
        const Edit job = [&](files::Progress& progress) { return store_.discard(found.id, request.paths, progress); };
        const files::EditResult done = co_await edit(sandboxOf(found), job, caller, request.progress);
        rpc::ChangesDiscarded result{found.id, found.timestamp, found.directories, done.done,
                                     1,        done.remaining,  done.notices};
        co_return result;
    }

    Task<rpc::ChangesUndone> undo(rpc::ChangesUndoRequest request, Caller& caller) {
        const Edit job = [&](files::Progress& progress) { return store_.undo(request.id, progress); };
        const files::EditResult done = co_await edit(store_.sandboxToUndo(request.id), job, caller, request.progress);
        rpc::ChangesUndone result{done.id, done.done, messageOf(done.refused), done.remaining, done.notices};
        co_return result;
    }

private:
    using Edit = std::function<files::EditResult(files::Progress&)>;

    static std::optional<std::string> sandboxOf(const files::PendingSummary& found) {
        return found.named ? std::optional(found.id) : std::nullopt;
    }

    Task<files::PendingSummary> resolve(std::string id) {
        if (id == "last") {
            id = co_await newestRunId_();
            store_.requireNewest(id);
        }
        co_return store_.resolve(id);
    }

    Task<files::EditResult> edit(std::optional<std::string> sandbox, const Edit& job, Caller& caller, bool report) {
        std::vector<std::string> notices;
        if (sandbox) {
            notices = co_await bringToRest_(*sandbox);
        }
        files::EditResult result;
        LongCall call(workers_, caller, report);
        const LongCall::Job whole = [&](files::Progress& progress) { result = job(progress); };
        co_await call.run(whole);
        result.notices.insert(result.notices.begin(), notices.begin(), notices.end());
        co_return result;
    }

    Task<rpc::ChangesDiscarded> discardAll(rpc::ChangesDiscardRequest request, Caller& caller) {
        if (!request.id.empty() || !request.paths.empty()) {
            throw Error("\"all\" cannot be combined with an id or paths");
        }
        rpc::ChangesDiscarded result;
        const LongCall::Job job = [&](files::Progress& progress) {
            for (const files::PendingSummary& one : store_.list(progress)) {
                progress.check();
                if (one.named) {
                    result.notices.push_back(fmt::format(
                        "sandbox {0} keeps its changes; to give them up: sandboxctl changes discard {0}", one.id));
                    continue;
                }
                try {
                    result.files += store_.discard(one.id, {}, progress).done;
                    ++result.runs;
                    std::ranges::copy_if(
                        one.directories, std::back_inserter(result.directories),
                        [&](const auto& path) { return std::ranges::count(result.directories, path) == 0; });
                } catch (const Error& error) {
                    result.notices.emplace_back(error.what());
                }
            }
        };
        LongCall call(workers_, caller, request.progress);
        co_await call.run(job);
        co_return result;
    }

    files::ChangeStore& store_;
    Workers& workers_;
    NewestRunId newestRunId_;
    BringToRest bringToRest_;
    RecordedDigest recordedDigest_;
};

} // namespace

void bindChangesMethods(Dispatcher& dispatcher, files::ChangeStore& store, Workers& workers, NewestRunId newestRunId,
                        BringToRest bringToRest, RecordedDigest recordedDigest) {
    const auto api = std::make_shared<ChangesApi>(store, workers, std::move(newestRunId), std::move(bringToRest),
                                                  std::move(recordedDigest));
    dispatcher.bind(rpc::changesList, std::bind_front(&ChangesApi::list, api));
    dispatcher.bind(rpc::changesDiff, std::bind_front(&ChangesApi::diff, api));
    dispatcher.bind(rpc::changesApply, std::bind_front(&ChangesApi::apply, api));
    dispatcher.bind(rpc::changesDiscard, std::bind_front(&ChangesApi::discard, api));
    dispatcher.bind(rpc::changesUndo, std::bind_front(&ChangesApi::undo, api));
    dispatcher.announce(rpc::changesProgress);
    dispatcher.announce(rpc::changesPart);
}

} // namespace sandboxd
