#include "daemon/egress/gate.hpp"

#include "daemon/egress/refusal.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::net {

void Gate::stopAsking() {
    stopped_ = true;
    for (Admission* admission : admissions_) {
        admission->decided_.set();
    }
}

std::optional<bool> Gate::answerFor(const HostRule& target) const {
    const auto newest = std::find_if(answers_.rbegin(), answers_.rend(),
                                     [&](const Answer& answer) { return covers(answer.rule, target); });
    return newest == answers_.rend() ? std::nullopt : std::optional(newest->allowed);
}

bool Gate::isSaved(const HostRule& target) const {
    return std::ranges::any_of(saved_, [&](const HostRule& rule) { return covers(rule, target); });
}

bool Gate::wouldAsk(const HostRule& target) const {
    return asking_ && !stopped_ && network_.unlisted == Unlisted::Ask && network_.dns != DnsMode::Disabled &&
           isRemoteName(target) && !isListed(network_, target) && !isSaved(target) && !answerFor(target) &&
           (network_.askUnattended || asking_->board.isWatched(asking_->asker));
}

void Gate::refuseIfDenied(const HostRule& target) const {
    if (isDenied(target)) {
        throw Refusal(HttpStatus::Forbidden, "denied by the user");
    }
}

Destination Gate::check(const HostRule& target) const {
    refuseIfDenied(target);
    return answerFor(target) || isSaved(target) ? admitConfigured(network_, target) : admit(network_, target);
}

bool Gate::allows(const HostRule& target) const {
    return answerFor(target).value_or(isListed(network_, target) || isSaved(target));
}

bool Gate::mayAdmit(const std::string& name) const {
    // A port that no rule names stands for all the others.
    std::vector<HostRule> targets{{.host = name, .port = 0}};
    const auto consider = [&](const HostRule& rule) {
        if (rule.host == name && rule.port) {
            targets.push_back(rule);
        }
    };
    std::ranges::for_each(network_.hosts, consider);
    std::ranges::for_each(saved_, consider);
    std::ranges::for_each(answers_, consider, &Answer::rule);
    return network_.dns != DnsMode::Disabled &&
           std::ranges::any_of(targets, [&](const HostRule& target) { return allows(target) || wouldAsk(target); });
}

void Gate::requireAllowable(const HostRule& rule) const {
    requireRemoteName(rule);
    if (network_.mode != NetworkMode::Allowlist) {
        throw Error(fmt::format("the sandbox has no list to add to: its network.mode is {}", nameOf(network_.mode)),
                    "start it again with --allow " + toString(rule));
    }
    if (network_.dns == DnsMode::Disabled) {
        throw Error("the sandbox's network.dns is disabled, so no name can pass",
                    "start it again with --allow " + toString(rule));
    }
}

Decided Gate::allow(const HostRule& rule) {
    requireAllowable(rule);
    return take({rule, true});
}

Decided Gate::deny(const HostRule& rule) {
    return take({rule, false});
}

Decided Gate::take(const Answer& answer) {
    const auto isCovered = [&](const HostRule& target) { return covers(answer.rule, target); };
    std::erase_if(answers_, [&](const Answer& older) { return isCovered(older.rule); });
    answers_.push_back(answer);
    Decided decided;
    for (Admission* admission : admissions_) {
        if (admission->awaited_ && isCovered(*admission->awaited_)) {
            admission->decided_.set();
            ++decided.waiting;
        } else if (!answer.allowed && std::ranges::any_of(admission->reached_, isCovered)) {
            admission->revoked_.set();
            ++decided.closed;
        }
    }
    return decided;
}

Admission::Admission(Gate& gate) : gate_(gate), decided_(gate.loop_), revoked_(gate.loop_) {
    gate_.admissions_.insert(this);
}

Admission::~Admission() {
    gate_.admissions_.erase(this);
}

Task<Destination> Admission::admit(HostRule target) {
    reached_.clear();
    answered_.reset();
    if (gate_.wouldAsk(target)) {
        co_await awaitAnswer(target);
    }
    Destination destination = gate_.check(target);
    if (!isListed(gate_.network_, target)) {
        answered_ = gate_.answerFor(target) ? "allowed by the user" : "saved by the user";
    }
    reached_.push_back(std::move(target));
    co_return destination;
}

Task<> Admission::awaitAnswer(const HostRule& target) {
    const Asking& asking = *gate_.asking_;
    const NetworkPolicy& network = gate_.network_;
    if (!asking.board.hasRoom(asking.asker, target.host, *target.port)) {
        throw unlistedRefusal(network, target, ", and too many questions wait already");
    }
    const QuestionBoard::Entry entry(asking.board, asking.asker, target.host, *target.port,
                                     std::chrono::seconds(network.askSeconds));
    if (const std::optional<Question> question = entry.soleQuestion()) {
        asking.onQuestion(*question);
    }
    awaited_ = target;
    decided_.reset();
    co_await decided_.waitFor(entry.deadline() - Clock::now());
    awaited_.reset();
    if (!gate_.answerFor(target)) {
        if (const std::optional<Question> question = entry.soleQuestion()) {
            asking.onUnanswered(*question);
        }
        throw unlistedRefusal(network, target,
                              gate_.stopped_ ? ", and the sandbox ended before an answer"
                                             : fmt::format(", and nobody answered within {} s", network.askSeconds));
    }
}

void Admission::enter(const Destination& destination) {
    reached_ = {{.host = destination.host, .isAddress = destination.isAddress, .port = destination.port}};
    answered_.reset();
    gate_.refuseIfDenied(reached_.front());
}

void Admission::admitAlso(const HostRule& target) {
    gate_.check(target);
    if (std::ranges::count(reached_, target) == 0) {
        reached_.push_back(target);
    }
}

} // namespace sandboxd::net
