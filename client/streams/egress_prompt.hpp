#pragma once

#include "client/connection/connection.hpp"
#include "client/streams/pump_pause.hpp"
#include "client/streams/question_terminal.hpp"
#include "common/rpc/egress_messages.hpp"
#include "common/terminal/key_filter.hpp"

#include <memory>

namespace sandboxd::client {

/// "registry.example.com:443", with each of its ports.
std::string targetsOf(const rpc::Question& question);
/// The id that a user would give for the sandbox that asks.
const std::string& askerOf(const rpc::Question& question);

/// Tells the questions in each new list from those that were in the last.
class NewQuestions {
public:
    std::vector<rpc::Question> among(const std::vector<rpc::Question>& questions);

private:
    std::vector<rpc::Question> known_;
};

/// Puts the questions that wait to the person at the terminal, one at a time, and sends the answers.
/// Its owner polls `fd` for at most `timeoutMs`, and then calls `step`.
class EgressPrompt {
public:
    /// `streams` pauses the workload's streams, if they share the terminal, while there is a question.
    /// Answers go over a connection of their own.
    EgressPrompt(const Connection& daemon, std::shared_ptr<PumpPause> streams);
    EgressPrompt(const EgressPrompt&) = delete;
    EgressPrompt& operator=(const EgressPrompt&) = delete;
    ~EgressPrompt();

    void update(std::vector<rpc::Question> questions);
    [[nodiscard]] int fd() const { return shown_ ? terminal_.fd() : -1; }
    [[nodiscard]] int timeoutMs() const;
    void step();
    /// Gives the terminal and the streams back, until the next `step`.
    void withdraw();

private:
    struct Shown {
        rpc::Question question;
        KeyFilter keys;
    };

    [[nodiscard]] bool outputHasSettled();
    void show(rpc::Question question);
    void answer(char key);
    void close(std::string_view outcome);
    void dropAnswered();

    const Connection& daemon_;
    std::shared_ptr<PumpPause> streams_;
    QuestionTerminal terminal_;
    std::vector<rpc::Question> waiting_;
    KeyFilter::Time updated_;
    /// A list that was on its way may still have these.
    std::vector<rpc::Question> answered_;
    std::optional<Shown> shown_;
    /// While the streams are paused: when, and when output was last seen on its way.
    std::optional<KeyFilter::Time> paused_;
    KeyFilter::Time lastOutput_;
    bool toldOfDelay_ = false;
};

} // namespace sandboxd::client
