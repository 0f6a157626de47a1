#include "client/mcp/served_sandbox.hpp"

#include "client/connection/autostart.hpp"
#include "client/output/console.hpp"
#include "common/evidence/sha256.hpp"
#include "common/json/codec.hpp"
#include "common/policy/catalog.hpp"
#include "common/rpc/methods.hpp"
#include "common/rpc/sandbox_methods.hpp"
#include "common/sys/file.hpp"
#include "common/sys/user_paths.hpp"

#include <algorithm>
#include <cctype>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <thread>
#include <unistd.h>

namespace sandboxd::client::mcp {
namespace {

constexpr int releaseTries = 200;
constexpr std::chrono::milliseconds releasePause{25};

HostPath realDirectory(const HostPath& path) {
    std::error_code failure;
    HostPath real = std::filesystem::canonical(path, failure);
    if (failure || !is_directory(real, failure)) {
        throw Error(fmt::format("the project \"{}\" is not a directory", path.native()), "name one with --project");
    }
    return real;
}

/// The same for the same project and policy, so that a server that is started again goes on with the same files.
std::string defaultName(const HostPath& directory, const std::string& policy) {
    std::string name = "mcp-";
    for (const unsigned char letter : directory.filename().native().substr(0, 24) + '-') {
        if (std::isalnum(letter) != 0) {
            name += static_cast<char>(std::tolower(letter));
        } else if (name.back() != '-') {
            name += '-';
        }
    }
    return name + sha256Hex(directory.native() + '\0' + policy).substr(0, 6);
}

std::optional<rpc::SandboxInfo> sandboxNamed(Connection& daemon, const std::string& name) {
    const auto list = fromJson<rpc::SandboxList>(daemon.call(rpc::sandboxList.name, Json::object()));
    const auto found = std::ranges::find(list.sandboxes, name, &rpc::SandboxInfo::name);
    return found == list.sandboxes.end() ? std::nullopt : std::optional(*found);
}

ProjectView plannedView(Connection& daemon, rpc::RunRequest request) {
    request.command = {"true"};
    const auto plan = fromJson<rpc::PlanResult>(daemon.call(rpc::plan.name, toJson(request)));
    if (plan.refusal) {
        throw Error(*plan.refusal);
    }
    rpc::PlannedMount deepest;
    for (const rpc::PlannedMount& mount : plan.mounts) {
        if (isWithin(request.cwd->native(), mount.inside.string()) &&
            mount.inside.string().size() >= deepest.inside.string().size()) {
            deepest = mount;
        }
    }
    if (deepest.mode == "overlay" || deepest.mode == "writable") {
        return deepest.mode == "overlay" ? ProjectView::Overlay : ProjectView::Writable;
    }
    return deepest.mode == "read-only" && deepest.host ? ProjectView::ReadOnly : ProjectView::Absent;
}

Fd openLockFile(const HostPath& socket, const std::string& name, std::string_view kind) {
    return openFile(fmt::format("{}.mcp-{}.{}", socket.native(), sha256Hex(name).substr(0, 16), kind),
                    O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
}

void takeLock(const Fd& file, int kind) {
    checked(TEMP_FAILURE_RETRY(::flock(file.get(), kind)), "wait for another server");
}

bool isAlone(const Fd& users) {
    return ::flock(users.get(), LOCK_EX | LOCK_NB) == 0;
}

} // namespace

ServedSandbox::ServedSandbox(ServerOptions options)
    : options_(std::move(options)),
      daemon_(options_.socket),
      directory_(realDirectory(options_.project.value_or("."))) {
    if (!adopt()) {
        define();
    }
}

/// A sandbox that the user names, and gives no policy for, keeps the one that it has.
bool ServedSandbox::adopt() {
    if (!options_.name || options_.policy) {
        return false;
    }
    const std::optional<rpc::SandboxInfo> found = sandboxNamed(daemon_, *options_.name);
    if (!found) {
        return false;
    }
    const HostPath top = found->directory.value_or("/");
    if (!isWithin(directory_.native(), top.native())) {
        if (options_.project) {
            throw Error(fmt::format("the sandbox \"{}\" is for {}", found->name, top.native()),
                        "choose another --name, or leave out --project");
        }
        directory_ = top;
    }
    name_ = found->name;
    policy_ = found->policy;
    return true;
}

void ServedSandbox::define() {
    rpc::RunRequest request;
    // A policy's file is named from where the server was started, and not from the project.
    const std::string policy = options_.policy.value_or("dev");
    const auto shown = fromJson<rpc::PolicyText>(
        daemon_.call(rpc::policyShow.name, toJson(rpc::PolicyShowRequest{policy, realDirectory(".")})));
    request.policy = isId(policy) ? policy : std::filesystem::absolute(policy).native();
    policy_ = shown.id;
    name_ = options_.name.value_or(defaultName(directory_, policy_));
    request.cwd = directory_;
    request.callerEnvironment = options_.callerEnvironment;
    request.caller.umask = options_.umask;
    request.runtime = options_.runtime.value_or(request.runtime);
    projectView_ = plannedView(daemon_, request);
    if (projectView_ == ProjectView::Absent && options_.project) {
        throw Error(fmt::format("the policy {} does not mount {} as a project", policy_, directory_.native()),
                    "name a directory that does not hold your home, under a policy that has filesystem.project");
    }
    request.name = name_;
    startOrJoin(request, sha256Hex(fmt::format("{} {}\n{}", nameOf(request.runtime), directory_.native(), shown.json)));
}

void ServedSandbox::startOrJoin(const rpc::RunRequest& request, const std::string& digest) {
    const HostPath socket =
        fromJson<HostPath>(daemon_.call(rpc::daemonStatus.name, Json::object())["daemon"]["socket"]);
    const Fd turn = openLockFile(socket, name_, "start");
    takeLock(turn, LOCK_EX);
    Fd users = openLockFile(socket, name_, "users");
    takeLock(users, LOCK_SH); // waits for one that is leaving
    const bool alone = isAlone(users);
    if (!alone && readAll(users.get(), "a lock file") != digest) {
        throw Error(fmt::format("another server uses the sandbox \"{}\" with another policy or project", name_),
                    "end that one first, or choose another --name");
    }
    if (alone || !exists(daemon_)) {
        const auto made = fromJson<rpc::SandboxResult>(daemon_.call(rpc::sandboxDefine.name, toJson(request)));
        std::ranges::for_each(made.notices, say);
        checked(::pwrite(users.get(), digest.data(), digest.size(), 0), "write a lock file");
    }
    takeLock(users, LOCK_SH);
    users_ = std::move(users);
}

ServedSandbox::~ServedSandbox() {
    if (!users_ || !isAlone(users_)) {
        return;
    }
    try {
        // The daemon may still be ending the calls that were open. A command of the user's own keeps it running.
        Connection daemon(connect());
        for (int tries = 0; tries < releaseTries; ++tries) {
            const Json result = daemon.call(rpc::sandboxRelease.name, toJson(rpc::Id{name_}));
            if (fromJson<rpc::SandboxResult>(result).sandbox.state == rpc::SandboxState::Stopped) {
                return;
            }
            std::this_thread::sleep_for(releasePause);
        }
    } catch (const std::exception& failure) {
        say(failure.what());
    }
}

bool ServedSandbox::exists(Connection& daemon) const {
    return sandboxNamed(daemon, name_).has_value();
}

Fd ServedSandbox::connect() const {
    const std::optional<HostPath> named = namedSocket(options_.socket);
    Fd socket = named ? connectIfListening(*named) : connectOrStart();
    if (!socket) {
        throw Error("the sandbox's daemon is not running", "ask the user to start sandboxd");
    }
    return socket;
}

} // namespace sandboxd::client::mcp
