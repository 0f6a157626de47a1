#include "daemon/overlay/directory_rename.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/loop/workers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/algorithm/string/trim.hpp>
#include <climits>
#include <cstdio>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/uio.h>
#include <unistd.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxReasonBytes = 400;

/// Empty if it cannot be read.
std::string readPath(const seccomp::PathArgument& argument) {
    std::array<char, PATH_MAX> text{};
    // A piece is read whole or not at all, and the path may end just before a page that is not mapped.
    const std::size_t inFirstPage = text.size() - argument.address % text.size();
    const iovec local{text.data(), text.size() - 1};
    const std::array<iovec, 2> remote{{{std::bit_cast<void*>(argument.address), inFirstPage},
                                       {std::bit_cast<void*>(argument.address + inFirstPage), text.size()}}};
    return ::process_vm_readv(argument.thread, &local, 1, remote.data(), remote.size(), 0) > 0 ? text.data() : "";
}

/// The argument as an absolute path of the thread's, with no slash at its end.
HostPath pathOf(const seccomp::PathArgument& argument) {
    HostPath path = readPath(argument);
    if (!path.empty() && path.is_relative()) {
        const std::string base = argument.directory == AT_FDCWD ? "cwd" : fmt::format("fd/{}", argument.directory);
        std::error_code gone;
        path = std::filesystem::read_symlink(fmt::format("/proc/{}/{}", argument.thread, base), gone) / path;
    }
    return path.has_filename() ? path : path.parent_path();
}

/// Empty if there is no such thing.
Fd openInRoot(const Fd& root, const HostPath& path, int flags) {
    return tryOpenResolving(root.get(), path.c_str(), O_PATH | flags, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

std::string placeOf(const Fd& file) {
    std::error_code gone;
    return std::filesystem::read_symlink(procPath(file.get()), gone);
}

/// A rebuilt directory no longer shows the host's, so none is rebuilt for a rename that fails in any case.
bool canSucceed(const Fd& root, const Fd& directory, const seccomp::RenameCall& call) {
    const HostPath to = pathOf(call.to);
    const Fd parent = openInRoot(root, to.parent_path(), O_DIRECTORY);
    if (!parent || mountIdOf(parent.get()) != mountIdOf(directory.get()) ||
        isWithin(placeOf(parent), placeOf(directory))) {
        return false;
    }
    const Fd existing = openInRoot(root, to, O_NOFOLLOW);
    if ((call.flags & RENAME_EXCHANGE) != 0 || !existing) {
        return static_cast<bool>(existing) == ((call.flags & RENAME_EXCHANGE) != 0);
    }
    std::error_code unreadable;
    return (call.flags & RENAME_NOREPLACE) == 0 && S_ISDIR(statOf(existing.get()).st_mode) &&
           placeOf(existing) != placeOf(directory) && std::filesystem::is_empty(procPath(existing.get()), unreadable);
}

/// Where the directory is that the call would move, as the workload sees it. Empty for anything else.
std::string directoryMovedBy(const seccomp::RenameCall& call) {
    const Fd root(::open(fmt::format("/proc/{}/root", call.from.thread).c_str(), O_PATH | O_CLOEXEC));
    const Fd directory = openInRoot(root, pathOf(call.from), O_DIRECTORY | O_NOFOLLOW);
    return directory && canSucceed(root, directory, call) ? placeOf(directory) : "";
}

using OverlaySources = std::vector<std::pair<SandboxPath, HostPath>>;

bool isHostDirectory(const std::string& inside, const OverlaySources& overlays) {
    return inside.starts_with('/') && std::ranges::any_of(overlays, [&](const auto& overlay) {
               const std::string& top = overlay.first.string();
               std::error_code absent;
               return inside != top && isWithin(inside, top) &&
                      std::filesystem::is_directory(overlay.second / pathBelow(inside, top), absent);
           });
}

} // namespace

Task<std::optional<std::string>> prepareRename(Workers& workers, Jail& jail, seccomp::RenameCall call) {
    OverlaySources overlays;
    for (const std::uint32_t index : jail.mountedOverlays()) {
        const RootEntry& entry = jail.blueprint().jail.root.at(index);
        overlays.emplace_back(entry.inside, entry.source);
    }
    auto find = [call, overlays = std::move(overlays)] {
        const std::string directory = directoryMovedBy(call);
        return isHostDirectory(directory, overlays) ? directory : "";
    };
    const std::string directory = co_await workers.runAbandonable(find);
    if (directory.empty() || !jail.isAlive()) {
        co_return std::nullopt;
    }
    Pipe complaints = makePipe();
    const ProcessSpec rebuild{.command = {"rebuild", directory}, .builtin = true};
    const auto process =
        jail.init().start(rebuild, std::array{makePipe().read, makePipe().write, std::move(complaints.write)});
    process->mustFinish = true;
    co_await process->ended.wait();
    if (process->status.value_or(0) == 0) {
        co_return std::nullopt;
    }
    setNonBlocking(complaints.read.get());
    std::array<char, maxReasonBytes> why{};
    std::ignore = ::read(complaints.read.get(), why.data(), why.size() - 1);
    co_return fmt::format("{} could not be renamed in the overlay, so the program got EXDEV: {}. Directories rename as "
                          "usual with: --set filesystem.project=writable",
                          directory, boost::trim_copy(std::string(why.data())));
}

} // namespace sandboxd
