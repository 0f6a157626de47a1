#include "daemon/overlay/directory_rename.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/loop/workers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/algorithm/string/trim.hpp>
#include <climits>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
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

/// Where the directory is that the argument names, as the workload sees it. Empty for anything else.
std::string directoryNamedBy(const seccomp::PathArgument& argument) {
    const HostPath process = fmt::format("/proc/{}", argument.thread);
    std::error_code gone;
    HostPath path = readPath(argument);
    if (!path.empty() && path.is_relative()) {
        const std::string base = argument.directory == AT_FDCWD ? "cwd" : fmt::format("fd/{}", argument.directory);
        path = std::filesystem::read_symlink(process / base, gone) / path;
    }
    const Fd root(::open((process / "root").c_str(), O_PATH | O_CLOEXEC));
    const open_how how{.flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
                       .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    const Fd directory(static_cast<int>(::syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how)));
    return directory ? std::filesystem::read_symlink(procPath(directory.get()), gone).native() : "";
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

Task<std::optional<std::string>> prepareRename(Workers& workers, Jail& jail, seccomp::PathArgument source) {
    OverlaySources overlays;
    for (const std::uint32_t index : jail.mountedOverlays()) {
        const RootEntry& entry = jail.blueprint().jail.root.at(index);
        overlays.emplace_back(entry.inside, entry.source);
    }
    auto find = [source, overlays = std::move(overlays)] {
        const std::string directory = directoryNamedBy(source);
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
