#pragma once

#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/task_group.hpp"
#include "daemon/loop/waiting.hpp"

#include <cstddef>
#include <list>
#include <string>
#include <vector>

namespace sandboxd {

/// The lines on their way to one client. A line is queued whole, so a sender that is cancelled tears none.
class Outbox {
public:
    Outbox(Loop& loop, AsyncFd& socket);

    /// Whether a sender should wait before it adds a line.
    [[nodiscard]] bool isFull() const;
    /// Ends when there may be room, or after `wakeSenders`.
    Task<> change();
    void wakeSenders() { changed_.set(); }

    /// Adds the line feed, and writes at once what the socket takes. False if nothing can be sent any more.
    bool push(std::string text, std::vector<Fd> descriptors = {});
    /// Ends when all was written or dropped.
    Task<> flushed();
    /// Drops what is queued, and shows the client the end.
    void close();

private:
    struct Line {
        std::string bytes;
        std::vector<Fd> descriptors;
        std::size_t sent = 0;
    };

    void writeSome();
    Task<> writeRest();

    AsyncFd& socket_;
    std::list<Line> lines_;
    std::size_t queuedBytes_ = 0;
    bool closed_ = false;
    AsyncEvent changed_;
    TaskGroup writer_;
};

} // namespace sandboxd
