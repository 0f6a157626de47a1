#pragma once

#include "daemon/loop/task.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace sandboxd {

class Dispatcher;
class Workers;
namespace files {
class ChangeStore;
}

/// The workspace of the run that started last, even if it has not ended: its id, or its sandbox's name.
using NewestRunId = std::function<Task<std::string>()>;
/// Stops a named sandbox and returns notices, or throws while a command runs in it.
using BringToRest = std::function<Task<std::vector<std::string>>(std::string name)>;
/// The digest of the changes in a run's record, if the ledger still has one.
using RecordedDigest = std::function<Task<std::optional<std::string>>(std::string runId)>;

/// Binds the `changes.*` methods. A call keeps one of `workers` for as long as it takes.
void bindChangesMethods(Dispatcher& dispatcher, files::ChangeStore& store, Workers& workers, NewestRunId newestRunId,
                        BringToRest bringToRest, RecordedDigest recordedDigest);

} // namespace sandboxd
