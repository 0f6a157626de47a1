#pragma once

#include "daemon/command/output_stream.hpp"
#include "daemon/command/terminal.hpp"
#include "daemon/evidence/redactor.hpp"
#include "daemon/loop/task_group.hpp"
#include "daemon/plan/job.hpp"

#include <array>
#include <set>

namespace sandboxd {

/// Takes a service's output, with its secrets already blanked.
using LogSink = std::function<void(std::string_view)>;

/// A workload's three streams: pipes or a PTY of ours, and never one of the caller's descriptors.
class Console {
public:
    /// `terminals` is the sandbox's /dev/pts. `onOutput` is called whenever the workload has written.
    Console(Loop& loop, const Job& job, int terminals, const evidence::Redactor& redactor, LogSink log,
            std::function<void()> onOutput);

    std::array<Fd, 3> takeWorkloadEnds() { return std::move(workloadEnds_); }
    /// For `run.started`. None unless the caller asked for descriptors.
    std::vector<Fd> takeCallerEnds() { return std::move(callerEnds_); }
    void resize(TerminalSize size) const;

    /// For when the workload has ended: takes its last output. Await it before destruction.
    Task<> finish(evidence::Result& result);
    /// Waits until the caller has taken all.
    Task<> flush();

    /// All of a stream, when the caller asked for it in the result.
    [[nodiscard]] std::optional<std::string> takeCaptured(std::size_t stream);
    /// What a manifest expects in the output, and it did not hold.
    [[nodiscard]] const std::set<std::string>& unseen() const { return unseen_; }
    [[nodiscard]] std::optional<std::uint64_t> cap() const { return cap_; }

private:
    struct Stream {
        std::optional<OutputStream> flow;
        evidence::RedactingStream redacting;
        std::string recorded;
        std::optional<std::string> captured;
        /// Its end, where an expected text may have begun.
        std::string tail;
    };

    Fd connectInput(Loop& loop, const CommandRequest& request);
    void connectOutput(Loop& loop, Stream& stream, Fd source, Io io);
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
    std::array<Fd, 3> workloadEnds_;
    std::vector<Fd> callerEnds_;
    TaskGroup tasks_;
};

} // namespace sandboxd
