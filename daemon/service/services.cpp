#include "daemon/service/services.hpp"

#include "common/sys/error.hpp"
#include "common/text/text.hpp"
#include "daemon/definitions/job_loader.hpp"
#include "daemon/definitions/names.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/plan/describe.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

JobSource refusalOf(const Error& error) {
    return [why = std::string(error.what())]() -> Job { throw Error(why); };
}

Task<> takeDownInTurn(Service& service, std::optional<std::string>& failure) {
    const AsyncMutex::Lock lock = co_await service.operations().lock();
    try {
        co_await service.takeDown();
    } catch (const Error& error) {
        failure = fmt::format("service \"{}\" is down, but may come back with the next daemon: {}",
                              service.definition().manifest.id, error.what());
    }
}

Task<ServiceUpResult> resultOnceHealthy(Service& service, bool changed) {
    co_await service.becomesHealthy();
    const std::shared_ptr<Command> run = service.running();
    co_return ServiceUpResult{service.info(), changed, describeGrants(run->job(), run->plan()),
                              run->recorder()->openingNotices()};
}

} // namespace

Services::Services(const DaemonContext& context, CommandRegistry& commands, const ServiceStore& store)
    : context_(context), commands_(commands), store_(store) {
    for (StoredService& stored : store_.load()) {
        Service& service = add(std::move(stored.definition));
        try {
            if (stored.up) {
                service.recover();
            }
        } catch (const Error& error) {
            log::warn("service {} cannot come back: {}", service.definition().manifest.id, error.what());
        }
    }
}

Service& Services::add(ServiceDefinition definition) {
    const std::string id = definition.manifest.id;
    context_.names.claim(id, SandboxNames::Holder::Service);
    return services_.try_emplace(id, context_, commands_, store_, std::move(definition)).first->second;
}

Task<> Services::propose(const ServiceUpRequest& request, Proposal& proposal) {
    ServiceDefinition& wanted = proposal.definition;
    const auto knownPath =
        knows(request.service) ? std::optional(find(request.service).definition().path) : std::nullopt;
    auto readManifest = [&] {
        wanted.path = findServiceDirectory(request, knownPath);
        wanted.manifest = loadServiceManifest(wanted.path);
    };
    co_await context_.workers.run(readManifest);

    // A list that lacks the default is from before it, when bubblewrap was the default.
    if (const auto& listed = wanted.manifest.runtimes; !listed.empty() && std::ranges::count(listed, "native") == 0) {
        wanted.runtime = Runtime::Bwrap;
    }
    // Naming it again, without the options, means it as it was brought up.
    if (const auto known = services_.find(wanted.manifest.id);
        known != services_.end() && known->second.definition().path == wanted.path) {
        if (known->second.isUp() || knownPath) {
            wanted.namedPolicy = known->second.definition().namedPolicy;
        }
        if (known->second.isUp()) {
            wanted.runtime = known->second.definition().runtime;
        }
    }
    wanted.runtime = request.runtime.value_or(wanted.runtime);
    if (request.policy) {
        wanted.namedPolicy =
            isId(*request.policy) ? *request.policy : absoluteFor(request.cwd, *request.policy).native();
    }
    wanted.policyId = wanted.namedPolicy.value_or(wanted.manifest.policy.value_or("default"));
    auto readPolicy = [&] {
        LoadedPolicy loaded = loadServicePolicy(context_.catalog, wanted.manifest, wanted.namedPolicy);
        wanted.policy = policyToJsonText(loaded.policy);
        wanted.policyId = loaded.policy.id;
        wanted.policyFiles = std::move(loaded.files);
        proposal.warnings = std::move(loaded.warnings);
        for (const auto& [name, value] : gatherSecrets(wanted.manifest, loaded.policy, request.callerEnvironment)) {
            wanted.secrets.push_back(name);
            if (request.callerEnvironment.contains(name)) {
                proposal.secrets.emplace(name, value);
            }
        }
    };
    co_await context_.workers.run(readPolicy);
}

std::optional<Error> Services::conflictOf(const ServiceDefinition& wanted) const {
    for (const auto& [id, service] : services_) {
        const ServiceDefinition& other = service.definition();
        const std::string remedy = "stop it with: sandboxctl service down " + id;
        if (service.isUp() && id == wanted.manifest.id && other.path != wanted.path) {
            return Error(fmt::format("a service \"{}\" is up already, from {}", id, other.path.native()), remedy);
        }
        if (service.isUp() && id != wanted.manifest.id && other.manifest.port == wanted.manifest.port &&
            other.manifest.publish != Publish::None && wanted.manifest.publish != Publish::None) {
            return Error(fmt::format("port {} is in use by service \"{}\"", other.manifest.port.value_or(0), id),
                         remedy);
        }
    }
    return std::nullopt;
}

Task<> Services::refuse(const Proposal& proposal, JobSource source) {
    const auto run = beginRun(context_, commands_, std::move(source),
                              {proposal.definition.policyId, proposal.definition.manifest.id});
    const bool started = co_await run->started();
    if (started) {
        run->cancel("it was refused a moment before; try again");
    }
    co_await run->ended();
    throw Error(run->result().evidence.result.reason);
}

Task<ServiceUpResult> Services::up(ServiceUpRequest request) {
    Proposal proposal;
    JobSource refusal;
    try {
        co_await propose(request, proposal);
        context_.names.requireFree(proposal.definition.manifest.id, SandboxNames::Holder::Service);
        if (const auto conflict = conflictOf(proposal.definition)) {
            refusal = refusalOf(*conflict);
        }
    } catch (const Error& error) {
        if (proposal.definition.manifest.id.empty()) {
            throw;
        }
        refusal = refusalOf(error);
    }
    if (refusal) {
        co_await refuse(proposal, refusal);
    }
    Service& service = add(proposal.definition);
    std::vector<std::string> warnings = std::move(proposal.warnings);
    const bool changed = co_await apply(service, std::move(proposal));
    ServiceUpResult result = co_await resultOnceHealthy(service, changed);
    result.notices.insert(result.notices.begin(), warnings.begin(), warnings.end());
    co_return result;
}

Task<bool> Services::apply(Service& service, Proposal proposal) {
    const AsyncMutex::Lock lock = co_await service.operations().lock();
    co_await service.finishLeaving();
    if (const auto conflict = conflictOf(proposal.definition)) {
        const JobSource refusal = refusalOf(*conflict);
        co_await refuse(proposal, refusal);
    }
    if (service.isUp()) {
        // A caller who has not exported its secrets again does not mean to take them away.
        ServiceDefinition same = service.definition();
        if (std::ranges::includes(same.secrets, proposal.definition.secrets)) {
            same.secrets = proposal.definition.secrets;
        }
        if (same == proposal.definition) {
            const bool restarts = service.isWaiting() || service.hasOtherSecrets(proposal.secrets);
            if (restarts) {
                service.restart(proposal.secrets);
            }
            co_return restarts;
        }
        // What runs is not given up for something that cannot.
        const JobSource source = [proposal] { return jobOf(proposal.definition, proposal.secrets); };
        const PlannedJob planned = co_await planJob(context_, source);
        if (planned.plan.refusal) {
            co_await refuse(proposal, source);
        }
        co_await service.takeDown();
    }
    if (stopping_) {
        throw Error("the daemon is stopping");
    }
    co_await service.bringUp(std::move(proposal.definition), std::move(proposal.secrets));
    co_return true;
}

Task<ServiceList> Services::down(ServiceDownRequest request) {
    if (!request.all && request.ids.empty()) {
        throw Error("no service was named", "give an id, or --all");
    }
    std::vector<Service*> chosen;
    chosen.reserve(request.ids.size());
    for (const std::string& id : request.ids) {
        chosen.push_back(&find(id));
    }
    for (auto& [id, service] : services_) {
        if (request.all && service.state() != ServiceState::Stopped) {
            chosen.push_back(&service);
        }
    }
    // Together, so that their grace times overlap.
    std::optional<std::string> failure;
    TaskGroup stops(context_.loop);
    for (Service* service : chosen) {
        stops.spawn(takeDownInTurn(*service, failure));
    }
    co_await withCleanup(stops.join(), stops.join());
    if (failure) {
        throw Error(*failure);
    }
    ServiceList list;
    std::ranges::transform(chosen, std::back_inserter(list.services), &Service::info);
    co_return list;
}

Task<ServiceUpResult> Services::restart(std::string id) {
    Service& service = find(id);
    {
        const AsyncMutex::Lock lock = co_await service.operations().lock();
        co_await service.finishLeaving();
        if (stopping_) {
            throw Error("the daemon is stopping");
        }
        if (service.isUp()) {
            service.restart();
        } else {
            Variables none;
            co_await service.bringUp(service.definition(), std::move(none));
        }
    }
    co_return co_await resultOnceHealthy(service, true);
}

std::vector<ServiceInfo> Services::list() const {
    std::vector<ServiceInfo> infos;
    infos.reserve(services_.size());
    for (const auto& [id, service] : services_) {
        infos.push_back(service.info());
    }
    return infos;
}

Service& Services::find(const std::string& id) {
    const auto found = services_.find(id);
    if (found == services_.end()) {
        throw Error(fmt::format("there is no service \"{}\"", id), "see: sandboxctl service list");
    }
    return found->second;
}

bool Services::anyUp() const {
    return std::ranges::any_of(services_, [](const auto& entry) { return entry.second.isUp(); });
}

Task<> Services::stop() {
    stopping_ = true;
    std::vector<Task<>> endings;
    for (auto& [id, service] : services_) {
        const AsyncMutex::Lock lock = co_await service.operations().lock();
        endings.push_back(service.suspend());
    }
    for (Task<>& ending : endings) {
        co_await std::move(ending);
    }
}

} // namespace sandboxd
