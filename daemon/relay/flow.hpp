#pragma once

#include "daemon/relay/pipe_pool.hpp"
#include "daemon/relay/relay.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxd::net {

/// One direction of a relay. It reads only when all it read before has been written, which is the back-pressure.
///
/// Small messages are copied through one buffer that all flows share, which is cheaper than a pipe. A large read
/// switches to splice, and a small one back. A flow keeps a pipe or memory only for what its receiver has not taken.
class Flow {
public:
    Flow(PipePool& pipes, int from, int to, std::uint64_t& delivered);
    Flow(const Flow&) = delete;
    Flow& operator=(const Flow&) = delete;
    ~Flow() { abandon(); }

    void start(std::string early, Screen screen);
    /// One read, and as much writing as the receiver takes.
    void read();
    void write();
    /// Ends the flow, and drops what it holds.
    void abandon();

    [[nodiscard]] bool wantsToRead() const { return !finished_ && !wantsToWrite(); }
    [[nodiscard]] bool wantsToWrite() const { return !finished_ && !screen_ && (piped_ > 0 || !held_.empty()); }
    [[nodiscard]] bool finished() const { return finished_; }

private:
    bool spliceIn();
    void copy();
    void screenHeld();
    std::size_t send(std::string_view bytes);
    std::size_t countWritten(ssize_t result);

    PipePool& pipes_;
    int from_;
    int to_;
    std::uint64_t& delivered_;
    Screen screen_;
    std::string held_;
    std::optional<Pipe> pipe_;
    std::size_t piped_ = 0;
    bool bulk_ = false;
    bool sourceEnded_ = false;
    bool finished_ = false;
};

} // namespace sandboxd::net
