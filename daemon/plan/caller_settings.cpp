// process.callerSettings, but for git's.

#include "daemon/plan/plan_builder.hpp"

#include <algorithm>
#include <sys/stat.h>

namespace sandboxd {
namespace {

constexpr const char* terminfoInside = "/run/sandbox/terminfo";

/// Some terminals bring a description that the system does not have.
void planTerminfo(PlanBuilder& builder) {
    const auto& terminal = builder.job.request.terminal;
    const std::string type = terminal ? terminal->type : callerVariable(builder.job, "TERM");
    if (type.empty() || type.starts_with('.') || type.find_first_of(std::string("/\0", 2)) != std::string::npos) {
        return;
    }
    const std::string entry = type.substr(0, 1) + '/' + type;
    for (const HostPath& directory :
         directoriesOf(callerVariable(builder.job, "TERMINFO") + ':' + (callerHome(builder) / ".terminfo").native() +
                       ':' + callerVariable(builder.job, "TERMINFO_DIRS"))) {
        const HostFile file = builder.files.inspect(directory / entry);
        if (file.kind == FileKind::Regular && !builder.isUntrusted(file)) {
            builder.layout.put(fromHost(EntryKind::Bind, SandboxPath(terminfoInside) / entry, file));
            builder.variables["TERMINFO"] = terminfoInside;
            return;
        }
    }
}

} // namespace

std::string accountName(const Job& job) {
    if (job.policy().process.user == 0) {
        return "root";
    }
    std::string name = job.policy().process.callerSettings ? callerVariable(job, "USER") : "";
    const bool usable = !name.empty() && name != "root" &&
                        std::ranges::all_of(name, [](char letter) { return letter > ' ' && letter != ':'; });
    return usable ? name : "sandbox";
}

void planCallerSettings(PlanBuilder& builder) {
    if (!builder.policy.process.callerSettings) {
        return;
    }
    const CallerFacts& caller = builder.job.request.caller;
    if (caller.variables.empty() && !caller.umask) {
        builder.caveat("process.callerSettings brings in only git's settings, since the request has no others");
    }
    builder.plan.process.umask = caller.umask.value_or(builder.plan.process.umask) & ACCESSPERMS;
    for (const auto& [name, value] : caller.variables) {
        if (isCallerSetting(name)) {
            builder.variables[name] = value;
        }
    }
    builder.variables.emplace("USER", accountName(builder.job));
    builder.variables.emplace("LOGNAME", builder.variables["USER"]);
    if (!builder.variables.contains("LC_ALL")) {
        builder.variables.emplace("LANG", "C.UTF-8");
    }
    planTerminfo(builder);
}

} // namespace sandboxd
