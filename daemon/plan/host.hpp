#pragma once

#include "common/sys/finding.hpp"
#include "common/sys/mount_table.hpp"
#include "daemon/plan/jail_spec.hpp"

#include <map>

// All that the planner knows of the host. It makes no system call itself.
namespace sandboxd {

struct HostAbilities {
    /// The mechanism of one that works is its version.
    Finding native;
    Finding bwrap;
    Finding unshare;
    HostPath bubblewrap;

    Finding memory;
    Finding processes;
    Finding cpu;
    Finding seccomp;
    Finding landlock;

    /// With nsdelegate, no cgroup namespace can change the limits on its own root.
    bool limitsOutOfReach = true;
    /// An ordinary program gets no capabilities from a new user namespace. Our helpers are an exception, which a
    /// workload would inherit.
    bool restrictsUserNamespaces = false;
    bool realRoot = false;
    /// The daemon has groups besides its own, which a user namespace cannot shed.
    bool furtherGroups = false;
    std::uint64_t maxOpenFiles = 0;

    [[nodiscard]] const Finding& runtime(Runtime which) const {
        return which == Runtime::Native ? native : which == Runtime::Bwrap ? bwrap : unshare;
    }
};

/// What the threat model keeps from every workload.
struct OwnPaths {
    HostPath home;
    HostPath connectHelper;
    /// The control socket, the state, the stored secrets and the session bus.
    std::vector<HostPath> unreachable;
    /// Policies, systemd units and our own programs.
    std::vector<HostPath> unchangeable;
    /// Where else the homes show, when their file system is mounted more than once.
    std::vector<HostPath> homeAliases;
    /// Those of the directories above whose entries may be links to files elsewhere.
    std::vector<HostPath> linkHolders;
    HostPath state;
};

enum class FileKind : std::uint8_t { Missing, Directory, Regular, Device, Link, Other };

/// Where a path leads.
struct HostFile {
    /// With every link resolved, as far as it exists.
    HostPath path;
    FileKind kind = FileKind::Missing;
    /// Why it is missing.
    int error = 0;
    FileIdentity identity;
    /// Both its owner and its group are the daemon's.
    bool own = false;
    /// Where each link on the way lies.
    std::vector<HostPath> links;
    bool executable = false;

    [[nodiscard]] bool exists() const { return kind != FileKind::Missing; }
    bool operator==(const HostFile&) const = default;
};

struct DirectoryEntry {
    std::string name;
    FileKind kind = FileKind::Other;
    bool operator==(const DirectoryEntry&) const = default;
};

/// A project's git directories outside it, and the files by which git could be made to run something.
struct Repository {
    std::vector<HostPath> outside;
    std::vector<HostPath> executed;
    std::vector<std::string> notices;
    /// The other repositories' objects that it borrows, as it spells them.
    std::vector<HostPath> alternates;
    /// What else than git's files comes in with a bare repository that holds the project.
    std::vector<HostPath> neighbours;
    bool operator==(const Repository&) const = default;
};

/// Both resolved.
struct GitDirectory {
    HostPath path;
    HostPath objects;
    bool operator==(const GitDirectory&) const = default;
};

/// Keys as `git config --list` prints them, and their values, in order.
using GitSettings = std::vector<std::pair<std::string, std::string>>;

/// Paths are relative to the top of the search. A directory that matches is not entered.
struct PatternMatches {
    std::vector<std::string> matching;
    std::vector<std::string> inOtherCase;
    /// Directories that could not be listed, and that a workload might still get into.
    std::vector<std::string> unsearched;
    /// The search stopped at its limit.
    bool cut = false;
    bool operator==(const PatternMatches&) const = default;
};

enum class Access : std::uint8_t { Enter, List, Write };

class HostFiles {
public:
    virtual ~HostFiles() = default;

    virtual HostFile inspect(const HostPath& path) = 0;
    /// At most `limit` entries, sorted. None if it cannot be read.
    virtual std::vector<DirectoryEntry> list(const HostPath& directory, std::size_t limit) = 0;
    /// `patterns` are as `PathPatterns` reads them.
    virtual PatternMatches search(const HostPath& top, const std::vector<std::string>& patterns) = 0;
    virtual std::string linkTarget(const HostPath& link) = 0;
    /// Empty if it cannot be read.
    virtual std::string contents(const HostPath& file) = 0;
    /// These two give an errno, or 0 if the daemon could do that now.
    virtual int accessError(const HostPath& directory, Access access) = 0;
    virtual int listenError(std::uint16_t loopbackPort) = 0;
    virtual std::vector<MountEntry> mounts() = 0;

    virtual Repository repository(const HostPath& project) = 0;
    /// Where its .git leads, if that looks like a git directory.
    virtual std::optional<GitDirectory> gitDirectory(const HostPath& workTree) = 0;
    /// What the text `config` says to a git in `directory`, with includes followed. Null if git fails.
    virtual std::optional<GitSettings> gitSettings(const std::string& config, const HostPath& home,
                                                   const HostPath& directory) = 0;
    /// What the index has for those of `paths` that are tracked.
    virtual std::map<std::string, StandIn> tracked(const GitDirectory& directory, const std::vector<std::string>& paths,
                                                   const HostPath& stateDirectory) = 0;
};

} // namespace sandboxd
