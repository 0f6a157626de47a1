#pragma once

#include <atomic>
#include <cstdint>
#include <stdexcept>
#include <stop_token>
#include <utility>

namespace sandboxd::files {

/// Not an `Error`, so that it passes through the handling of single files.
class Cancelled : public std::runtime_error {
public:
    Cancelled() : std::runtime_error("the call was cancelled") {}
};

/// How far a long piece of work has come. Another thread may read it.
class Progress {
public:
    explicit Progress(std::stop_token stop = {}) : stop_(std::move(stop)) {}

    /// `step` is a literal. A `total` of 0 is unknown.
    void begin(const char* step, std::uint64_t total = 0) {
        done_ = 0;
        total_ = total;
        step_ = step;
    }
    void count() { ++done_; }
    void check() const {
        if (isCancelled()) {
            throw Cancelled();
        }
    }
    void advance() {
        check();
        count();
    }

    [[nodiscard]] const std::stop_token& stop() const { return stop_; }
    [[nodiscard]] bool isCancelled() const { return stop_.stop_requested(); }
    [[nodiscard]] const char* step() const { return step_; }
    [[nodiscard]] std::uint64_t done() const { return done_; }
    [[nodiscard]] std::uint64_t total() const { return total_; }

    /// For work that nobody watches or cancels.
    static Progress& unwatched() {
        static Progress progress;
        return progress;
    }

private:
    std::atomic<const char*> step_ = "waiting";
    std::atomic<std::uint64_t> done_ = 0;
    std::atomic<std::uint64_t> total_ = 0;
    std::stop_token stop_;
};

} // namespace sandboxd::files
