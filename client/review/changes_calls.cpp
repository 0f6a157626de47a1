#include "client/review/changes_calls.hpp"

#include "client/output/progress_line.hpp"
#include "common/json/codec.hpp"
#include "common/rpc/changes_methods.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <iterator>
#include <sys/stat.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

std::string progressText(const rpc::ChangesProgress& progress) {
    if (progress.total != 0) {
        return fmt::format("{}: {}% ({} of {})", progress.step, 100 * progress.done / progress.total, progress.done,
                           progress.total);
    }
    return progress.done != 0 ? fmt::format("{}: {}", progress.step, progress.done) : progress.step + "...";
}

/// What reads a pipe may be a pager, which has the terminal to itself.
bool printsToPipe() {
    struct stat status{};
    return ::fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

template <typename Params, typename Result>
Result longCall(Connection& daemon, rpc::Method<Params, Result> method, Params request,
                std::string_view whenInterrupted, const std::function<void(rpc::ChangesPart)>& takePart = {}) {
    request.progress = ProgressLine::visible() && !(takePart && printsToPipe());
    ProgressLine line(whenInterrupted);
    return fromJson<Result>(daemon.call(method.name, toJson(request), [&](const Message& message) {
        if (message.method == rpc::changesProgress.name) {
            line.show(progressText(fromJson<rpc::ChangesProgress>(message.body)));
        } else if (message.method == rpc::changesPart.name && takePart) {
            takePart(fromJson<rpc::ChangesPart>(message.body));
        }
    }));
}

/// The last of the parts is what the answer itself held.
rpc::ChangesDiff diffInParts(Connection& daemon, rpc::ChangesDiffRequest request,
                             const std::function<void(rpc::ChangesPart)>& takePart) {
    request.stream = true;
    rpc::ChangesDiff diff = longCall(daemon, rpc::changesDiff, std::move(request), "", takePart);
    takePart({std::exchange(diff.changes, {}), std::exchange(diff.patch, {})});
    return diff;
}

} // namespace

rpc::ChangesDiff fetchDiff(Connection& daemon, rpc::ChangesDiffRequest request) {
    rpc::ChangesPart whole;
    rpc::ChangesDiff diff = diffInParts(daemon, std::move(request), [&whole](rpc::ChangesPart part) {
        std::ranges::move(part.changes, std::back_inserter(whole.changes));
        if (part.patch) {
            whole.patch = std::move(whole.patch).value_or("") + *part.patch;
        }
    });
    diff.changes = std::move(whole.changes);
    diff.patch = std::move(whole.patch);
    return diff;
}

rpc::ChangesDiff streamPatch(Connection& daemon, rpc::ChangesDiffRequest request,
                             const std::function<void(std::string_view)>& take) {
    request.listing = false;
    return diffInParts(daemon, std::move(request), [&take](rpc::ChangesPart part) {
        if (part.patch) {
            take(*part.patch);
        }
    });
}

rpc::ChangesApplied applyChanges(Connection& daemon, rpc::ChangesApplyRequest request) {
    return longCall(daemon, rpc::changesApply, std::move(request),
                    "interrupted; what was not applied is still pending, so run it again to finish");
}

rpc::ChangesDiscarded discardChanges(Connection& daemon, rpc::ChangesDiscardRequest request) {
    return longCall(daemon, rpc::changesDiscard, std::move(request),
                    "interrupted; see what is still pending with: sandboxctl changes list");
}

rpc::ChangesUndone undoChanges(Connection& daemon, rpc::ChangesUndoRequest request) {
    return longCall(daemon, rpc::changesUndo, std::move(request), "interrupted; run it again to undo the rest");
}

std::vector<std::vector<HostPath>> inPortions(const std::vector<HostPath>& paths) {
    // Within the daemon's limits on a request's bytes, values and path components, whatever the paths are.
    constexpr std::size_t portionBytes = 400'000;
    std::vector<std::vector<HostPath>> portions;
    std::size_t bytes = portionBytes;
    for (const HostPath& path : paths) {
        if (bytes >= portionBytes) {
            portions.emplace_back();
            bytes = 0;
        }
        portions.back().push_back(path);
        bytes += path.native().size();
    }
    return portions;
}

std::vector<rpc::PendingChanges> fetchPending(Connection& daemon) {
    return fromJson<rpc::ChangesList>(daemon.call(rpc::changesList.name, Json::object())).pending;
}

} // namespace sandboxd::client
