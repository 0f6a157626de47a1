#pragma once

#include "daemon/launch/jail.hpp"
#include "daemon/report/recorder.hpp"

namespace sandboxd {

class HostProbe;
class HostWatcher;
class Pool;
class SandboxNames;

namespace files {
class ChangeStore;
}
namespace net {
class QuestionBoard;
class Uplink;
} // namespace net

/// What all sandboxes share. The daemon owns each of these, and outlives every sandbox.
struct DaemonContext : LaunchContext, ReportContext {
    const PolicyCatalog& catalog;
    const OwnPaths& own;
    HostProbe& host;
    Pool& pool;
    net::Uplink& uplink;
    files::ChangeStore& changes;
    SandboxNames& names;
    HostWatcher& hostWatcher;
    net::QuestionBoard& questions;
};

} // namespace sandboxd
