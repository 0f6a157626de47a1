#pragma once

#include "daemon/seccomp/denials.hpp"

namespace sandboxd {

class Workers;
namespace net {
class TransparentNetwork;
}

/// Tells `network` of a connect or bind that is about to go on. False if the call must fail.
Task<bool> passOnSocketCall(Workers& workers, net::TransparentNetwork& network, seccomp::SocketCall call);

} // namespace sandboxd
