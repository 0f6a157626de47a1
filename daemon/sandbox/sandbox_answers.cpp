// A sandbox's questions about unlisted hosts, and the user's answers.

#include "common/sys/error.hpp"
#include "common/text/text.hpp"
#include "daemon/egress/gate.hpp"
#include "daemon/sandbox/sandbox.hpp"

#include <fmt/format.h>

namespace sandboxd {

net::Gate& Sandbox::gate() {
    if (network_.gate() == nullptr) {
        throw Error(fmt::format("the sandbox has no egress to change: its network.mode is {}",
                                nameOf(planned_->plan.policy.network.mode)),
                    "start it with --allow HOST:PORT, or under a policy with network.mode: allowlist");
    }
    return *network_.gate();
}

void Sandbox::beginAsking() {
    const evidence::Record& record = recorder_->record();
    net::Asker asker{record.runId, record.sandbox, record.service, record.policy.id};
    if (const std::optional<SaveScope>& scope = planned_->plan.network.saveScope) {
        asker.project = scope->project;
    }
    const auto onQuestion = [this](net::Question question) {
        question.host = recorder_->redactor().redact(question.host);
        recorder_->publish({.type = EventType::Question,
                            .message = fmt::format("{}:{} waits {} s for an answer", question.host,
                                                   question.ports.front(), question.secondsLeft),
                            .question = question});
    };
    const auto onUnanswered = [this](const net::Question& question) {
        noteAnswer({.target = question.host, .answer = evidence::Answer::Unanswered, .asked = true});
    };
    gate().askThrough({context_.questions, std::move(asker), onQuestion, onUnanswered});
}

std::size_t Sandbox::answer(const HostRule& host, evidence::Answer verdict, bool saved) {
    const net::Decided decided = verdict == evidence::Answer::Allow ? gate().allow(host) : gate().deny(host);
    noteAnswer({.target = toString(host), .answer = verdict, .asked = decided.waiting != 0, .saved = saved});
    return decided.waiting + decided.closed;
}

void Sandbox::noteAnswer(evidence::NetworkAnswer answer) {
    answer.timestamp = timestampOf();
    forEachRecorder([&](Recorder& recorder) { recorder.noteAnswer(answer); });
}

} // namespace sandboxd
