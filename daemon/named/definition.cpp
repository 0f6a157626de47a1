#include "daemon/named/definition.hpp"

#include "common/sys/error.hpp"
#include "common/sys/user_paths.hpp"
#include "common/text/text.hpp"
#include "daemon/definitions/job_loader.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tuple>

namespace sandboxd {
namespace {

std::string nameInEntry(const std::string& entry) {
    return entry.substr(0, entry.find('='));
}

std::vector<std::string> credentialNames(const Policy& policy) {
    std::vector<std::string> names;
    std::ranges::transform(policy.network.credentials, std::back_inserter(names), &Credential::secret);
    return names;
}

} // namespace

void requireSandboxName(const std::string& name) {
    if (!isId(name)) {
        throw Error(fmt::format("\"{}\" cannot be a sandbox's name", name),
                    "use up to 64 lower-case letters, digits and hyphens");
    }
    if (name == "last") {
        throw Error("\"last\" always means the newest run", "choose another name");
    }
}

RunRequest sandboxRequest(RunRequest request) {
    if (!request.name) {
        throw Error("a sandbox needs a name");
    }
    requireSandboxName(*request.name);
    if (request.workload || request.learn) {
        throw Error("a workload's manifest, and a run to learn from, get a sandbox of their own", "leave out the name");
    }
    if (request.continue_) {
        throw Error("a named sandbox cannot take over a run's pending changes",
                    "apply them first, or continue without a name: sandboxctl run --continue " + *request.continue_);
    }
    request.command.clear();
    request.terminal.reset();
    request.stdin_.reset();
    request.pipes.clear();
    request.io = Io::Descriptors;
    request.detach = false;
    return request;
}

Job firstJobOf(const PolicyCatalog& catalog, RunRequest request) {
    Job job = loadJob(catalog, std::move(request));
    std::vector<std::string> names = credentialNames(job.policy());
    std::ranges::copy_if(job.request.environment, std::back_inserter(names), [](const std::string& entry) {
        return entry.find_first_of("=/") == std::string::npos && !entry.empty() && !entry.starts_with('.');
    });
    job.request.callerEnvironment.merge(findSecrets(names, job.request.callerEnvironment));
    return job;
}

SandboxDefinition defineSandbox(const PlannedJob& first) {
    const Job& job = first.job;
    SandboxDefinition definition{.name = job.request.name.value(),
                                 .created = timestampOf(),
                                 .policy = policyToJsonText(job.policy()),
                                 .policyId = job.policy().id,
                                 .policyFiles = job.loaded.files,
                                 .request = job.request,
                                 .namedPolicy = job.namedPolicy};
    RunRequest& request = definition.request;
    request.caller.project = first.plan.project;
    const Variables inherited = std::exchange(request.callerEnvironment, {});
    for (const std::string& asked : std::exchange(request.environment, {})) {
        const std::string name = nameInEntry(asked);
        const auto found = inherited.find(asked);
        const std::string entry = found == inherited.end() ? asked : name + '=' + found->second;
        if (std::ranges::count(first.plan.process.environment, entry) == 0) {
            continue; // the policy kept it out
        }
        if (entry == asked && entry.size() - name.size() - 1 < shortestSecret) {
            request.environment.push_back(entry);
        } else {
            definition.secrets.push_back(name);
        }
    }
    return definition;
}

void requireSameFiles(const SandboxDefinition& present, const SandboxDefinition& next) {
    const auto homeOf = [](const SandboxDefinition& definition) {
        return policyFromText(definition.policy, "the policy of sandbox " + definition.name).filesystem.home;
    };
    const bool sameProject = present.request.caller.project == next.request.caller.project;
    if (!sameProject || homeOf(present) != homeOf(next)) {
        throw Error(fmt::format("there is a sandbox \"{}\" already, with another {}", present.name,
                                sameProject ? "home" : "project"),
                    "choose another --name, or remove it with: sandboxctl rm " + present.name);
    }
}

bool grantsTheSame(const SandboxDefinition& left, const SandboxDefinition& right) {
    const auto summaryOf = [](const SandboxDefinition& definition) {
        const RunRequest& request = definition.request;
        std::vector<std::string> lists;
        lists.reserve(request.mounts.size() + request.publish.size() + request.publishAs.size());
        for (const MountRequest& mount : request.mounts) {
            lists.push_back(fmt::format("{} {}:{}", nameOf(mount.mode), mount.host.native(),
                                        mount.inside.value_or(SandboxPath()).string()));
        }
        for (const std::uint16_t port : request.publish) {
            lists.push_back(fmt::format("{0}:{0}", port));
        }
        for (const PortMapping port : request.publishAs) {
            lists.push_back(fmt::format("{}:{}", port.host, port.inside));
        }
        return std::tuple(definition.policy, request.runtime, request.cwd, request.workdir, request.out,
                          request.timeoutSeconds, lists);
    };
    return summaryOf(left) == summaryOf(right);
}

Job jobOf(const SandboxDefinition& definition, const CommandRequest& command) {
    LoadedPolicy loaded{policyFromText(definition.policy, "the policy of sandbox " + definition.name),
                        definition.policyFiles};
    Variables given = command.callerEnvironment;
    for (const std::string& entry : command.environment) {
        if (const std::string name = nameInEntry(entry); name != entry) {
            given[name] = entry.substr(name.size() + 1);
        }
    }
    std::vector<std::string> names = credentialNames(loaded.policy);
    names.insert(names.end(), definition.secrets.begin(), definition.secrets.end());

    RunRequest request = definition.request;
    request.name = definition.name;
    request.io = Io::Descriptors;
    request.environment.insert(request.environment.end(), definition.secrets.begin(), definition.secrets.end());
    request.callerEnvironment = findSecrets(names, given);
    std::erase_if(names, [&](const std::string& name) { return request.callerEnvironment.contains(name); });
    if (!names.empty()) {
        throw Error(fmt::format("sandbox \"{}\" cannot start again without {}, whose value is never stored",
                                definition.name, fmt::join(names, ", ")),
                    fmt::format("export it, pass it with -e, or store it in {} (mode 0600)",
                                (user_paths::secrets() / names.front()).native()));
    }
    for (const std::string& name : definition.secrets) {
        if (std::ranges::count(command.environment, name, nameInEntry) == 0) {
            loaded.warnings.push_back(fmt::format("sandbox {} starts again with {} from {}", definition.name, name,
                                                  given.contains(name) ? "your environment" : "the secrets folder"));
        }
    }
    Job job = jobWith(std::move(loaded), std::move(request));
    addSavedHosts(job, definition.namedPolicy);
    return job;
}

} // namespace sandboxd
