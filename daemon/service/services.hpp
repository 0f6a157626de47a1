#pragma once

#include "common/sys/error.hpp"
#include "daemon/service/service.hpp"

namespace sandboxd {

/// Every service that the daemon knows, and what should be up. A service is never forgotten while the daemon runs.
class Services {
public:
    /// Starts those that were up when the daemon last ran.
    Services(const Facilities& facilities, Lives& lives, const ServiceStore& store);

    Task<rpc::ServiceUpResult> up(rpc::ServiceUpRequest request);
    Task<rpc::ServiceList> down(rpc::ServiceDownRequest request);
    Task<rpc::ServiceUpResult> restart(std::string id);

    [[nodiscard]] std::vector<rpc::ServiceInfo> list() const;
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

    Task<> propose(const rpc::ServiceUpRequest& request, Proposal& proposal);
    [[nodiscard]] std::optional<Error> conflictOf(const ServiceDefinition& wanted) const;
    /// Records the refusal that `source` leads to, and throws it.
    Task<> refuse(const Proposal& proposal, JobSource source);
    Task<bool> apply(Service& service, Proposal proposal);
    Service& add(ServiceDefinition definition);

    const Facilities& facilities_;
    Lives& lives_;
    const ServiceStore& store_;
    std::map<std::string, Service> services_;
    bool stopping_ = false;
};

} // namespace sandboxd
