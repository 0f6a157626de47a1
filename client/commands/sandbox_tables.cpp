#include "client/commands/sandbox_tables.hpp"

#include "client/output/wording.hpp"
#include "common/text/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd::client {
namespace {

Cell serviceStateCell(rpc::ServiceState state) {
    using enum rpc::ServiceState;
    if (state == Healthy) {
        return {nameOf(state), Tone::Good};
    }
    if (state == Stopped || state == Exited) {
        return {nameOf(state), Tone::Faint};
    }
    return {nameOf(state), state == Unhealthy || state == CrashLoop || state == Failed ? Tone::Bad : Tone::Warning};
}

Cell missingCell(const std::vector<Control>& controls) {
    std::string names;
    for (const Control control : controls) {
        names += (names.empty() ? "" : ",") + nameOf(control);
    }
    return {names, Tone::Warning};
}

Cell memoryCell(const rpc::Usage& usage) {
    return usage.memoryBytes ? humanBytes(*usage.memoryBytes) : "";
}

Cell tasksCell(const rpc::Usage& usage) {
    return usage.tasks ? std::to_string(*usage.tasks) : "";
}

Cell cpuCell(const rpc::Usage& usage) {
    return usage.cpuUsageUsec ? fmt::format("{:.1f}s", static_cast<double>(*usage.cpuUsageUsec) / 1e6) : "";
}

} // namespace

Table serviceTable(const std::vector<rpc::ServiceInfo>& services) {
    Table table(
        {"SERVICE", "STATE", "POLICY", "PORT", "UP", "RESTARTS", "MEMORY", "TASKS", "CPU", "MISSING", "DETAIL"});
    for (const auto& service : services) {
        table.add({service.id, serviceStateCell(service.state), service.policy,
                   service.port && service.address ? std::to_string(*service.port) : "",
                   service.uptimeSeconds ? humanSeconds(*service.uptimeSeconds) : "",
                   service.restarts != 0 ? std::to_string(service.restarts) : "", memoryCell(service),
                   tasksCell(service), cpuCell(service), missingCell(service.missingControls),
                   shortened(service.detail.value_or(""), 200)});
    }
    return table;
}

Table sandboxTable(const std::vector<rpc::SandboxInfo>& sandboxes) {
    Table table({"SANDBOX", "STATE", "POLICY", "PORT", "UP", "COMMANDS", "MEMORY", "TASKS", "CPU", "DIRECTORY"});
    for (const auto& sandbox : sandboxes) {
        const Tone tone = sandbox.state == rpc::SandboxState::Running   ? Tone::Good
                          : sandbox.state == rpc::SandboxState::Stopped ? Tone::Faint
                                                                        : Tone::Warning;
        table.add({sandbox.name, Cell(nameOf(sandbox.state), tone), sandbox.policy,
                   fmt::to_string(fmt::join(sandbox.ports, ",")),
                   sandbox.uptimeSeconds ? humanSeconds(*sandbox.uptimeSeconds) : "",
                   sandbox.commands != 0 ? std::to_string(sandbox.commands) : "", memoryCell(sandbox),
                   tasksCell(sandbox), cpuCell(sandbox), sandbox.directory.value_or("").native()});
    }
    return table;
}

Table runTable(const std::vector<rpc::RunInfo>& runs) {
    Table table({"RUN", "STATE", "SANDBOX", "POLICY", "PORT", "UP", "MEMORY", "TASKS", "CPU", "MISSING", "COMMAND"});
    for (const auto& run : runs) {
        table.add({run.runId,
                   Cell(run.detached && run.state == "running" ? "detached" : run.state,
                        run.state == "running" ? Tone::Good : Tone::Warning),
                   run.sandbox.value_or(""), run.policy, fmt::to_string(fmt::join(run.ports, ",")),
                   humanSeconds(run.uptimeSeconds), memoryCell(run), tasksCell(run), cpuCell(run),
                   missingCell(run.missingControls), shortened(shellWords(run.command), 60)});
    }
    return table;
}

Table pendingTable(const std::vector<rpc::PendingChanges>& pending) {
    Table table({"CHANGES OF", "SINCE", "FILES", "IN"});
    for (const auto& changes : pending) {
        const std::vector<std::string> directories(changes.directories.begin(), changes.directories.end());
        table.add({changes.runId, changes.timestamp, std::to_string(changes.files), shellWords(directories)});
    }
    return table;
}

} // namespace sandboxd::client
