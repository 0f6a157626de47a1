// The ways across the network boundary.

#include "common/policy/proxy_environment.hpp"
#include "common/sys/error.hpp"
#include "daemon/plan/plan_builder.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <set>

namespace sandboxd {
namespace {

constexpr std::uint16_t firstListenerPort = 3128;
constexpr std::uint16_t firstUnprivilegedPort = 1024;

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

std::vector<PortMapping> publishedPorts(const RunRequest& request) {
    std::vector<PortMapping> ports = request.publishAs;
    for (const std::uint16_t port : request.publish) {
        ports.push_back({port, port});
    }
    std::ranges::stable_sort(ports, {}, &PortMapping::host);
    std::vector<PortMapping> distinct;
    for (const PortMapping& port : ports) {
        if (port.host == 0 || port.inside == 0) {
            throw Error("port 0 cannot be published", "name the port that the workload listens on");
        }
        if (distinct.empty() || distinct.back().host != port.host) {
            distinct.push_back(port);
        } else if (distinct.back().inside != port.inside) {
            throw Error(fmt::format("the host's port {} would lead to both {} and {}", port.host,
                                    distinct.back().inside, port.inside),
                        "give each a port of its own");
        }
    }
    return distinct;
}

void planHostNetwork(const PlanBuilder& builder) {
    builder.plan.blueprint.jail.ownNetwork = false;
    builder.plan.blueprint.confinement.closeAbstractSockets = builder.abilities.landlock.works;
    if (!builder.abilities.landlock.works) {
        builder.notice("the host's abstract sockets are open to the workload: closing them needs the Landlock of "
                       "Linux 6.12");
    }
    for (const PortMapping& port : publishedPorts(builder.job.request)) {
        if (port.host != port.inside) {
            throw Error(
                fmt::format("port {} cannot be published as {}: the workload binds the host's ports itself",
                            port.inside, port.host),
                "have it listen on that port, or give it a network of its own with --set network.mode=loopback");
        }
    }
    if (!builder.job.request.publish.empty() || !builder.job.request.publishAs.empty()) {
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
    std::set<std::uint16_t> taken;
    for (const PortMapping& port : plan.published) {
        taken.insert(port.inside);
    }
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

    // Clients take "localhost" for the sandbox's own, so such an origin of a credential must answer there.
    std::map<const Credential*, std::uint16_t> localPorts;
    for (const Credential& credential : network.credentials) {
        const HostRule& origin = credential.url.origin;
        if (!credential.urlVariable && (origin.host == "localhost" || origin.host == "127.0.0.1") &&
            origin.port >= firstUnprivilegedPort && taken.insert(*origin.port).second) {
            localPorts[&credential] = *origin.port;
        }
    }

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
        const std::uint16_t port = credential.urlVariable ? freePort() : localPorts[&credential];
        plan.credentials.push_back({credential, keyOf(credential, builder), port});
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
    builder.plan.network.published = publishedPorts(builder.job.request);

    if (builder.job.request.runtime == Runtime::Unshare) {
        if (network.mode == NetworkMode::Allowlist || !network.hostPorts.empty() || !network.credentials.empty()) {
            builder.notice("the unshare runtime has no egress: network.hosts, hostPorts and credentials lead nowhere");
        }
        return;
    }
    builder.plan.network.policyId = builder.policy.id;
    builder.plan.network.policy = network;
    planListeners(builder);
    // With either of the two keys, the policy's own warning says so.
    if (!network.proxyEnv && !network.transparent && network.hostPorts.empty() &&
        std::ranges::any_of(network.hosts, isLoopbackOfClients)) {
        builder.caveat("the host's loopback is listed, but only for the egress socket; an ordinary client needs its "
                       "port in network.hostPorts");
    }
    if (network.mode == NetworkMode::Allowlist) {
        builder.layout.put(madeUp(EntryKind::EgressSocket, egressSocketPath));
        builder.layout.put(fromHost(EntryKind::Bind, SandboxPath(connectHelperInside),
                                    builder.files.inspect(builder.own.connectHelper)));
    }
}

} // namespace sandboxd
