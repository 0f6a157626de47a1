#pragma once

#include "daemon/check/canaries.hpp"
#include "daemon/plan/plan.hpp"

#include <functional>

// The probes as data: what each tries, and how the policy is changed for it.
namespace sandboxd::check {

using PolicyChange = std::function<void(Policy&)>;

struct Probe {
    Control control = Control::Filesystem;
    std::string name;
    /// For sandboxd-probe.
    std::vector<std::string> arguments;
    /// Sets the scene, such as a small limit.
    PolicyChange prepare;
    /// Then turns the control off. Where no key can, there is none, and the probe is tried outside any sandbox.
    PolicyChange lift;
    /// The plan reports it as stopped even when its control is not effective.
    bool promised = false;
    /// Why it is not tried.
    std::optional<std::string> exemption;
};

/// What the probes are chosen for.
struct Subject {
    const Policy& policy;
    const Plan& plan;
    const Canaries& canaries;
    HostPath controlSocket;
};

/// Lifted, it succeeds only if all parts of `network.transparent` work.
Probe unlistedPortProbe(const Canaries& canaries);

/// In the order of `Control`.
std::vector<Probe> probesFor(const Subject& subject);

/// `job` with the probe as its command, and with nothing else in the probe's way.
Job jobFor(Job job, const Probe& probe);

} // namespace sandboxd::check
