#include "daemon/command/detached_streams.hpp"

#include "common/sys/scope_exit.hpp"
#include "daemon/loop/task_group.hpp"

namespace sandboxd {
namespace {

constexpr std::size_t replayBytes = 256 << 10;
constexpr std::size_t maxUnsentBytes = 8 << 20;
constexpr std::size_t chunkBytes = 4096;

} // namespace

void DetachedStreams::Backlog::add(std::size_t stream, std::string_view text) {
    if (chunks.empty() || chunks.back().stream != stream || chunks.back().bytes.size() >= chunkBytes) {
        chunks.push_back({stream});
        bytes += sizeof(Chunk);
    }
    chunks.back().bytes += text;
    bytes += text.size();
}

DetachedStreams::Backlog::Chunk DetachedStreams::Backlog::takeOldest() {
    Chunk chunk = std::move(chunks.front());
    chunks.pop_front();
    bytes -= sizeof(Chunk) + chunk.bytes.size();
    return chunk;
}

DetachedStreams::DetachedStreams(Loop& loop, Fd keyboard)
    : loop_(loop), keyboard_(std::move(keyboard)), terminal_(keyboard_) {}

void DetachedStreams::take(std::size_t stream, std::string_view bytes) {
    remember(stream, bytes);
    for (Viewer* viewer : viewers_) {
        viewer->unsent.add(stream, bytes);
        viewer->queued += bytes.size();
        while (viewer->unsent.bytes > maxUnsentBytes) {
            viewer->queued -= viewer->unsent.takeOldest().bytes.size();
        }
        viewer->arrived.set();
    }
}

void DetachedStreams::remember(std::size_t stream, std::string_view bytes) {
    if (terminal_) {
        // Replayed, a question would be answered again, and the program would take the answer for typing.
        scanner_.feed(bytes, [&](std::string_view piece) {
            if (!isRequest(piece)) {
                recent_.add(stream, piece);
            }
        });
    } else {
        recent_.add(stream, bytes);
    }
    while (recent_.bytes > replayBytes) {
        const Backlog::Chunk dropped = recent_.takeOldest();
        if (terminal_) {
            EscapeScanner().feed(dropped.bytes, [this](std::string_view piece) { modes_.see(piece); });
        }
    }
}

void DetachedStreams::end() {
    ended_ = true;
    keyboard_.reset();
    for (Viewer* viewer : viewers_) {
        viewer->arrived.set();
    }
}

DetachedStreams::Backlog DetachedStreams::replay() const {
    Backlog backlog;
    backlog.add(0, modes_.enter());
    for (const Backlog::Chunk& chunk : recent_.chunks) {
        backlog.add(chunk.stream, chunk.bytes);
    }
    backlog.add(0, scanner_.unfinished());
    return backlog;
}

std::string DetachedStreams::recent(std::size_t stream) const {
    std::string text;
    for (const Backlog::Chunk& chunk : replay().chunks) {
        text += chunk.stream == stream ? chunk.bytes : "";
    }
    return text;
}

Task<> DetachedStreams::serve(std::array<Fd, 3> ends, std::uint64_t& queued) {
    Viewer viewer{replay(), AsyncEvent(loop_), queued};
    queued = viewer.unsent.bytes - viewer.unsent.chunks.size() * sizeof(Backlog::Chunk);
    viewers_.insert(&viewer);
    const ScopeExit leave([&] { viewers_.erase(&viewer); });
    std::array<AsyncFd, 2> outputs{AsyncFd(loop_, std::move(ends[1])), AsyncFd(loop_, std::move(ends[2]))};
    co_await finishesBefore(forwardKeys(std::move(ends[0])), deliver(viewer, std::move(outputs)));
}

Task<> DetachedStreams::deliver(Viewer& viewer, std::array<AsyncFd, 2> outputs) const {
    while (!ended_ || !viewer.unsent.chunks.empty()) {
        if (viewer.unsent.chunks.empty()) {
            viewer.arrived.reset();
            co_await viewer.arrived.wait();
            continue;
        }
        const Backlog::Chunk chunk = viewer.unsent.takeOldest();
        co_await outputs.at(chunk.stream).writeAll(chunk.bytes);
    }
}

// The end of one viewer's input is not the end of the command's, so this waits to be cancelled.
Task<> DetachedStreams::forwardKeys(Fd input) {
    if (input && keyboard_) {
        AsyncFd keys(loop_, std::move(input));
        AsyncFd keyboard(loop_, duplicate(keyboard_.get()));
        std::array<char, 1024> buffer{};
        for (bool open = true; open;) {
            const std::size_t count = co_await keys.read(buffer);
            const std::string_view typed(buffer.data(), count);
            const bool taken = co_await keyboard.writeAll(typed);
            open = taken && count != 0;
        }
    }
    AsyncEvent never(loop_);
    co_await never.wait();
}

} // namespace sandboxd
