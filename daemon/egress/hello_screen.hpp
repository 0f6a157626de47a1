#pragma once

#include "daemon/egress/gate.hpp"
#include "daemon/relay/relay.hpp"

#include <span>

namespace sandboxd::net {

/// For a raw tunnel to `destination`. One address often serves many names, and picks among them by the TLS hello, so
/// the name in that must be admitted too, and be none that has rules. Both references must outlast the screen.
Screen helloScreen(Admission& admission, std::span<const RequestRule> rules, const Destination& destination);

} // namespace sandboxd::net
