// The command, its directory and its whole environment.

#include "common/policy/proxy_environment.hpp"
#include "common/sys/error.hpp"
#include "daemon/plan/missing.hpp"
#include "daemon/plan/plan_builder.hpp"
#include "daemon/plan/streams.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

bool holdsNul(const std::string& text) {
    return text.find('\0') != std::string::npos;
}

void admitVariable(Plan& plan, const Policy& policy, const CommandRequest& request, const std::string& asked,
                   bool byManifest) {
    const std::size_t equals = asked.find('=');
    const std::string name = asked.substr(0, equals);
    const auto inherited = request.callerEnvironment.find(name);
    const auto lists = [&](const std::string& entry) {
        return std::ranges::count(policy.process.allowedEnvironment, entry) != 0;
    };
    const auto leaveOut = [&](const std::string& why) {
        plan.notices.push_back(fmt::format("{} stays out: {}", name, why));
    };
    if (std::ranges::count(policy.network.credentials, name, &Credential::secret) != 0) {
        leaveOut("it is a credential, which the daemon adds to requests itself");
    } else if (std::ranges::count(ownVariables, name) != 0 ||
               std::ranges::count(policy.network.credentials, name, &Credential::urlVariable) != 0) {
        leaveOut("sandboxd sets it");
    } else if (name.empty() || (!lists(name) && (byManifest || !lists(anyVariable)))) {
        leaveOut(fmt::format("policy \"{}\" does not list it in process.allowedEnvironment{}", policy.id,
                             byManifest ? "" : "; add it with: " + setFlag("process.allowedEnvironment+=" + name)));
    } else if (equals == std::string::npos && inherited == request.callerEnvironment.end()) {
        leaveOut("it is not set");
    } else {
        setVariable(plan.process, name, equals == std::string::npos ? inherited->second : asked.substr(equals + 1));
    }
}

void setNetworkVariables(const PlanBuilder& builder) {
    ProcessSpec& process = builder.plan.process;
    if (builder.layout.has(SandboxPath(egressSocketPath))) {
        setVariable(process, "SANDBOX_EGRESS_SOCKET", egressSocketPath);
    }
    for (const CredentialPlan& planned : builder.plan.network.credentials) {
        const Credential& credential = planned.credential;
        setVariable(process, credential.secret, credential.placeholder.value_or("sandboxd-placeholder"));
        if (credential.urlVariable) {
            setVariable(process, *credential.urlVariable,
                        fmt::format("http://127.0.0.1:{}{}", planned.port, credential.url.path));
        }
    }
    if (const auto& service = builder.job.service) {
        if (service->port) {
            setVariable(process, "SANDBOX_PORT", std::to_string(*service->port));
        }
        if (service->transport == Transport::UnixSocket) {
            setVariable(process, "SANDBOX_SOCKET", fmt::format("{}/{}", serviceSocketDirectory, serviceSocketName));
        }
    }
}

} // namespace

void setVariable(ProcessSpec& process, const std::string& name, const std::string& value) {
    std::erase_if(process.environment, [&](const std::string& entry) { return entry.starts_with(name + '='); });
    process.environment.push_back(name + '=' + value);
}

std::string variableOf(const ProcessSpec& process, const std::string& name) {
    const auto found = std::ranges::find_if(process.environment,
                                            [&](const std::string& entry) { return entry.starts_with(name + '='); });
    return found == process.environment.end() ? "" : found->substr(name.size() + 1);
}

std::string homeInside(const Policy& policy) {
    const auto found = policy.process.environment.find("HOME");
    return found == policy.process.environment.end() ? "/home/sandbox" : found->second;
}

void noteSecrets(Plan& plan, const Policy& policy, const CommandRequest& request) {
    std::vector<std::string> asked = request.environment;
    std::ranges::transform(policy.network.credentials, std::back_inserter(asked), &Credential::secret);
    for (const std::string& entry : asked) {
        const std::size_t equals = entry.find('=');
        const auto inherited = request.callerEnvironment.find(entry);
        std::string value = equals != std::string::npos ? entry.substr(equals + 1) : "";
        if (inherited != request.callerEnvironment.end()) {
            value = inherited->second;
        }
        if (value.size() >= shortestSecret) {
            plan.secrets.emplace_back(std::move(value));
        }
    }
}

bool isRunnable(const std::vector<std::string>& command) {
    return !command.empty() && std::ranges::none_of(command, holdsNul);
}

void requireCommand(const CommandRequest& request) {
    if (request.command.empty()) {
        throw Error("there is no command to run", "give one after --");
    }
}

void applyCommand(Plan& plan, const Policy& policy, const CommandRequest& request, bool byManifest) {
    ProcessSpec& process = plan.process;
    process.command = request.command;
    applyStreams(process, policy, request);
    if (request.terminal && !policy.process.environment.contains("TERM")) {
        setVariable(process, "TERM", request.terminal->type);
    }
    for (const std::string& asked : request.environment) {
        admitVariable(plan, policy, request, asked, byManifest);
    }
    if (request.workdir) {
        process.directory =
            SandboxPath((HostPath(process.directory.string()) / *request.workdir).lexically_normal().native());
        if (std::ranges::any_of(process.environment,
                                [](const std::string& entry) { return entry.starts_with("PWD="); })) {
            setVariable(process, "PWD", process.directory.string());
        }
    }
    if (std::ranges::any_of(process.command, holdsNul) || std::ranges::any_of(process.environment, holdsNul)) {
        throw Error("an argument or a variable holds a NUL byte, which no program can be given");
    }
    if (request.timeoutSeconds == 0) {
        throw Error("the timeout must be at least 1 second");
    }
    if (request.timeoutSeconds && request.timeoutSeconds > plan.timeoutSeconds) {
        plan.notices.push_back(fmt::format("the timeout stays {} s: --timeout can only lower the policy's",
                                           plan.timeoutSeconds.value_or(0)));
    }
}

void planProcess(PlanBuilder& builder) {
    ProcessSpec& process = builder.plan.process;
    setVariable(process, "PATH", systemPath);
    setVariable(process, "HOME", homeInside(builder.policy));
    for (const auto& [name, value] : builder.variables) {
        setVariable(process, name, value);
    }
    if (const auto port = builder.plan.network.proxyPort) {
        for (const auto& [name, value] : proxyEnvironment(*port)) {
            setVariable(process, name, value);
            if (builder.policy.process.environment.contains(name)) {
                builder.notice(fmt::format("process.environment replaces {}, which network.proxyEnv would set to: {}",
                                           name, value));
            }
        }
    }
    for (const auto& [name, value] : builder.policy.process.environment) {
        setVariable(process, name, value);
    }
    setVariable(process, "SANDBOX_RUNTIME", nameOf(builder.job.request.runtime));
    setNetworkVariables(builder);
    if (!builder.job.request.name) {
        requireCommand(builder.job.request);
    } else if (builder.plan.timeoutSeconds) {
        builder.caveat(
            "the timeout holds for each command; what one leaves in the background runs until the sandbox stops");
    }
    applyCommand(builder.plan, builder.policy, builder.job.request, builder.job.service.has_value());
}

} // namespace sandboxd
