#pragma once

#include "client/streams/detach_key.hpp"
#include "client/streams/pump_pause.hpp"
#include "common/sys/fd.hpp"

#include <memory>
#include <optional>
#include <sys/types.h>
#include <thread>

namespace sandboxd::client {

struct KeyWatch {
    DetachKey key;
    /// Gets a byte when the key is typed. Nothing from the key on is passed.
    Fd pressed;
};

/// Copies `source`, which is borrowed, to the workload's pipe on a thread of its own, and closes the pipe at the end of
/// the input.
class InputPump {
public:
    InputPump(int source, Fd pipe, std::shared_ptr<PumpPause> pause, std::optional<KeyWatch> watch = {});
    InputPump(const InputPump&) = delete;
    InputPump& operator=(const InputPump&) = delete;
    /// If the source is a file, leaves it at the first byte that the workload did not read.
    ~InputPump();

private:
    int source_;
    /// Closing it stops the thread.
    Fd running_;
    // These are only for a file.
    std::optional<off_t> start_;
    Fd unread_;
    off_t sent_ = 0;

    std::thread thread_;
};

} // namespace sandboxd::client
