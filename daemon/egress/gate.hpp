#pragma once

#include "daemon/egress/allowlist.hpp"
#include "daemon/egress/question_board.hpp"

namespace sandboxd::net {

class Admission;

/// How a sandbox puts its questions.
struct Asking {
    QuestionBoard& board;
    Asker asker;
    /// Told of each question once when it comes, and once if it ends without an answer.
    std::function<void(const Question&)> onQuestion;
    std::function<void(const Question&)> onUnanswered;
};

/// The connections that an answer has decided.
struct Decided {
    std::size_t waiting = 0;
    std::size_t closed = 0;
};

/// Which targets one sandbox may reach now: the policy's list, the hosts that were saved, and the answers given since
/// it started. The newest answer that covers a target decides.
class Gate {
public:
    Gate(Loop& loop, NetworkPolicy network, std::vector<HostRule> saved)
        : loop_(loop), network_(std::move(network)), saved_(std::move(saved)) {}

    /// Without this, nothing is asked.
    void askThrough(Asking asking) { asking_.emplace(std::move(asking)); }
    /// Refuses what waits, and asks no more.
    void stopAsking();

    /// The verdict as it stands, without a question. Throws Refusal.
    Destination check(const HostRule& target) const;
    [[nodiscard]] bool allows(const HostRule& target) const;
    [[nodiscard]] bool isDenied(const HostRule& target) const { return answerFor(target) == false; }
    /// Whether a connection to this name could pass, on some port or after a question.
    [[nodiscard]] bool mayAdmit(const std::string& name) const;

    /// Throws Error unless `allow` would take it.
    void requireAllowable(const HostRule& rule) const;
    Decided allow(const HostRule& rule);
    /// It also closes the connections that are open.
    Decided deny(const HostRule& rule);

private:
    friend class Admission;

    struct Answer {
        HostRule rule;
        bool allowed = false;
    };

    [[nodiscard]] std::optional<bool> answerFor(const HostRule& target) const;
    [[nodiscard]] bool isSaved(const HostRule& target) const;
    [[nodiscard]] bool wouldAsk(const HostRule& target) const;
    void refuseIfDenied(const HostRule& target) const;
    Decided take(const Answer& answer);

    Loop& loop_;
    NetworkPolicy network_;
    std::vector<HostRule> saved_;
    std::vector<Answer> answers_;
    std::optional<Asking> asking_;
    bool stopped_ = false;
    std::set<Admission*> admissions_;
};

/// One connection's standing with the gate, from its accept to its close. Each call throws Refusal.
class Admission {
public:
    explicit Admission(Gate& gate);
    Admission(const Admission&) = delete;
    Admission& operator=(const Admission&) = delete;
    ~Admission();

    /// For each request. It may wait for the user's answer.
    Task<Destination> admit(HostRule target);
    /// For a request to what the policy opens elsewhere than in `network.hosts`.
    void enter(const Destination& destination);
    /// For a further name that the same request turns out to reach. Nothing is asked.
    void admitAlso(const HostRule& target);

    /// Why the last request passed, if not by the policy.
    [[nodiscard]] std::optional<std::string_view> answered() const { return answered_; }
    /// Ends when the user denies what the connection leads to.
    Task<> revoked() { return revoked_.wait(); }

private:
    friend class Gate;
    Task<> awaitAnswer(const HostRule& target);

    Gate& gate_;
    std::optional<HostRule> awaited_;
    std::vector<HostRule> reached_;
    std::optional<std::string_view> answered_;
    AsyncEvent decided_;
    AsyncEvent revoked_;
};

} // namespace sandboxd::net
