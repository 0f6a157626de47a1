#include "daemon/cgroup/limits.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/cgroup/hierarchy.hpp"
#include "daemon/cgroup/unavailable.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/sysinfo.h>
#include <unistd.h>

namespace sandboxd::cgroup {
namespace {

void setAndConfirm(int work, const char* file, const std::string& value) {
    try {
        writeControlFile(work, file, value);
    } catch (const SystemError& error) {
        throw SystemError(error.code(), fmt::format("set {} to", file), value);
    }
    if (const auto kept = readControlFile(work, file); kept != value) {
        throw Error(fmt::format("{} reads \"{}\" after it was set to \"{}\"", file, kept.value_or(""), value));
    }
}

bool hostHasSwap() {
    struct sysinfo host{};
    checked(::sysinfo(&host), "ask for the size of swap");
    return host.totalswap > 0;
}

void limitMemory(int work, std::uint64_t bytes) {
    const auto page = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
    setAndConfirm(work, "memory.max", std::to_string(bytes / page * page));
    if (::faccessat(work, "memory.swap.max", F_OK, 0) == 0) {
        setAndConfirm(work, "memory.swap.max", "0");
    } else if (hostHasSwap()) {
        throw Unavailable("the kernel does not account for swap, so a workload could pass its limit by swapping",
                          bootWith("swapaccount=1"));
    }
}

void limitCpu(int work, double cpus) {
    // The kernel takes no quota under a millisecond, so a small share needs its longest period.
    constexpr double smallestShare = 0.001;
    if (cpus < smallestShare) {
        throw Error(fmt::format("the kernel cannot hold a workload to {} of a core", cpus),
                    fmt::format("set resources.cpu to {} or more", smallestShare));
    }
    const int periodUsec = cpus < 0.01 ? 1'000'000 : 100'000;
    setAndConfirm(work, "cpu.max", fmt::format("{:.0f} {}", cpus * periodUsec, periodUsec));
}

} // namespace

void applyLimits(int parent, int work, const Limits& limits) {
    writeControlFile(parent, "cgroup.subtree_control",
                     fmt::format("{} {} {}", limits.memoryBytes ? "+memory" : "", limits.tasks ? "+pids" : "",
                                 limits.cpus ? "+cpu" : ""));
    if (limits.memoryBytes) {
        limitMemory(work, *limits.memoryBytes);
    }
    if (limits.tasks) {
        setAndConfirm(work, "pids.max", std::to_string(*limits.tasks));
    }
    if (limits.cpus) {
        limitCpu(work, *limits.cpus);
    }
}

} // namespace sandboxd::cgroup
