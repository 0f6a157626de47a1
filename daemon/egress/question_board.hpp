#pragma once

#include "daemon/egress/question.hpp"
#include "daemon/loop/waiting.hpp"

#include <chrono>
#include <functional>
#include <list>
#include <set>

namespace sandboxd::net {

/// The connections of all sandboxes that wait for an answer, and the people who could give one.
/// A question is no thing of its own: it lasts while a connection waits for its host.
class QuestionBoard {
public:
    using Scope = std::function<bool(const Asker&)>;

    static constexpr std::size_t maxQuestionsPerSandbox = 16;
    static constexpr std::size_t maxPortsPerQuestion = 4;

    /// While it lives, somebody is there for the sandboxes in its scope.
    class Watcher {
    public:
        Watcher(QuestionBoard& board, Scope scope);
        Watcher(const Watcher&) = delete;
        Watcher& operator=(const Watcher&) = delete;
        ~Watcher();

        /// All that wait in its scope, once their hosts or ports have changed, or after `wake`.
        Task<std::vector<Question>> next();
        void wake() { changed_.set(); }
        void wakeIfAnyWaits();

    private:
        friend class QuestionBoard;
        QuestionBoard& board_;
        Scope scope_;
        AsyncEvent changed_;
    };

    /// One waiting connection. It joins the question about its host, and shares that one's deadline.
    class Entry {
    public:
        /// `asker` must outlive it.
        Entry(QuestionBoard& board, const Asker& asker, std::string host, std::uint16_t port,
              std::chrono::seconds patience);
        Entry(const Entry&) = delete;
        Entry& operator=(const Entry&) = delete;
        ~Entry();

        [[nodiscard]] Clock::time_point deadline() const;
        /// Its question, if no other connection waits for that.
        [[nodiscard]] std::optional<Question> soleQuestion() const;

    private:
        QuestionBoard& board_;
        const Asker& asker_;
        std::string host_;
        std::uint16_t port_;
    };

    explicit QuestionBoard(Loop& loop) : loop_(loop) {}

    /// Oldest first.
    [[nodiscard]] std::vector<Question> pending(const Scope& scope) const;
    [[nodiscard]] bool isWatched(const Asker& asker) const;
    [[nodiscard]] bool hasRoom(const Asker& asker, const std::string& host, std::uint16_t port) const;

private:
    struct Waiting {
        const Asker* asker = nullptr;
        std::string host;
        std::string asked;
        Clock::time_point deadline;
        /// One for each connection.
        std::multiset<std::uint16_t> ports;

        [[nodiscard]] Question question() const;
    };

    [[nodiscard]] std::list<Waiting>::iterator find(const Asker& asker, const std::string& host);
    void wakeWatchers(const Asker& asker);

    Loop& loop_;
    std::list<Waiting> waiting_;
    std::set<Watcher*> watchers_;
};

} // namespace sandboxd::net
