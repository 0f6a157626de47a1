#pragma once

#include "common/evidence/sha256.hpp"
#include "daemon/command/detached_streams.hpp"
#include "daemon/command/output_stream.hpp"
#include "daemon/command/terminal.hpp"
#include "daemon/evidence/redactor.hpp"
#include "daemon/loop/task_group.hpp"
#include "daemon/sandbox/sandbox.hpp"

#include <array>
#include <map>
#include <set>

namespace sandboxd {

/// A workload's streams: pipes or a PTY of ours, and never one of the caller's descriptors.
class Console {
public:
    /// `terminals` is the sandbox's /dev/pts. `onOutput` is called whenever the workload has written.
    Console(Loop& loop, const PlannedJob& planned, int terminals, const evidence::Redactor& redactor, LogSink log,
            std::function<void()> onOutput);

    /// Stdin, stdout, stderr, and the request's further pipes.
    std::vector<Fd> takeWorkloadEnds() { return std::exchange(workloadEnds_, {}); }
    /// Empty but for those that the request's `io` gives to the caller.
    std::vector<Fd> takeCallerEnds() { return std::exchange(callerEnds_, {}); }
    void resize(TerminalSize size);
    /// Given if the request detaches.
    [[nodiscard]] DetachedStreams* detached() { return detached_ ? &*detached_ : nullptr; }
    /// For a viewer that has just come.
    void redraw();

    /// For when the workload has stopped: how much its stdout has passed on, once that is all that it wrote.
    Task<std::uint64_t> settledOutput() { return streams_[0].flow->settle(); }

    /// For when the workload has ended: takes its last output. Await it before destruction.
    /// Returns the streams that processes in the background still hold.
    Task<std::vector<Fd>> finish(evidence::Record& record);
    /// Waits until the caller has taken all.
    Task<> flush();
    /// For when that was cancelled.
    void abandon();

    /// The numbers of the further pipes that passed the cap.
    [[nodiscard]] std::vector<int> cutPipes() const;
    /// All of a stream, when the caller asked for it in the result.
    [[nodiscard]] std::optional<std::string> takeCaptured(std::size_t stream);
    /// What a manifest expects in the output, and it did not hold.
    [[nodiscard]] const std::set<std::string>& unseen() const { return unseen_; }

private:
    struct Stream {
        std::optional<OutputStream> flow;
        evidence::RedactingStream redacting;
        std::string recorded;
        std::optional<std::string> captured;
        /// For a receipt.
        std::optional<Sha256> digest;
        /// Its end, where an expected text may have begun.
        std::string tail;
    };

    Fd connectInput(Loop& loop, const CommandRequest& request);
    void connectOutput(Loop& loop, std::size_t index, Fd source, Io io);
    void connectPipe(Loop& loop, const PipeRequest& request);
    void take(Stream& stream, std::string_view bytes);
    void store(Stream& stream, std::string_view redacted);
    void search(Stream& stream, std::string_view bytes);

    std::optional<std::uint64_t> cap_;
    std::uint64_t recordedBytes_;
    LogSink log_;
    std::function<void()> onOutput_;
    std::set<std::string> unseen_;
    std::optional<Terminal> terminal_;
    std::array<Stream, 2> streams_;
    /// The further pipes that the workload writes to, by their numbers. They are capped, and not recorded.
    std::map<int, OutputStream> pipes_;
    std::vector<Fd> workloadEnds_;
    std::vector<Fd> callerEnds_;
    bool merged_ = false;
    std::optional<DetachedStreams> detached_;
    TaskGroup tasks_;
};

} // namespace sandboxd
