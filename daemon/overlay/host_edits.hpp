#pragma once

#include "daemon/launch/jail.hpp"
#include "daemon/overlay/host_watcher.hpp"

namespace sandboxd {

/// Makes one mounted overlay show what is saved on the host, and notes in the workspace which versions it has shown.
class HostEdits {
public:
    /// `overlay` is its index in the jail's root.
    HostEdits(LaunchContext context, Jail& jail, std::uint32_t overlay, std::shared_ptr<files::Workspace> workspace);

    /// Until it is cancelled. `tell` gets a line if some of the host's directories are not watched.
    Task<> follow(HostWatcher& watcher, std::function<void(std::string)> tell);
    /// For a command that is about to start. It is `alone` if no other runs.
    Task<> catchUp(bool alone);

private:
    Task<> show(std::set<std::string> directories);
    Task<> noteShown(std::set<std::string> directories, bool beforeCommand);

    LaunchContext context_;
    Jail& jail_;
    std::uint32_t overlay_;
    std::shared_ptr<files::Workspace> workspace_;
    /// Where something was saved since a command last started alone.
    std::set<std::string> saved_;
    HostWatcher::Pace pace_;
};

} // namespace sandboxd
