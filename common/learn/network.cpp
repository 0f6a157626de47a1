#include "common/document/document.hpp"
#include "common/learn/draft.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::learn {
namespace {

using evidence::EgressKind;

/// The workload chooses the targets, and the result must stay a policy that loads and that someone can read.
constexpr std::size_t maxLearnedHosts = 256;

struct Traffic {
    std::map<std::string, HostRule> hosts;
    std::set<std::uint16_t> hostPorts;
    std::set<std::string> credentialOrigins;
    std::set<std::string> refusedNames;
    std::size_t leftOut = 0;
    bool plainHttp = false;
    bool privateAddress = false;

    void add(const evidence::NetworkEvent& event) {
        HostRule target;
        try {
            target = parseHostRule(event.target);
        } catch (const Error&) {
            ++leftOut;
            return;
        }
        privateAddress |= !event.allowed && event.reason.find("network.allowPrivate") != std::string::npos;
        plainHttp |= event.kind == EgressKind::Http;
        const std::string spelled = toString(target);
        // With no port, an entry would admit them all.
        if (event.kind == EgressKind::Dns &&
            (refusedNames.size() < maxLearnedHosts || refusedNames.contains(spelled))) {
            refusedNames.insert(spelled);
        } else if (!target.port || (hosts.size() == maxLearnedHosts && !hosts.contains(spelled) && isProxied(event))) {
            ++leftOut;
        } else if (isProxied(event)) {
            hosts.emplace(spelled, target);
        } else if (event.kind == EgressKind::HostPort) {
            hostPorts.insert(*target.port);
        } else {
            credentialOrigins.insert(spelled);
        }
    }

    static bool isProxied(const evidence::NetworkEvent& event) {
        return event.kind == EgressKind::Connect || event.kind == EgressKind::Http;
    }
};

/// The totals go on where the events stop. They have no kind, so the ways out that are not hosts are told by target.
void addOmittedAttempts(Traffic& traffic, const evidence::Record& run, const NetworkPolicy& network) {
    if (run.omitted.networkEvents == 0 || !run.networkTotals) {
        return;
    }
    std::set<std::string> notHosts;
    for (const auto* ports : {&network.hostPorts, &run.network.hostPorts}) {
        for (const std::uint16_t port : *ports) {
            notHosts.insert(fmt::format("localhost:{}", port));
        }
    }
    for (const Credential& credential : network.credentials) {
        notHosts.insert(toString(credential.url.origin));
    }
    std::set<std::pair<std::string_view, bool>> listed;
    for (const evidence::NetworkEvent& event : run.networkEvents) {
        listed.emplace(event.target, event.allowed);
        if (event.kind == EgressKind::Credential) {
            notHosts.insert(event.target);
        }
    }
    for (const evidence::NetworkTotal& total : *run.networkTotals) {
        if (!listed.contains({total.target, total.allowed}) && !notHosts.contains(total.target)) {
            const bool isLookup = !total.allowed && total.target.find(':') == std::string::npos;
            traffic.add({.target = total.target,
                         .allowed = total.allowed,
                         .reason = total.reason,
                         .kind = isLookup ? EgressKind::Dns : EgressKind::Connect});
        }
    }
}

void dropUnused(NetworkPolicy& network, const Traffic& traffic) {
    network.hosts.clear();
    std::erase_if(network.hostPorts, [&](std::uint16_t port) { return !traffic.hostPorts.contains(port); });
    std::erase_if(network.credentials, [&](const Credential& credential) {
        return !traffic.credentialOrigins.contains(toString(credential.url.origin));
    });
}

void chooseMode(Draft& draft, const Traffic& traffic) {
    NetworkPolicy& network = draft.policy.network;
    const bool hadAllowlist = network.mode == NetworkMode::Allowlist;
    const bool callsOrigin =
        std::ranges::any_of(network.credentials, [](const Credential& credential) { return !credential.urlVariable; });
    if (network.hosts.empty() && !callsOrigin) {
        network.mode = network.mode == NetworkMode::Loopback ? NetworkMode::Loopback : NetworkMode::None;
        network.proxyEnv = network.transparent = false;
        network.unlisted = Unlisted::Deny;
        network.allowPrivate = !network.credentials.empty() && (network.allowPrivate || traffic.privateAddress);
        draft.say("network.mode", "No host was asked for.");
        return;
    }
    network.mode = NetworkMode::Allowlist;
    draft.say("network.hosts", "Each was asked for, whether or not it was let through.");
    if (!network.proxyEnv && (traffic.plainHttp || !hadAllowlist)) {
        network.proxyEnv = true;
        draft.say("network.proxyEnv", "Ordinary clients need this. One that uses SANDBOX_EGRESS_SOCKET does not.");
    }
    if (traffic.privateAddress) {
        network.allowPrivate = true;
        draft.say("network.allowPrivate", "A name led to an address that is not public.");
    }
}

} // namespace

void learnNetwork(Draft& draft, const Runs& runs) {
    NetworkPolicy& network = draft.policy.network;
    if (std::ranges::any_of(runs,
                            [](const auto* run) { return run->network.mode == nameOf(NetworkMode::Unrestricted); })) {
        network = {.mode = NetworkMode::Unrestricted,
                   .dns = network.mode == NetworkMode::Unrestricted ? network.dns : DnsMode::System};
        draft.say("network.mode",
                  "Traffic on the host's network is not recorded. To learn hosts, run under allowlist.");
        return;
    }
    Traffic traffic;
    for (const evidence::Record* run : runs) {
        for (const evidence::NetworkEvent& event : run->networkEvents) {
            traffic.add(event);
        }
        addOmittedAttempts(traffic, *run, network);
    }
    if (std::ranges::any_of(runs, [](const auto* run) { return run->omitted.networkEvents > 0; })) {
        draft.say("network", "The evidence kept only some of the attempts, so what was listed before stays.");
    } else {
        dropUnused(network, traffic);
    }
    if (!traffic.refusedNames.empty()) {
        draft.say("network", fmt::format("These were looked up and refused, so their ports are not known: {}.",
                                         fmt::join(traffic.refusedNames, ", ")));
    }
    if (traffic.leftOut > 0) {
        draft.say("network", fmt::format("Attempts left out as malformed, or past the limit of {} hosts: {}.",
                                         maxLearnedHosts, traffic.leftOut));
    }
    for (const auto& [spelled, host] : traffic.hosts) {
        if (std::ranges::count(network.hosts, host) == 0) {
            network.hosts.push_back(host);
        }
    }
    chooseMode(draft, traffic);
    const bool needsNames = !network.credentials.empty() || !std::ranges::all_of(network.hosts, &HostRule::isAddress);
    if (needsNames || network.dns == DnsMode::System) {
        network.dns = DnsMode::Allowlist;
    }
}

} // namespace sandboxd::learn
