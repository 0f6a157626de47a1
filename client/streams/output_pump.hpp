#pragma once

#include "client/streams/pump_pause.hpp"
#include "common/sys/fd.hpp"

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace sandboxd::client {

/// Sees what was written, on the pump's thread.
using OutputTap = std::function<void(std::string_view)>;

/// Copies `source` to `destination` on a thread of its own, which may block for as long as the reader likes.
/// When the reader goes, `source` is closed, so that the workload gets SIGPIPE. Bytes past `limit` are dropped.
/// At the end `report` gets a line if output was lost, and all three are closed.
void startOutputPump(Fd source, Fd destination, std::size_t limit, std::string name, Fd report,
                     std::shared_ptr<PumpPause> pause, OutputTap tap = {});

} // namespace sandboxd::client
