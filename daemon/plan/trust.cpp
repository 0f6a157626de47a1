// The hosts whose TLS the daemon ends, and the files and variables by which clients come to trust it.

#include "common/policy/names.hpp"
#include "common/sys/root_certificates.hpp"
#include "daemon/plan/plan_builder.hpp"
#include "daemon/plan/planned_root.hpp"

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <utility>

namespace sandboxd {
namespace {

constexpr const char* allRootsInside = "/run/sandbox/trust/bundle.pem";
constexpr const char* extraRootsInside = "/run/sandbox/trust/extra.pem";
constexpr const char* javaRootsInside = "/run/sandbox/trust/cacerts";

constexpr std::array systemJavaLists{"/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts"};

/// The last two add to a list that the client brings.
constexpr auto trustVariables = std::to_array<std::pair<const char*, const char*>>({
    {"SSL_CERT_FILE", allRootsInside},
    {"CURL_CA_BUNDLE", allRootsInside},
    {"GIT_SSL_CAINFO", allRootsInside},
    {"REQUESTS_CA_BUNDLE", allRootsInside},
    {"PIP_CERT", allRootsInside},
    {"CARGO_HTTP_CAINFO", allRootsInside},
    {"AWS_CA_BUNDLE", allRootsInside},
    {"NODE_EXTRA_CA_CERTS", extraRootsInside},
    {"DENO_CERT", extraRootsInside},
});

class TrustPlanner {
public:
    explicit TrustPlanner(PlanBuilder& builder) : builder_(builder), root_(builder.layout, builder.files, false) {}

    void plan() {
        std::string system;
        for (const char* path : systemRootLists) {
            system = system.empty() ? textAt(path) : system;
        }
        std::string own;
        for (const auto& [name, file] : trustVariables) {
            own += redirect(name, file);
        }
        pointJavaAtRoots();
        for (const char* path : systemRootLists) {
            cover({root_.follow(path).path, false, system});
        }
        for (const char* path : systemJavaLists) {
            cover({root_.follow(path).path, true, system});
        }
        add({SandboxPath(allRootsInside), false, system + '\n' + own});
        add({SandboxPath(javaRootsInside), true, system + '\n' + own});
        add({SandboxPath(extraRootsInside), false, own});
    }

private:
    /// What the workload itself would read there, so nothing that is hidden.
    std::string textAt(const std::string& path) {
        const PlannedFile file = root_.follow(HostPath(builder_.plan.process.directory.string()) / path);
        return file.kind == FileKind::Regular && file.host ? builder_.files.contents(*file.host) : "";
    }

    /// Returns the authorities that the user had named in the variable.
    std::string redirect(const std::string& name, const std::string& file) {
        const std::string given = variableOf(builder_.plan.process, name);
        const std::string roots = given.empty() ? "" : textAt(given);
        if (given.empty() || !roots.empty()) {
            setVariable(builder_.plan.process, name, file);
        } else if (given != allRootsInside && given != extraRootsInside) {
            builder_.notice(fmt::format("{} names no file that is mounted, so it stays as it is, and its clients may "
                                        "not trust the hosts that are read; that file must also hold {}",
                                        name, extraRootsInside));
        }
        return roots + '\n';
    }

    /// Of two such options the later wins, so one of the user's still does.
    void pointJavaAtRoots() {
        const std::string given = variableOf(builder_.plan.process, "JAVA_TOOL_OPTIONS");
        setVariable(builder_.plan.process, "JAVA_TOOL_OPTIONS",
                    fmt::format("-Djavax.net.ssl.trustStore={}{}{}", javaRootsInside, given.empty() ? "" : " ", given));
        const std::string all = given + variableOf(builder_.plan.process, "JDK_JAVA_OPTIONS");
        if (all.find("javax.net.ssl.trustStore=") != std::string::npos) {
            builder_.notice("Java is given a trust store of its own, so it will not trust the hosts that are read; "
                            "name your authorities in SSL_CERT_FILE instead, which reaches Java too");
        }
    }

    /// For clients that read no variable.
    void cover(TrustFile file) {
        const PlannedFile found = root_.follow(file.inside.string());
        const RootEntry* mount = builder_.layout.mountOf(file.inside);
        if (found.kind != FileKind::Regular || !found.host || mount->writable) {
            return;
        }
        RootEntry entry = madeUp(EntryKind::File, file.inside.string());
        if (mount->inside != file.inside) {
            entry = fromHost(EntryKind::Mask, file.inside, builder_.files.inspect(*found.host));
            entry.standIn.emplace();
        }
        builder_.layout.put(std::move(entry));
        builder_.plan.network.trust.push_back(std::move(file));
    }

    void add(TrustFile file) {
        builder_.layout.put(madeUp(EntryKind::File, file.inside.string()));
        builder_.plan.network.trust.push_back(std::move(file));
    }

    PlanBuilder& builder_;
    PlannedRoot root_;
};

} // namespace

void planTrust(PlanBuilder& builder) {
    if (!builder.layout.has(SandboxPath(egressSocketPath))) {
        return;
    }
    std::vector<HostRule>& hosts = builder.plan.network.readHosts;
    for (const RequestRule& rule : builder.policy.network.rules) {
        if (const HostRule host{rule.host.host, rule.host.isAddress}; std::ranges::count(hosts, host) == 0) {
            hosts.push_back(host);
        }
    }
    for (const Credential& credential : builder.policy.network.credentials) {
        const HostRule& origin = credential.url.origin;
        const HostRule wholeHost{origin.host, origin.isAddress};
        if (!credential.urlVariable && std::ranges::count(hosts, origin) + std::ranges::count(hosts, wholeHost) == 0) {
            hosts.push_back(origin);
        }
    }
    if (!hosts.empty()) {
        TrustPlanner(builder).plan();
    }
}

} // namespace sandboxd
