#pragma once

#include "daemon/loop/async_fd.hpp"

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace sandboxd {

/// Carries one of a workload's streams on, up to a cap. Past the cap it is read and dropped, so the workload is not
/// blocked. Before that, a slow reader slows the workload, and one that has gone gives it SIGPIPE.
class OutputStream {
public:
    using Tap = std::function<void(std::string_view)>;

    /// `tap` sees all that passes the cap. `onward` may be empty.
    OutputStream(Loop& loop, Fd source, Fd onward, std::optional<std::uint64_t> cap, Tap tap);

    /// Until the stream ends. It can be cancelled with nothing lost.
    Task<> pump();
    /// Takes what the source holds now. Returns the source, if a process that is left still has it open.
    Fd drain();
    /// Gives `pump` a moment to empty the source. Returns how much has passed the cap.
    Task<std::uint64_t> settle();
    /// Delivers the rest, and shows the reader the end.
    Task<> flush();
    /// Shows the reader the end, and loses the rest.
    void abandon() { onward_.close(); }

    [[nodiscard]] std::uint64_t written() const { return written_; }
    [[nodiscard]] bool wasCut() const { return cap_ && written_ > *cap_; }

private:
    /// False if there was nothing to read.
    bool readOnce();
    void offer(std::string_view bytes);
    Task<> deliver();
    [[nodiscard]] bool readerIsGone() const;

    AsyncFd source_;
    AsyncFd onward_;
    std::optional<std::uint64_t> cap_;
    Tap tap_;
    std::uint64_t written_ = 0;
    std::string undelivered_;
};

} // namespace sandboxd
