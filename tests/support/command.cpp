#include "tests/support/command.hpp"

#include "common/sys/error.hpp"
#include "common/text/text.hpp"
#include "tests/support/failure_notes.hpp"

#include <array>
#include <cerrno>
#include <fcntl.h>
#include <fmt/format.h>
#include <ostream>
#include <poll.h>
#include <thread>
#include <unistd.h>

namespace sandboxd::test {
namespace {

std::string excerptOf(std::string_view output) {
    constexpr std::size_t longest = 2000;
    return printableLines(output.substr(0, longest)) + (output.size() > longest ? "…" : "");
}

std::string streamsOf(const Outcome& outcome) {
    return fmt::format("stdout: {}\nstderr: {}", excerptOf(outcome.out), excerptOf(outcome.err));
}

/// One read takes all that the pipe holds.
void collectOutput(Fd& pipe, std::string& text) {
    if (!pipe) {
        return;
    }
    std::string block(static_cast<std::size_t>(checked(::fcntl(pipe.get(), F_GETPIPE_SZ), "measure a pipe")), '\0');
    const ssize_t count = ::read(pipe.get(), block.data(), block.size());
    if (count > 0) {
        text.append(block, 0, static_cast<std::size_t>(count));
    } else if (count == 0) {
        pipe.reset();
    }
}

} // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
    return stream << "exit code " << outcome.exitCode << '\n' << streamsOf(outcome);
}

std::vector<std::string> environmentOf(const Command& command) {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string text = *entry;
        if (!command.environment.contains(text.substr(0, text.find('=')))) {
            entries.push_back(text);
        }
    }
    for (const auto& [name, value] : command.environment) {
        if (value) {
            entries.push_back(name + '=' + *value);
        }
    }
    return entries;
}

struct Background::Pipes {
    Pipe in = makePipe();
    Pipe out = makePipe();
    Pipe err = makePipe();
};

Background::Background(const Command& command) : Background(command, Pipes()) {}

Background::Background(const Command& command, Pipes pipes)
    : name_(excerptOf(shellWords(command.words))),
      deadline_(command.deadline),
      process_({.command = command.words,
                .environment = environmentOf(command),
                .descriptors = {pipes.in.read.get(), pipes.out.write.get(), pipes.err.write.get()},
                .directory = command.directory,
                .newSession = true}),
      in_(std::move(pipes.in.write)),
      out_(std::move(pipes.out.read)),
      err_(std::move(pipes.err.read)) {
    for (const Fd* end : {&in_, &out_, &err_}) {
        setNonBlocking(end->get());
    }
    write(command.input);
}

void Background::write(std::string_view bytes) {
    unsent_ += bytes;
    feed();
}

void Background::closeInput() {
    inputEnds_ = true;
    feed();
}

void Background::feed() {
    if (const ssize_t count = ::write(in_.get(), unsent_.data(), unsent_.size()); count >= 0) {
        unsent_.erase(0, static_cast<std::size_t>(count));
    } else if (errno != EAGAIN) {
        unsent_.clear();
    }
    if (inputEnds_ && unsent_.empty()) {
        in_.reset();
    }
}

void Background::pumpUntil(const std::function<bool()>& done, std::string_view awaited) {
    const auto limit = std::chrono::steady_clock::now() + deadline_;
    while (!done()) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(limit - std::chrono::steady_clock::now());
        if (ended_ || left.count() <= 0) {
            throw Error(fmt::format("{} {} while the test waited for {}\n{}", name_, ended_ ? "ended" : "ran too long",
                                    awaited, streamsOf(outcome_)));
        }
        std::array<pollfd, 4> watched{{{process_.pidfd(), POLLIN},
                                       {out_.get(), POLLIN},
                                       {err_.get(), POLLIN},
                                       {unsent_.empty() ? -1 : in_.get(), POLLOUT}}};
        checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), static_cast<int>(left.count()))), "wait");
        feed();
        collectOutput(out_, outcome_.out);
        collectOutput(err_, outcome_.err);
        if (watched[0].revents != 0) {
            ended_ = true;
            outcome_.exitCode = process_.wait();
        }
    }
}

std::string Background::readUntil(std::string_view text) {
    pumpUntil([&] { return outcome_.out.find(text) != std::string::npos; }, text);
    return outcome_.out;
}

std::string Background::readErrorsUntil(std::string_view text) {
    pumpUntil([&] { return outcome_.err.find(text) != std::string::npos; }, text);
    return outcome_.err;
}

Outcome Background::wait() {
    closeInput();
    pumpUntil([&] { return ended_; }, "its end");
    noteOnFailure(fmt::format("$ {}\nexit code {}\n{}", name_, outcome_.exitCode, streamsOf(outcome_)));
    return outcome_;
}

Outcome run(const Command& command) {
    return Background(command).wait();
}

bool eventually(const std::function<bool()>& condition, std::chrono::seconds deadline) {
    const auto limit = std::chrono::steady_clock::now() + deadline;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > limit) {
            return false;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return true;
}

bool becomesReadable(int fd, std::chrono::seconds deadline) {
    pollfd watched{.fd = fd, .events = POLLIN};
    const auto limit = static_cast<int>(std::chrono::milliseconds(deadline).count());
    return checked(TEMP_FAILURE_RETRY(::poll(&watched, 1, limit)), "wait for a descriptor") > 0;
}

} // namespace sandboxd::test
