// What every root gets from us: accounts, names and /dev.

#include "daemon/plan/draft.hpp"

#include <fmt/format.h>

namespace sandboxd {
namespace {

void planAccounts(Draft& draft) {
    const JailSpec& jail = draft.plan.blueprint.jail;
    const auto accountName = [](std::uint32_t id) { return id == 0 ? "root" : "sandbox"; };
    std::string users = fmt::format("{}:x:{}:{}::{}:/bin/sh\n", accountName(jail.user), jail.user, jail.group,
                                    homeInside(draft.policy));
    std::string groups = fmt::format("{}:x:{}:\n", accountName(jail.group), jail.group);
    if (jail.user != 0) {
        users += "root:x:0:0::/root:/bin/false\n";
    }
    if (jail.group != 0) {
        groups += "root:x:0:\n";
    }
    draft.layout.put(madeUp(EntryKind::File, "/etc/passwd", users));
    draft.layout.put(madeUp(EntryKind::File, "/etc/group", groups));
}

void planNames(Draft& draft) {
    const NetworkPolicy& network = draft.policy.network;
    std::string hosts = fmt::format("127.0.0.1 localhost {0}\n::1 localhost {0}\n", sandboxHostName);
    if (network.mode == NetworkMode::Unrestricted && network.dns == DnsMode::System) {
        // By content: resolv.conf is often a link into /run.
        hosts += draft.files.contents("/etc/hosts");
        draft.layout.put(madeUp(EntryKind::File, "/etc/resolv.conf", draft.files.contents("/etc/resolv.conf")));
    } else if (draft.policy.filesystem.root != RootKind::Ephemeral) {
        draft.layout.put(madeUp(EntryKind::File, "/etc/resolv.conf"));
    }
    draft.layout.put(madeUp(EntryKind::File, "/etc/hosts", hosts));
}

void planDevices(Draft& draft) {
    Layout& layout = draft.layout;
    const SandboxPath dev("/dev");
    for (const std::string& name : draft.policy.devices.allow) {
        const HostFile node = draft.files.inspect((dev / name).string());
        if (node.kind == FileKind::Device || node.kind == FileKind::Directory) {
            layout.put(fromHost(EntryKind::Device, dev / name, node));
        } else {
            draft.notice(fmt::format("devices.allow: this host has no device /dev/{}", name));
        }
    }
    layout.putOver(madeUp(EntryKind::Terminals, "/dev/pts"));
    layout.putOver(madeUp(EntryKind::Scratch, "/dev/shm"));
    layout.putOver(madeUp(EntryKind::Link, "/dev/ptmx", "pts/ptmx"));
    layout.putOver(madeUp(EntryKind::Link, "/dev/fd", "/proc/self/fd"));
    layout.put(madeUp(EntryKind::Link, "/dev/stdin", "/proc/self/fd/0"));
    layout.put(madeUp(EntryKind::Link, "/dev/stdout", "/proc/self/fd/1"));
    layout.put(madeUp(EntryKind::Link, "/dev/stderr", "/proc/self/fd/2"));
}

} // namespace

void planMadeUpFiles(Draft& draft) {
    planAccounts(draft);
    planNames(draft);
    planDevices(draft);
    draft.layout.put(madeUp(EntryKind::Directory, "/proc"));
    if (draft.plan.blueprint.cgroup) {
        draft.layout.put(madeUp(EntryKind::Directory, cgroupMountPoint));
    }
}

} // namespace sandboxd
