#pragma once

#include "common/terminal/escape_scanner.hpp"
#include "common/terminal/terminal_modes.hpp"
#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/waiting.hpp"

#include <array>
#include <deque>
#include <set>

namespace sandboxd {

/// The streams of a command that has no client of its own. Any number of viewers come and go, and none of them slows
/// the command: one that falls far behind misses its oldest output.
class DetachedStreams {
public:
    /// `keyboard` leads to the command's terminal, and is empty without one.
    DetachedStreams(Loop& loop, Fd keyboard);

    /// `stream` is 0 for stdout and 1 for stderr.
    void take(std::size_t stream, std::string_view bytes);
    void end();

    /// Replays the recent output to a viewer, and goes on until the output has ended. It can be cancelled.
    /// `ends` are stdin's read end, which may be empty, and the write ends of stdout and stderr.
    /// `queued` counts the bytes that the viewer is to get.
    Task<> serve(std::array<Fd, 3> ends, std::uint64_t& queued);
    /// What a viewer would be shown first.
    [[nodiscard]] std::string recent(std::size_t stream) const;

private:
    /// Both streams, in their order.
    struct Backlog {
        struct Chunk {
            std::size_t stream = 0;
            std::string bytes;
        };

        void add(std::size_t stream, std::string_view text);
        Chunk takeOldest();

        std::deque<Chunk> chunks;
        std::size_t bytes = 0;
    };

    struct Viewer {
        Backlog unsent;
        AsyncEvent arrived;
        std::uint64_t& queued;
    };

    void remember(std::size_t stream, std::string_view bytes);
    [[nodiscard]] Backlog replay() const;
    Task<> deliver(Viewer& viewer, std::array<AsyncFd, 2> outputs) const;
    Task<> forwardKeys(Fd input);

    Loop& loop_;
    Fd keyboard_;
    bool terminal_;
    bool ended_ = false;
    Backlog recent_;
    EscapeScanner scanner_;
    /// As they were before the oldest of `recent_`.
    TerminalModes modes_;
    std::set<Viewer*> viewers_;
};

} // namespace sandboxd
