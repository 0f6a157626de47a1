#include "daemon/egress/question_board.hpp"

#include "common/text/text.hpp"

#include <algorithm>

namespace sandboxd::net {

QuestionBoard::Watcher::Watcher(QuestionBoard& board, Scope scope)
    : board_(board), scope_(std::move(scope)), changed_(board.loop_) {
    board_.watchers_.insert(this);
}

QuestionBoard::Watcher::~Watcher() {
    board_.watchers_.erase(this);
}

void QuestionBoard::Watcher::wakeIfAnyWaits() {
    if (!board_.pending(scope_).empty()) {
        wake();
    }
}

Task<std::vector<Question>> QuestionBoard::Watcher::next() {
    co_await changed_.wait();
    changed_.reset();
    co_return board_.pending(scope_);
}

QuestionBoard::Entry::Entry(QuestionBoard& board, const Asker& asker, std::string host, std::uint16_t port,
                            std::chrono::seconds patience)
    : board_(board), asker_(asker), host_(std::move(host)), port_(port) {
    auto waiting = board_.find(asker_, host_);
    if (waiting == board_.waiting_.end()) {
        waiting = board_.waiting_.insert(
            waiting, {.asker = &asker_, .host = host_, .asked = timestampOf(), .deadline = Clock::now() + patience});
    }
    if (!waiting->ports.contains(port_)) {
        board_.wakeWatchers(asker_);
    }
    waiting->ports.insert(port_);
}

QuestionBoard::Entry::~Entry() {
    const auto waiting = board_.find(asker_, host_);
    waiting->ports.erase(waiting->ports.find(port_));
    if (!waiting->ports.contains(port_)) {
        board_.wakeWatchers(asker_);
    }
    if (waiting->ports.empty()) {
        board_.waiting_.erase(waiting);
    }
}

Clock::time_point QuestionBoard::Entry::deadline() const {
    return board_.find(asker_, host_)->deadline;
}

std::optional<Question> QuestionBoard::Entry::soleQuestion() const {
    const Waiting& waiting = *board_.find(asker_, host_);
    return waiting.ports.size() == 1 ? std::optional(waiting.question()) : std::nullopt;
}

Question QuestionBoard::Waiting::question() const {
    const auto left = std::chrono::ceil<std::chrono::seconds>(std::max(deadline - Clock::now(), Clock::duration()));
    Question made{*asker, host, {}, ports.size(), asked, static_cast<std::uint64_t>(left.count())};
    std::ranges::unique_copy(ports, std::back_inserter(made.ports));
    return made;
}

std::vector<Question> QuestionBoard::pending(const Scope& scope) const {
    std::vector<Question> questions;
    for (const Waiting& waiting : waiting_) {
        if (scope(*waiting.asker)) {
            questions.push_back(waiting.question());
        }
    }
    return questions;
}

bool QuestionBoard::isWatched(const Asker& asker) const {
    return std::ranges::any_of(watchers_, [&](const Watcher* watcher) { return watcher->scope_(asker); });
}

bool QuestionBoard::hasRoom(const Asker& asker, const std::string& host, std::uint16_t port) const {
    std::size_t questions = 0;
    for (const Waiting& waiting : waiting_) {
        if (waiting.asker == &asker && waiting.host == host) {
            return waiting.ports.contains(port) || waiting.question().ports.size() < maxPortsPerQuestion;
        }
        questions += waiting.asker == &asker ? 1 : 0;
    }
    return questions < maxQuestionsPerSandbox;
}

std::list<QuestionBoard::Waiting>::iterator QuestionBoard::find(const Asker& asker, const std::string& host) {
    return std::ranges::find_if(
        waiting_, [&](const Waiting& waiting) { return waiting.asker == &asker && waiting.host == host; });
}

void QuestionBoard::wakeWatchers(const Asker& asker) {
    for (Watcher* watcher : watchers_) {
        if (watcher->scope_(asker)) {
            watcher->changed_.set();
        }
    }
}

} // namespace sandboxd::net
