#include "client/streams/egress_prompt.hpp"

#include "client/streams/terminal.hpp"
#include "common/json/codec.hpp"
#include "common/rpc/egress_methods.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>
#include <utility>

namespace sandboxd::client {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// For a program behind a pipe to print what it has read.
constexpr auto settleTime = 100ms;
constexpr int keyCheckMs = 25;

bool isSameQuestion(const rpc::Question& one, const rpc::Question& other) {
    return one.runId == other.runId && one.host == other.host && one.asked == other.asked;
}

/// With all its ports.
bool isAmongQuestions(const rpc::Question& wanted, const std::vector<rpc::Question>& questions) {
    return std::ranges::any_of(questions, [&](const rpc::Question& one) {
        return isSameQuestion(one, wanted) && std::ranges::includes(one.ports, wanted.ports);
    });
}

bool holdsQuestion(const std::vector<rpc::Question>& questions, const rpc::Question& wanted) {
    return std::ranges::any_of(questions, [&](const rpc::Question& one) { return isSameQuestion(one, wanted); });
}

bool pipeHoldsOutput(int fd) {
    int unread = 0;
    return S_ISFIFO(statOf(fd).st_mode) && ::ioctl(fd, FIONREAD, &unread) == 0 && unread > 0;
}

std::string questionText(const rpc::Question& question) {
    std::string text = fmt::format("sandboxctl: {} {} wants to connect to\r\n\r\n    {}\r\n\r\n",
                                   question.sandbox   ? "sandbox"
                                   : question.service ? "service"
                                                      : "run",
                                   printable(askerOf(question)), printable(targetsOf(question)));
    text += fmt::format("The policy {} does not list it. Without an answer it is refused in {} s.\r\n",
                        printable(question.policy), question.secondsLeft);
    if (question.project) {
        text += fmt::format("Saving allows it for later runs in {} too.\r\n", printable(question.project->native()));
    }
    return text + fmt::format("Allow it? [y]es, {}[n]o: ", question.project ? "yes and [s]ave, " : "");
}

} // namespace

std::string targetsOf(const rpc::Question& question) {
    std::string text;
    for (const std::uint16_t port : question.ports) {
        text += fmt::format("{}{}:{}", text.empty() ? "" : ", ", question.host, port);
    }
    return text;
}

const std::string& askerOf(const rpc::Question& question) {
    return question.sandbox ? *question.sandbox : question.service ? *question.service : question.runId;
}

std::vector<rpc::Question> NewQuestions::among(const std::vector<rpc::Question>& questions) {
    std::vector<rpc::Question> fresh = questions;
    std::erase_if(fresh, [&](const rpc::Question& question) { return isAmongQuestions(question, known_); });
    known_ = questions;
    return fresh;
}

EgressPrompt::EgressPrompt(const Connection& daemon, std::shared_ptr<PumpPause> streams)
    : daemon_(daemon), streams_(std::move(streams)) {}

EgressPrompt::~EgressPrompt() {
    withdraw();
}

void EgressPrompt::update(std::vector<rpc::Question> questions) {
    waiting_ = std::move(questions);
    updated_ = steady_clock::now();
    std::erase_if(answered_, [&](const rpc::Question& question) { return !holdsQuestion(waiting_, question); });
    dropAnswered();
    if (shown_ && !isAmongQuestions(shown_->question, waiting_)) {
        close("this question is closed");
    }
}

void EgressPrompt::dropAnswered() {
    for (const rpc::Question& answered : answered_) {
        for (rpc::Question& question : waiting_) {
            std::erase_if(question.ports, [&](std::uint16_t port) {
                return isSameQuestion(question, answered) && std::ranges::count(answered.ports, port) != 0;
            });
        }
    }
    std::erase_if(waiting_, [](const rpc::Question& question) { return question.ports.empty(); });
}

int EgressPrompt::timeoutMs() const {
    if (paused_ || shown_) {
        return keyCheckMs;
    }
    return waiting_.empty() || !terminal_.isOpen() ? -1 : foregroundCheckMs;
}

void EgressPrompt::step() {
    if (shown_) {
        const auto beforeRead = steady_clock::now();
        if (const std::string typed = terminal_.read(); !typed.empty()) {
            shown_->keys.feed(typed, steady_clock::now());
        } else if (const std::optional<char> key = shown_->keys.take(beforeRead)) {
            answer(*key);
        }
    }
    if (waiting_.empty() || !terminal_.isOpen() || !terminal_.inForeground()) {
        withdraw();
    } else if (!shown_ && (!streams_ || outputHasSettled()) && terminal_.claim()) {
        show(waiting_.front());
    }
}

/// Output that is still on its way, as through `| tee`, would land on top of the question.
bool EgressPrompt::outputHasSettled() {
    const auto now = steady_clock::now();
    if (!paused_) {
        streams_->setPaused(true);
        paused_ = lastOutput_ = now;
    }
    if (streams_->isInUse() || pipeHoldsOutput(STDOUT_FILENO) || pipeHoldsOutput(STDERR_FILENO)) {
        lastOutput_ = now;
    }
    if (lastOutput_ - *paused_ > 2s && !std::exchange(toldOfDelay_, true)) {
        terminal_.write("\a\r\nsandboxctl: a question waits until the output has been read; answer it in another "
                        "terminal with: sandboxctl egress watch\r\n");
    }
    return now - lastOutput_ >= settleTime;
}

void EgressPrompt::show(rpc::Question question) {
    const auto waited = std::chrono::floor<std::chrono::seconds>(steady_clock::now() - updated_).count();
    question.secondsLeft -= std::min(question.secondsLeft, static_cast<std::uint64_t>(waited));
    terminal_.reset(streams_ != nullptr);
    terminal_.write(questionText(question));
    ::tcdrain(terminal_.fd());
    KeyFilter keys(question.project ? "ysn" : "yn", steady_clock::now());
    shown_ = Shown{std::move(question), std::move(keys)};
}

/// Only for the ports that were shown. One that joined since gets a question of its own.
void EgressPrompt::answer(char key) {
    const rpc::Question question = shown_->question;
    try {
        Connection daemon = daemon_.another();
        for (const std::uint16_t port : question.ports) {
            const rpc::DenyRequest target{question.runId, fmt::format("{}:{}", question.host, port)};
            if (key == 'n') {
                daemon.call(rpc::egressDeny.name, toJson(target));
            } else {
                daemon.call(rpc::egressAllow.name, toJson(rpc::AllowRequest{target, key == 's'}));
            }
        }
    } catch (const Error& error) {
        close(printable(error.what()));
        return;
    }
    close(key == 'n' ? "denied" : key == 's' ? "allowed and saved" : "allowed");
    answered_.push_back(question);
    dropAnswered();
}

void EgressPrompt::close(std::string_view outcome) {
    if (std::exchange(shown_, std::nullopt) && terminal_.inForeground()) {
        terminal_.write(fmt::format("{}\r\n", outcome));
    }
}

void EgressPrompt::withdraw() {
    close("");
    terminal_.release();
    paused_.reset();
    if (streams_) {
        streams_->setPaused(false);
    }
}

} // namespace sandboxd::client
