// The ways across the network boundary.

#include "common/policy/proxy_environment.hpp"
#include "common/sys/error.hpp"
#include "daemon/plan/plan_builder.hpp"

#include <fmt/format.h>
#include <set>

namespace sandboxd {
namespace {

constexpr std::uint16_t firstListenerPort = 3128;

void checkPublishing(const ServiceManifest& service, const Policy& policy) {
    const bool hostNetwork = policy.network.mode == NetworkMode::Unrestricted;
    if (service.transport == Transport::Tcp && service.publish == Publish::Direct && !hostNetwork) {
        throw Error(fmt::format("service \"{}\" binds its port itself (publish: direct), but policy \"{}\" gives it a "
                                "network of its own ({}), where nobody could reach it",
                                service.id, policy.id, nameOf(policy.network.mode)),
                    "set \"publish: proxy\" in its manifest, or name a policy with the host's network "
                    "(network.mode: unrestricted), as in -p service-sandbox");
    }
    if (service.transport == Transport::Tcp && service.publish != Publish::Direct && hostNetwork) {
        throw Error(fmt::format("service \"{}\" has \"publish: {}\", but under policy \"{}\" it shares the host's "
                                "network (unrestricted), and would take the host's port itself",
                                service.id, nameOf(service.publish), policy.id),
                    "set \"publish: direct\" in its manifest, or name a policy with a network of its own, as in "
                    "-p service-isolated");
    }
}

void planHostNetwork(const PlanBuilder& builder) {
    builder.plan.blueprint.jail.ownNetwork = false;
    builder.plan.blueprint.confinement.closeAbstractSockets = builder.abilities.landlock.works;
    if (!builder.abilities.landlock.works) {
        builder.notice("the host's abstract sockets are open to the workload: closing them needs the Landlock of "
                       "Linux 6.12");
    }
    if (!builder.job.request.publish.empty()) {
        builder.notice("--publish has nothing to do: the workload binds the host's ports itself");
    }
}

Secret keyOf(const Credential& credential, const PlanBuilder& builder) {
    const auto& variables = builder.job.request.callerEnvironment;
    const auto found = variables.find(credential.secret);
    if (found == variables.end() || found->second.empty()) {
        throw Error(
            fmt::format("policy \"{}\" needs the key in {}, which is not set", builder.policy.id, credential.secret),
            "export it, and try again");
    }
    return Secret(found->second);
}

void planListeners(const PlanBuilder& builder) {
    const NetworkPolicy& network = builder.policy.network;
    NetworkPlan& plan = builder.plan.network;
    std::set<std::uint16_t> taken(plan.published.begin(), plan.published.end());
    if (builder.job.service && builder.job.service->transport == Transport::Tcp) {
        taken.insert(builder.job.service->port.value_or(0));
    }
    for (const std::uint16_t port : network.hostPorts) {
        if (taken.contains(port)) {
            throw Error(fmt::format("port {} is both the workload's own and in network.hostPorts", port),
                        "choose another port for one of them");
        }
    }
    plan.hostPorts = network.hostPorts;
    taken.insert(network.hostPorts.begin(), network.hostPorts.end());

    const auto freePort = [&] {
        std::uint16_t port = firstListenerPort;
        while (!taken.insert(port).second) {
            ++port;
        }
        return port;
    };
    if (network.mode == NetworkMode::Allowlist && network.proxyEnv) {
        plan.proxyPort = freePort();
    }
    for (const Credential& credential : network.credentials) {
        plan.credentials.push_back({credential, keyOf(credential, builder), freePort()});
    }
}

} // namespace

void planNetwork(PlanBuilder& builder) {
    const NetworkPolicy& network = builder.policy.network;
    if (builder.job.service) {
        checkPublishing(*builder.job.service, builder.policy);
    }
    if (network.mode == NetworkMode::Unrestricted) {
        planHostNetwork(builder);
        return;
    }
    const std::set<std::uint16_t> published(builder.job.request.publish.begin(), builder.job.request.publish.end());
    if (published.contains(0)) {
        throw Error("port 0 cannot be published", "name the port that the workload listens on");
    }
    builder.plan.network.published.assign(published.begin(), published.end());

    if (builder.job.request.runtime == Runtime::Unshare) {
        if (network.mode == NetworkMode::Allowlist || !network.hostPorts.empty() || !network.credentials.empty()) {
            builder.notice("the unshare runtime has no egress: network.hosts, hostPorts and credentials lead nowhere");
        }
        return;
    }
    planListeners(builder);
    if (network.mode == NetworkMode::Allowlist) {
        builder.layout.put(madeUp(EntryKind::EgressSocket, egressSocketPath));
        builder.layout.put(fromHost(EntryKind::Bind, SandboxPath(connectHelperInside),
                                    builder.files.inspect(builder.own.connectHelper)));
    }
}

} // namespace sandboxd
