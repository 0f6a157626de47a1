#pragma once

#include "common/sys/error.hpp"
#include "daemon/service/service.hpp"

namespace sandboxd {

/// Every service that the daemon knows, and what should be up. A service is never forgotten while the daemon runs.
class Services {
public:
    /// Starts those that were up when the daemon last ran.
    Services(const DaemonContext& context, CommandRegistry& commands, const ServiceStore& store);

    Task<ServiceUpResult> up(ServiceUpRequest request);
    Task<ServiceList> down(ServiceDownRequest request);
    Task<ServiceUpResult> restart(std::string id);

    [[nodiscard]] std::vector<ServiceInfo> list() const;
    [[nodiscard]] bool knows(const std::string& id) const { return services_.contains(id); }
    /// Throws Error for an id that was never seen.
    [[nodiscard]] Service& find(const std::string& id);
    [[nodiscard]] bool anyUp() const;

    /// Ends their lives, and leaves them to the next daemon. Await it before destruction.
    Task<> stop();

private:
    struct Proposal {
        ServiceDefinition definition;
        Variables secrets;
        std::vector<std::string> warnings;
    };

    Task<> propose(const ServiceUpRequest& request, Proposal& proposal);
    [[nodiscard]] std::optional<Error> conflictOf(const ServiceDefinition& wanted) const;
    /// Records the refusal that `source` leads to, and throws it.
    Task<> refuse(const Proposal& proposal, JobSource source);
    Task<bool> apply(Service& service, Proposal proposal);
    Service& add(ServiceDefinition definition);

    const DaemonContext& context_;
    CommandRegistry& commands_;
    const ServiceStore& store_;
    std::map<std::string, Service> services_;
    bool stopping_ = false;
};

} // namespace sandboxd
