#pragma once

#include "daemon/loop/task.hpp"
#include "daemon/tree/progress.hpp"

#include <functional>
#include <memory>
#include <string>

namespace sandboxd {

class Caller;
class TaskGroup;
class Workers;

/// A call whose work takes a thread for long. It is cancelled when its client goes or the server stops.
class LongCall {
public:
    /// With `report`, the client gets `changes.progress` a few times a second.
    LongCall(Workers& workers, Caller& caller, bool report) : workers_(workers), caller_(caller), report_(report) {}

    using Job = std::function<void(files::Progress&)>;
    Task<> run(const Job& job);

    /// For the job's thread: sends a notification, and waits while the client is behind with the one before.
    void send(std::string notification);

private:
    struct Outbox;
    Task<> finish(TaskGroup& beside);
    Task<> attend(files::Progress& progress);
    Task<> relay(files::Progress& progress);

    Workers& workers_;
    Caller& caller_;
    bool report_;
    std::shared_ptr<Outbox> outbox_;
};

} // namespace sandboxd
