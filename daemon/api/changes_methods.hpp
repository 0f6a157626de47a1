#pragma once

#include "daemon/loop/task.hpp"

#include <functional>
#include <string>

namespace sandboxd {

class Dispatcher;
class Workers;
namespace files {
class ChangeStore;
}

/// Binds `changes.list`, `diff`, `apply` and `discard`. `newestRunId` says which run "last" is.
void bindChangesMethods(Dispatcher& dispatcher, files::ChangeStore& store, Workers& workers,
                        std::function<Task<std::string>()> newestRunId);

} // namespace sandboxd
