#include "common/text/text.hpp"
#include "daemon/cgroup/backend.hpp"
#include "daemon/cgroup/hierarchy.hpp"
#include "daemon/cgroup/systemd_bus.hpp"

#include <fmt/format.h>

namespace sandboxd::cgroup {
namespace {

/// The scope's own limits are a backstop. They leave the keeper room, so that it outlives a workload that is at its
/// limit, and the counters with it.
Limits withHeadroom(Limits limits) {
    if (limits.memoryBytes) {
        *limits.memoryBytes += std::uint64_t{32} << 20;
    }
    if (limits.tasks) {
        *limits.tasks += 4;
    }
    if (limits.cpus) {
        *limits.cpus += 0.1;
    }
    return limits;
}

class Scopes final : public Backend {
public:
    Scopes(Loop& loop, Workers& workers, std::string prefix) : bus_(loop, workers), prefix_(std::move(prefix)) {}

    [[nodiscard]] std::string place() const override { return "a systemd user scope"; }
    [[nodiscard]] Owner owner() const override { return Owner::Systemd; }

    [[nodiscard]] Unavailable missing(const std::string& controller) const override {
        if (!hasController(hierarchyRoot, controller)) {
            return {fmt::format("the kernel's {} controller is switched off", controller),
                    bootWith("cgroup_enable=" + controller)};
        }
        return {fmt::format("the {} controller is not delegated to the systemd user manager", controller),
                "run this, then reboot: sudo mkdir -p /etc/systemd/system/user@.service.d && "
                "printf '[Service]\\nDelegate=cpu memory pids\\n' | "
                "sudo tee /etc/systemd/system/user@.service.d/delegate.conf"};
    }

    Task<> open() override {
        const std::vector<std::string> leftovers = co_await bus_.listUnits(prefix_ + "*.scope");
        for (const std::string& unit : leftovers) {
            co_await bus_.stopUnit(unit);
        }
    }

    Task<HostPath> allot(const Request& request) override {
        const Scope scope{.unit = request.name + ".scope",
                          .description = printable(request.description),
                          .process = request.keeper,
                          .limits = withHeadroom(request.limits)};
        co_await bus_.startScope(scope);
        // A job that is "done" proves nothing about the process.
        HostPath top = cgroupOf(request.keeper);
        if (top.filename() != scope.unit) {
            throw Unavailable(fmt::format("systemd started {} but did not move our process into it", scope.unit),
                              "run the daemon as a unit: systemctl --user enable --now sandboxd");
        }
        co_return top;
    }

    Task<> close() override { return bus_.close(); }

private:
    SystemdBus bus_;
    std::string prefix_;
};

} // namespace

std::unique_ptr<Backend> makeScopes(Loop& loop, Workers& workers, std::string prefix) {
    return std::make_unique<Scopes>(loop, workers, std::move(prefix));
}

} // namespace sandboxd::cgroup
