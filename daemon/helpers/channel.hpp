#pragma once

#include "common/sys/fd.hpp"
#include "daemon/plan/jail_spec.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

// What the daemon, the spawner and the init say to each other, over SOCK_SEQPACKET.
//
// A message has a fixed size, so the daemon parses nothing that comes from a sandbox. What is larger travels only
// towards the helpers, as a document in a memory file. The descriptors of each message stand in brackets.
namespace sandboxd::jail {

inline constexpr int channelDescriptor = 3;

enum class MessageType : std::uint8_t {
    // To the spawner, in this order.
    Build,      ///< [JailSpec, and the lock of a workspace on disk]; `value` is 1 if SystemRoot follows
    SystemRoot, ///< [its mount namespace, if it has been built]
    Copied,     ///< answers CopyWanted
    Launch,     ///< [the init's channel, and the cgroup if there is one]
    CoverAgain, ///< [the init's pidfd], whenever the sandbox's mounts have changed
    Measure,    ///< [the sandbox's /proc]; answered by Measured
    Refresh,    ///< [the sandbox's /proc, directories, a pipe to close when done] for the overlay at `subject`
    Hold,       ///< [the lock of a workspace on disk], for a sandbox that was prepared before it had one
    Abandon,    ///< kill the sandbox and leave, as when the channel closes

    // From the spawner. `subject` is an index into the root.
    SystemRootCloned, ///< [its mount namespace, if this spawner built it]
    Storage,          ///< [the directory that holds a Scratch entry, or an Overlay's changes]
    CopyWanted,       ///< [an empty directory] to fill, where no overlay could be mounted
    ViewSkipped,      ///< the host's file system cannot be shown through an overlay
    Listening,        ///< [the egress socket]
    Uncapped,         ///< the number of namespaces could not be limited; `value` is errno
    Built,
    Measured, ///< MiB on disk: `subject` the workspace's, `value` a kept home's, or -1 if the files moved meanwhile

    // To the init. `subject` numbers a process.
    Configure,   ///< [InitSpec]
    Start,       ///< [ProcessSpec, stdin, stdout, stderr, further pipes]
    Signal,      ///< `value` goes to the process's group
    SignalAll,   ///< `value` goes to every process
    OpenSockets, ///< `value` is the address family, and `subject` the socket type

    // From the init. It is hostile from its first Starting on.
    Ready,       ///< [its pidfd, /dev/pts, a socket of its network]
    Starting,    ///< the process has its directory and its limits, and has run nothing yet
    Started,     ///< [the seccomp listener, if one could be had]
    NoDirectory, ///< `value` is errno, here and in the next two
    NoProgram,
    NotConfined,
    Stopped,
    Exited,  ///< `value` is the wait status
    Sockets, ///< [unconnected sockets] of that family and type
};

struct Message {
    MessageType type = MessageType::Built;
    std::uint32_t subject = 0;
    int value = 0;
    std::vector<Fd> descriptors;
    /// Some of its descriptors were lost, since the receiver had too many open.
    bool truncated = false;
};

/// False if the peer is gone, or a non-blocking channel is full.
bool send(int channel, MessageType type, std::uint32_t subject = 0, int value = 0,
          std::span<const int> descriptors = {});

struct Received {
    /// Neither of these, if a non-blocking channel is empty.
    std::optional<Message> message;
    bool closed = false;
};

/// Anything that is not a message counts as the end of the channel.
Received receive(int channel);

[[noreturn]] void throwOtherRelease();

struct InitSpec {
    Confinement confinement;
    /// BPF whose denials go to a listener, and the same with plain errors. Empty for no filter.
    std::string observedFilter;
    std::string plainFilter;
};
BOOST_DESCRIBE_STRUCT(InitSpec, (), (confinement, observedFilter, plainFilter))

/// For JailSpec, InitSpec and ProcessSpec.
template <typename Spec>
Fd writeDocument(const Spec& spec);
template <typename Spec>
Spec readDocument(int file);

} // namespace sandboxd::jail
