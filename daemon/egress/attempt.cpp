#include "daemon/egress/attempt.hpp"

#include "common/text/text.hpp"
#include "daemon/loop/log.hpp"

namespace sandboxd::net {
namespace {

constexpr std::size_t maxEventTextBytes = 300;

} // namespace

Attempt::Attempt(std::weak_ptr<Egress::Observer> observer, evidence::EgressKind kind)
    : observer_(std::move(observer)),
      event_{.target = "(unknown)", .reason = "the sandbox ended within the request", .kind = kind} {}

Attempt::~Attempt() {
    event_.bytesSent = traffic_.sent;
    event_.bytesReceived = traffic_.received;
    try {
        if (const auto observer = observer_.lock()) {
            (*observer)(event_, allowWith_);
        }
    } catch (const std::exception& error) {
        log::write(log::Level::Warn, error.what());
    }
}

void Attempt::aimAt(std::string_view target) {
    event_.target = printable(target.substr(0, maxEventTextBytes));
}

void Attempt::noteRequest(std::string_view method, std::string_view path) {
    event_.method = printable(method.substr(0, maxEventTextBytes));
    event_.path = printable(path.substr(0, maxEventTextBytes));
}

void Attempt::noteRule(std::string rule) {
    event_.rule = std::move(rule);
    event_.path.reset();
}

void Attempt::allow(std::string reason) {
    event_.allowed = true;
    event_.reason = std::move(reason);
}

void Attempt::fail(const Refusal& refusal) {
    // Once bytes have left, the entry must not read as if none had.
    event_.allowed = refusal.targetFailed() || traffic_.sent > 0;
    event_.reason = printable(std::string_view(refusal.what()).substr(0, maxEventTextBytes));
    allowWith_ = refusal.allowWith();
}

} // namespace sandboxd::net
