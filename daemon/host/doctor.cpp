#include "daemon/host/doctor.hpp"

#include "daemon/cgroup/cgroups.hpp"
#include "daemon/host_files/local_files.hpp"
#include "daemon/plan/plan.hpp"

namespace sandboxd {
namespace {

Finding findIdentity(const HostAbilities& abilities) {
    if (!abilities.realRoot) {
        return {.name = "unprivileged", .works = true, .mechanism = "the daemon runs as an ordinary user"};
    }
    return {.name = "unprivileged", .reason = realRootCaveat, .remedy = "run sandboxd as an ordinary user"};
}

Finding findUserNamespaces(const HostAbilities& abilities) {
    return {.name = "user-namespaces",
            .works = true,
            .mechanism = abilities.restrictsUserNamespaces
                             ? "restricted here, so a sandbox gets none unless syscalls.allow lists unshare"
                             : "open to every program here; the strict syscalls profile denies them"};
}

} // namespace

DoctorResult examineHost(const HostAbilities& abilities, const OwnPaths& own) {
    DoctorResult result{
        .ok = abilities.native.works,
        .runtimes = {abilities.bwrap, abilities.unshare, abilities.native},
        .host = {findIdentity(abilities), abilities.landlock, cgroup::lingering(), findUserNamespaces(abilities)}};
    LocalFiles files;
    const std::map<Control, const Finding*> controllers{{Control::Memory, &abilities.memory},
                                                        {Control::Processes, &abilities.processes},
                                                        {Control::Cpu, &abilities.cpu}};
    for (const ControlFate& fate : makePlan(Job(), abilities, own, files).controls) {
        if (!result.ok) {
            result.controls.push_back({.name = nameOf(fate.control),
                                       .reason = "it needs the native runtime",
                                       .remedy = abilities.native.remedy});
            continue;
        }
        // A plan names a controller with its policy's figure, and this is about no policy.
        const auto controller = controllers.find(fate.control);
        const auto& mechanism =
            fate.effective && controller != controllers.end() ? controller->second->mechanism : fate.mechanism;
        result.controls.push_back({nameOf(fate.control), fate.effective, mechanism, fate.reason, fate.remedy});
    }
    return result;
}

} // namespace sandboxd
