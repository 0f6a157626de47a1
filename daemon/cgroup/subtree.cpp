// A cgroup that holds processes cannot hand controllers down. So all that share the daemon's (in a container: the
// shell and the client too) move into one leaf, where the same limits bind them, and the sandboxes go beside it.

#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "daemon/cgroup/backend.hpp"
#include "daemon/cgroup/hierarchy.hpp"
#include "daemon/loop/workers.hpp"

#include <cerrno>
#include <fcntl.h>
#include <fmt/format.h>
#include <sstream>
#include <sys/xattr.h>
#include <unistd.h>
#include <vector>

namespace sandboxd::cgroup {
namespace {

constexpr const char* leafName = "unsandboxed";

/// A user manager such as Debian 12's leaves no mark on what it delegates. systemctl reaches it without a bus.
bool userManagerDelegates(const std::string& unit) {
    const auto systemctl = findProgram("systemctl");
    if (!systemctl) {
        return false;
    }
    Pipe answer = makePipe();
    Process query({.command = {*systemctl, "--user", "show", "--property=Delegate", "--value", "--", unit},
                   .environment = std::vector{fmt::format("XDG_RUNTIME_DIR=/run/user/{}", ::geteuid())},
                   .descriptors = {-1, answer.write.get(), -1}});
    answer.write.reset();
    return readAll(answer.read.get(), "systemctl's answer") == "yes\n";
}

bool isDelegated(const HostPath& cgroup) {
    for (const char* name : {".", "cgroup.procs", "cgroup.subtree_control"}) {
        if (::access((cgroup / name).c_str(), W_OK) < 0) {
            return false;
        }
    }
    const bool isUnit = cgroup.extension() == ".scope" || cgroup.extension() == ".service";
    if (!isUnit || ::getxattr(cgroup.c_str(), "user.delegate", nullptr, 0) > 0) {
        return true;
    }
    // Being writable says nothing of a unit of the user's own manager, and nothing at all for root.
    if (cgroup.native().find("/user@") != std::string::npos) {
        return userManagerDelegates(cgroup.filename());
    }
    return ::geteuid() != 0;
}

void moveProcesses(const HostPath& from, const HostPath& to) {
    std::istringstream processes(readFile(from / "cgroup.procs"));
    for (std::string pid; processes >> pid;) {
        try {
            writeControlFile(AT_FDCWD, to / "cgroup.procs", pid);
        } catch (const SystemError& error) {
            if (error.code() != ESRCH) {
                throw;
            }
        }
    }
}

void handControllersDown(const HostPath& base) {
    std::string wanted;
    for (const char* controller : {"memory", "pids", "cpu"}) {
        if (hasController(base, controller)) {
            wanted += fmt::format("+{} ", controller);
        }
    }
    if (wanted.empty()) {
        return;
    }
    if (::mkdir((base / leafName).c_str(), 0755) < 0 && errno != EEXIST) {
        throwErrno("create a cgroup in", base.native());
    }
    // One that forks while the others move leaves a child behind.
    for (int roundsLeft = 8;; --roundsLeft) {
        moveProcesses(base, base / leafName);
        try {
            writeControlFile(AT_FDCWD, base / "cgroup.subtree_control", wanted);
            return;
        } catch (const SystemError& error) {
            if (error.code() != EBUSY || roundsLeft == 0) {
                throw;
            }
        }
    }
}

class Subtree final : public Backend {
public:
    Subtree(Loop& loop, Workers& workers, std::string prefix)
        : loop_(loop), workers_(workers), prefix_(std::move(prefix)) {}

    [[nodiscard]] std::string place() const override { return "a delegated cgroup"; }
    [[nodiscard]] Owner owner() const override { return Owner::Daemon; }

    [[nodiscard]] Unavailable missing(const std::string& controller) const override {
        return {fmt::format("the {} controller is not delegated to {}", controller, base_.native()),
                fmt::format("in the cgroup above it (for a container, on the host), run: "
                            "echo +{} | sudo tee cgroup.subtree_control",
                            controller)};
    }

    Task<> open() override {
        const HostPath own = cgroupOf(::getpid());
        const HostPath base = own.filename() == leafName ? own.parent_path() : own;
        auto prepare = [&base] {
            if (!isDelegated(base)) {
                throw Unavailable(fmt::format("the daemon's cgroup {} is not delegated to it", base.native()),
                                  "in a container, give the daemon's user a writable cgroup of its own, for example "
                                  "with: podman run --systemd=always");
            }
            handControllersDown(base);
        };
        co_await workers_.run(prepare);
        base_ = base;
        co_await clear();
    }

    Task<HostPath> allot(const Request& request) override { co_return base_ / request.name; }

    Task<> close() override {
        if (!base_.empty()) {
            co_await clear();
        }
    }

private:
    Task<> clear() {
        std::vector<HostPath> leftovers;
        std::error_code gone;
        for (const auto& entry : std::filesystem::directory_iterator(base_, gone)) {
            if (entry.path().filename().native().starts_with(prefix_)) {
                leftovers.push_back(entry.path());
            }
        }
        for (const HostPath& cgroup : leftovers) {
            writeControlFile(AT_FDCWD, cgroup / "cgroup.kill", "1");
            co_await waitUntilEmpty(loop_, cgroup);
            removeCgroup(cgroup);
        }
    }

    Loop& loop_;
    Workers& workers_;
    std::string prefix_;
    HostPath base_;
};

} // namespace

std::unique_ptr<Backend> makeSubtree(Loop& loop, Workers& workers, std::string prefix) {
    return std::make_unique<Subtree>(loop, workers, std::move(prefix));
}

} // namespace sandboxd::cgroup
