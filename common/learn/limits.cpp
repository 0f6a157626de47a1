#include "common/learn/draft.hpp"
#include "common/policy/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <functional>

namespace sandboxd::learn {
namespace {

using evidence::Record;
/// Empty is unlimited.
using Amount = std::optional<std::uint64_t>;

/// What one run tells about one limit, in the key's unit.
struct Usage {
    Amount given;
    Amount measured;
    bool stoppedByLimit = false;
};

/// A limit becomes `factor` times the most that was used, plus `spare`.
struct Headroom {
    std::uint64_t factor = 2;
    std::uint64_t spare = 0;
    std::uint64_t most = 0;
};

Amount inUnitsOf(std::uint64_t unit, Amount amount) {
    return amount ? Amount((*amount + unit - 1) / unit) : std::nullopt;
}

bool violated(const Record& run, Control control) {
    return std::ranges::count(run.violations, control, &evidence::Violation::control) > 0;
}

Amount needOf(const Usage& usage, const Headroom& headroom, Amount before) {
    const Amount given = usage.given ? usage.given : before;
    if (usage.stoppedByLimit && given) {
        return 2 * std::max(*given, usage.measured.value_or(0));
    }
    if (!usage.measured) {
        return given;
    }
    const std::uint64_t roomy = headroom.factor * *usage.measured + headroom.spare;
    const bool sufficed = usage.given && *usage.measured <= *usage.given;
    return sufficed ? std::min(roomy, *usage.given) : roomy;
}

Amount learnLimit(Draft& draft, const Runs& runs, const std::string& key, Amount before, const Headroom& headroom,
                  const std::function<Usage(const Record&)>& usageOf) {
    Amount limit = 0;
    Amount peak;
    bool wasHit = false;
    for (const Record* run : runs) {
        const Usage usage = usageOf(*run);
        const Amount need = needOf(usage, headroom, before);
        limit = limit && need ? Amount(std::min(std::max(*limit, *need), headroom.most)) : std::nullopt;
        peak = std::max(peak, usage.measured);
        wasHit |= usage.stoppedByLimit;
    }
    if (wasHit) {
        draft.say(key, "A run hit this limit, so it is doubled. That may still be too little.");
    } else {
        draft.say(key, peak ? fmt::format("The most used was {}.", *peak) : "Not measured, so it stays as it was.");
    }
    return limit;
}

void learnCpu(Draft& draft, const Runs& runs) {
    double busiest = 0;
    for (const Record* run : runs) {
        const Amount used = run->limits.observed.cpuUsageUsec;
        if (!used) {
            draft.say("resources.cpu", "Not measured, so it stays as it was.");
            return;
        }
        const auto elapsed = static_cast<double>(std::max<std::uint64_t>(run->result.durationMs, 1) * 1000);
        busiest = std::max(busiest, static_cast<double>(*used) / elapsed);
    }
    draft.policy.resources.cpu = std::min(draft.policy.resources.cpu, std::max(1.0, std::ceil(2 * busiest)));
    draft.say("resources.cpu", fmt::format("The busiest run used {:.2f} cores on average.", busiest));
}

} // namespace

void learnLimits(Draft& draft, const Runs& runs) {
    ResourcePolicy& limits = draft.policy.resources;
    const auto learnNumber = [&](const std::string& key, std::uint64_t& limit, const Headroom& headroom,
                                 const std::function<Usage(const Record&)>& usageOf) {
        limit = learnLimit(draft, runs, key, limit, headroom, usageOf).value_or(limit);
    };
    learnNumber("filesystem.maxWorkspaceMb", draft.policy.filesystem.maxWorkspaceMb, {.most = bounds::megabytes},
                [](const Record& run) {
                    const bool full = std::ranges::any_of(run.violations, [](const evidence::Violation& violation) {
                        return violation.control == Control::Filesystem && violation.result == "full";
                    });
                    return Usage{run.limits.requested.maxWorkspaceMb, std::nullopt, full};
                });
    learnNumber("resources.memoryMb", limits.memoryMb, {2, 64, bounds::megabytes}, [](const Record& run) {
        return Usage{run.limits.requested.memoryMb, inUnitsOf(1 << 20, run.limits.observed.memoryPeakBytes),
                     run.limits.observed.oomKills.value_or(0) > 0 || violated(run, Control::Memory)};
    });
    learnNumber("resources.processes", limits.processes, {2, 8, bounds::processes}, [](const Record& run) {
        return Usage{run.limits.requested.processes, run.limits.observed.pidsPeak, violated(run, Control::Processes)};
    });
    learnCpu(draft, runs);
    // How long a service happened to be up says nothing of what it needs.
    limits.timeoutSeconds =
        learnLimit(draft, runs, "resources.timeoutSeconds", limits.timeoutSeconds, {3, 10, bounds::seconds},
                   [](const Record& run) {
                       return Usage{run.limits.requested.timeoutSeconds,
                                    run.service ? std::nullopt : inUnitsOf(1000, run.result.durationMs),
                                    run.status == evidence::Status::Timeout};
                   });
    // Output is counted past the cut too, so a cut run tells what it needs.
    limits.outputBytes = learnLimit(draft, runs, "resources.outputBytes", limits.outputBytes,
                                    {2, 4096, bounds::outputBytes}, [](const Record& run) {
                                        const Amount written = std::max(run.result.stdoutBytes, run.result.stderrBytes);
                                        const bool cut = run.result.stdoutTruncated || run.result.stderrTruncated;
                                        return Usage{run.limits.requested.outputBytes, written,
                                                     cut && written <= run.limits.requested.outputBytes};
                                    });
}

} // namespace sandboxd::learn
