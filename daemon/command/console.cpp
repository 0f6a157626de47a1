#include "daemon/command/console.hpp"

#include <algorithm>

namespace sandboxd {
namespace {

Task<> feed(AsyncFd pipe, std::string text) {
    co_await pipe.writeAll(text);
}

} // namespace

Console::Console(Loop& loop, const PlannedJob& planned, int terminals, const evidence::Redactor& redactor, LogSink log,
                 std::function<void()> onOutput)
    : cap_(planned.plan.outputCap),
      recordedBytes_(planned.plan.process.builtin ? 0 : planned.plan.policy.resources.recordedBytes),
      log_(std::move(log)),
      onOutput_(std::move(onOutput)),
      callerEnds_(3),
      merged_(planned.job.request.mergeOutput && !planned.job.request.terminal),
      tasks_(loop) {
    const Job& job = planned.job;
    if (job.workload && job.workload->expected) {
        unseen_.insert(job.workload->expected->contains.begin(), job.workload->expected->contains.end());
        unseen_.erase("");
    }
    Fd input = connectInput(loop, job.request);
    std::array<Pipe, 2> outputs{makePipe(), makePipe()};
    if (job.request.terminal) {
        terminal_.emplace(loop, terminals, *job.request.terminal);
        tasks_.spawn(terminal_->type(AsyncFd(loop, std::move(input))));
        input = terminal_->workloadEnd();
        outputs[0] = {terminal_->outputEnd(), duplicate(input.get())};
        outputs[1].write = duplicate(input.get());
    } else if (merged_) {
        outputs[1].write = duplicate(outputs[0].write.get());
    }
    for (Fd* end : {&input, &outputs[0].write, &outputs[1].write}) {
        workloadEnds_.push_back(std::move(*end));
    }
    for (std::size_t index = 0; index < streams_.size(); ++index) {
        streams_.at(index).redacting = evidence::RedactingStream(redactor);
        if (job.request.receipt) {
            streams_.at(index).digest.emplace();
        }
        connectOutput(loop, index, std::move(outputs.at(index).read), job.request.io);
    }
    for (const PipeRequest& pipe : job.request.pipes) {
        connectPipe(loop, pipe);
    }
}

Fd Console::connectInput(Loop& loop, const CommandRequest& request) {
    Pipe pipe = makePipe();
    if (request.detach) {
        detached_.emplace(loop, request.terminal ? duplicate(pipe.write.get()) : Fd());
    }
    if (request.io == Io::Descriptors && !request.detach) {
        callerEnds_[0] = std::move(pipe.write);
    } else if (request.stdin_) {
        tasks_.spawn(feed(AsyncFd(loop, std::move(pipe.write)), *request.stdin_));
    }
    return std::move(pipe.read);
}

void Console::connectOutput(Loop& loop, std::size_t index, Fd source, Io io) {
    Stream& stream = streams_.at(index);
    Pipe onward;
    if (!detached_ && io != Io::Capture) {
        onward = makePipe();
        callerEnds_.at(index + 1) = std::move(onward.read);
    } else if (!detached_ && !log_) {
        stream.captured.emplace();
    }
    stream.flow.emplace(loop, std::move(source), std::move(onward.write), cap_, [this, index](std::string_view bytes) {
        take(streams_.at(index), bytes);
        if (detached_) {
            detached_->take(index, bytes);
        }
    });
    tasks_.spawn(stream.flow->pump());
}

void Console::connectPipe(Loop& loop, const PipeRequest& request) {
    Pipe pipe = makePipe();
    if (!request.output) {
        workloadEnds_.push_back(std::move(pipe.read));
        callerEnds_.push_back(std::move(pipe.write));
        return;
    }
    Pipe onward = makePipe();
    workloadEnds_.push_back(std::move(pipe.write));
    callerEnds_.push_back(std::move(onward.read));
    const auto made = pipes_.try_emplace(request.descriptor, loop, std::move(pipe.read), std::move(onward.write), cap_,
                                         [](std::string_view) {});
    tasks_.spawn(made.first->second.pump());
}

void Console::take(Stream& stream, std::string_view bytes) {
    if (stream.captured) {
        *stream.captured += bytes;
    }
    if (stream.digest) {
        stream.digest->add(bytes);
    }
    if (log_ || stream.recorded.size() < recordedBytes_) {
        store(stream, stream.redacting.feed(bytes));
    }
    if (!unseen_.empty()) {
        search(stream, bytes);
    }
    onOutput_();
}

void Console::store(Stream& stream, std::string_view redacted) {
    stream.recorded += redacted.substr(0, recordedBytes_ - stream.recorded.size());
    if (log_ && !redacted.empty()) {
        log_(redacted);
    }
}

void Console::search(Stream& stream, std::string_view bytes) {
    stream.tail += bytes;
    std::size_t longest = 0;
    std::erase_if(unseen_, [&](const std::string& text) {
        longest = std::max(longest, text.size());
        return stream.tail.find(text) != std::string::npos;
    });
    stream.tail.erase(0, stream.tail.size() - std::min(stream.tail.size(), longest));
}

void Console::resize(TerminalSize size) {
    if (terminal_) {
        terminal_->resize(size);
    }
}

void Console::redraw() {
    if (terminal_) {
        tasks_.spawn(terminal_->redraw());
    }
}

Task<std::vector<Fd>> Console::finish(evidence::Record& record) {
    co_await tasks_.stop();
    std::vector<Fd> stillOpen;
    for (Stream& stream : streams_) {
        if (Fd source = stream.flow->drain()) {
            stillOpen.push_back(std::move(source));
        }
        store(stream, stream.redacting.finish());
    }
    for (auto& [number, pipe] : pipes_) {
        pipe.drain();
    }
    if (detached_) {
        detached_->end();
    }
    terminal_.reset();
    auto& [out, err] = streams_;
    if (record.receipt && out.digest && err.digest) {
        record.receipt->stdoutSha256 = out.digest->hex();
        record.receipt->stderrSha256 = err.digest->hex();
    }
    evidence::Result& result = record.result;
    result.stdout_ = std::move(out.recorded);
    result.stdoutBytes = out.flow->written();
    result.stdoutTruncated = out.flow->wasCut();
    result.stderr_ = std::move(err.recorded);
    result.stderrBytes = err.flow->written();
    result.stderrTruncated = err.flow->wasCut();
    result.stderrInStdout = merged_ ? std::optional(true) : std::nullopt;
    co_return stillOpen;
}

// Side by side, since one reader may wait for the end of another's stream.
Task<> Console::flush() {
    for (auto& [number, pipe] : pipes_) {
        tasks_.spawn(pipe.flush());
    }
    for (Stream& stream : streams_) {
        tasks_.spawn(stream.flow->flush());
    }
    co_await withCleanup(tasks_.join(), tasks_.stop());
}

std::vector<int> Console::cutPipes() const {
    std::vector<int> numbers;
    for (const auto& [number, pipe] : pipes_) {
        if (pipe.wasCut()) {
            numbers.push_back(number);
        }
    }
    return numbers;
}

void Console::abandon() {
    for (auto& [number, pipe] : pipes_) {
        pipe.abandon();
    }
    for (Stream& stream : streams_) {
        stream.flow->abandon();
    }
}

std::optional<std::string> Console::takeCaptured(std::size_t stream) {
    return std::move(streams_.at(stream).captured);
}

} // namespace sandboxd
