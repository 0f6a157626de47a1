#pragma once

#include "common/policy/control.hpp"
#include "common/sys/path.hpp"

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The part of a plan that the spawner and the init carry out. They decide nothing themselves.
namespace sandboxd {

/// - Directory, File, Link: made up, and read-only. `source` is a file's content or a link's target. A File or
///   Link that is `writable` lies on scratch, and is made there unless something has its name.
/// - Bind, Device: the host's `source`.
/// - View: the host's `source` through a read-only overlay, which makes its sockets and FIFOs inert.
/// - Overlay: the host's `source`, with all changes kept in the workspace.
/// - Mask: covers what is there with its `standIn`, or else with something that cannot be opened.
BOOST_DEFINE_ENUM_CLASS(EntryKind, Directory, File, Link, Bind, Device, View, Overlay, Scratch, Mask, Terminals,
                        EgressSocket)

/// Which file a path meant when it was planned.
struct FileIdentity {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    bool operator==(const FileIdentity&) const = default;
};
BOOST_DESCRIBE_STRUCT(FileIdentity, (), (device, inode))

/// What a hidden file reads as. A hidden directory is empty.
struct StandIn {
    std::string contents;
    bool executable = false;
    /// In seconds since the epoch. With the time that its index has, git does not try to replace the file.
    std::optional<std::int64_t> modified;
    bool operator==(const StandIn&) const = default;
};
BOOST_DESCRIBE_STRUCT(StandIn, (), (contents, executable, modified))

struct RootEntry {
    EntryKind kind = EntryKind::Directory;
    SandboxPath inside;
    std::string source;
    std::optional<FileIdentity> identity;
    bool writable = false;
    /// For a Scratch or an Overlay: what is written goes to the workspace's directory, and not to memory.
    bool onDisk = false;
    /// That directory, which holds `files` and `work`. The launcher fills it in, but for a kept home.
    std::string layer;
    std::optional<StandIn> standIn;
    /// For a Mask in an overlay, where an earlier command may have removed the path.
    bool optional = false;
    bool operator==(const RootEntry&) const = default;
};
BOOST_DESCRIBE_STRUCT(RootEntry, (), (kind, inside, source, identity, writable, onDisk, layer, standIn, optional))

struct JailSpec {
    Runtime runtime = Runtime::Native;
    HostPath bubblewrap;
    /// A parent comes before what it holds.
    std::vector<RootEntry> root;
    std::uint64_t scratchBytes = 0;
    bool ownNetwork = true;
    /// The workload may use keyrings, so it must not inherit the session's.
    bool ownKeyring = true;
    bool denyUserNamespaces = false;
    std::uint32_t user = 0;
    std::uint32_t group = 0;
    /// The capabilities that are kept, by name and as the kernel's bits.
    std::vector<std::string> capabilities;
    std::uint64_t capabilityMask = 0;
    bool operator==(const JailSpec&) const = default;
};
BOOST_DESCRIBE_STRUCT(JailSpec, (),
                      (runtime, bubblewrap, root, scratchBytes, ownNetwork, ownKeyring, denyUserNamespaces, user, group,
                       capabilities, capabilityMask))

/// What the init puts on each process that it starts.
struct Confinement {
    std::uint64_t openFiles = 0;
    std::optional<std::uint64_t> addressSpaceBytes;
    bool closeAbstractSockets = false;
    bool operator==(const Confinement&) const = default;
};
BOOST_DESCRIBE_STRUCT(Confinement, (), (openFiles, addressSpaceBytes, closeAbstractSockets))

struct ProcessSpec {
    std::vector<std::string> command;
    /// "NAME=value". It may hold secrets, so it goes nowhere but to the init.
    std::vector<std::string> environment;
    SandboxPath directory;
    bool terminal = false;
    /// Ctrl-Z on the terminal can stop it.
    bool stoppable = false;
    /// The numbers of the descriptors that it gets after the first three.
    std::vector<int> pipes;
    /// `command` names one of the init's own file operations, and no program.
    bool builtin = false;
    std::uint32_t umask = 022;
};
BOOST_DESCRIBE_STRUCT(ProcessSpec, (), (command, environment, directory, terminal, stoppable, pipes, builtin, umask))

/// What a file counts for at least. An empty one still costs an inode, which no size counts.
inline constexpr std::uint64_t leastBytesPerFile = 2048;

inline constexpr const char* sandboxHostName = "sandbox";
inline constexpr const char* cgroupMountPoint = "/sys/fs/cgroup";

} // namespace sandboxd
