#include "daemon/overlay/host_edits.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/tree/tree.hpp"

#include <fcntl.h>
#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr auto hurryLimit = std::chrono::seconds(2);

/// An overlay may put its layer's number in an inode's high bits.
bool isSameVersion(const files::Node& seen, const files::Node& saved) {
    return static_cast<std::uint32_t>(seen.inode) == static_cast<std::uint32_t>(saved.inode) &&
           seen.touched == saved.touched && seen.modified == saved.modified && seen.bytes == saved.bytes;
}

files::ShownVersions versionsShown(int processes, const RootEntry& overlay, const std::set<std::string>& directories,
                                   std::int64_t since, bool beforeCommand) {
    const Fd host = openFile(overlay.source, O_PATH);
    const Fd root = openFile(procPath(processes) + "/1/root", O_PATH);
    const Fd top = openBeneath(root.get(), HostPath(overlay.inside.string()).relative_path(), O_PATH);
    files::ShownVersions shown;
    for (const std::string& path : directories) {
        try {
            const Fd outside = openBeneath(host.get(), path, O_RDONLY | O_DIRECTORY);
            const Fd inside = openBeneath(top.get(), path, O_PATH | O_DIRECTORY);
            for (const files::DirectoryEntry& entry : files::readDirectory(duplicate(outside.get()))) {
                const auto saved = files::nodeIn(outside.get(), entry.name);
                const auto seen =
                    saved && saved->touched >= since ? files::nodeIn(inside.get(), entry.name) : std::nullopt;
                if (seen && seen->kind != files::FileKind::Directory && isSameVersion(*seen, *saved)) {
                    shown.add(files::joined(path, entry.name), saved->touched, beforeCommand);
                }
            }
        } catch (const SystemError& error) {
            log::debug("{}", error.what()); // one side has removed it
        }
    }
    return shown;
}

} // namespace

HostEdits::HostEdits(LaunchContext context, Jail& jail, std::uint32_t overlay,
                     std::shared_ptr<files::Workspace> workspace)
    : context_(context), jail_(jail), overlay_(overlay), workspace_(std::move(workspace)), pace_(context.loop) {}

Task<> HostEdits::follow(HostWatcher& watcher, std::function<void(std::string)> tell) {
    const HostPath top = jail_.blueprint().jail.root.at(overlay_).source;
    const auto incomplete = [top, tell = std::move(tell)](const std::string& why) {
        tell(fmt::format("not all of {} is watched, so what you save deep in it may show inside only for the next "
                         "command: {}. With filesystem.project: writable, it always shows",
                         top.native(), why));
    };
    return watcher.follow(top, {[this](std::set<std::string> changed) { return show(std::move(changed)); }, incomplete},
                          pace_);
}

Task<> HostEdits::show(std::set<std::string> directories) {
    saved_.insert(directories.begin(), directories.end());
    co_await jail_.refresh(overlay_, directories);
    co_await noteShown(std::move(directories), false);
}

Task<> HostEdits::catchUp(bool alone) {
    pace_.hurry.set();
    co_await pace_.idle.waitFor(hurryLimit);
    pace_.hurry.reset();
    co_await jail_.refresh(overlay_);
    if (alone && !saved_.empty()) {
        co_await noteShown(std::exchange(saved_, {}), true);
    }
}

Task<> HostEdits::noteShown(std::set<std::string> directories, bool beforeCommand) {
    if (!jail_.isAlive()) {
        co_return;
    }
    const RootEntry& entry = jail_.blueprint().jail.root.at(overlay_);
    auto look = [processes = std::make_shared<Fd>(duplicate(jail_.processes())), entry,
                 directories = std::move(directories), since = workspace_->manifest().since,
                 beforeCommand] { return versionsShown(processes->get(), entry, directories, since, beforeCommand); };
    try {
        const files::ShownVersions shown = co_await context_.workers.runAbandonable(look);
        auto note = [&] { workspace_->noteShown(entry.inside, shown); };
        if (!shown.empty() && jail_.isAlive()) {
            co_await context_.workers.run(note);
        }
    } catch (const Error& error) {
        log::debug("a change to what the host saved will count as a conflict: {}", error.what());
    }
}

} // namespace sandboxd
