// What every root gets from us: accounts, names, /dev and /sys.

#include "daemon/plan/plan_builder.hpp"
#include "daemon/plan/resolver_inside.hpp"

#include <fmt/format.h>

namespace sandboxd {
namespace {

void planAccounts(PlanBuilder& builder) {
    const JailSpec& jail = builder.plan.blueprint.jail;
    std::string users = fmt::format("{}:x:{}:{}::{}:/bin/sh\n", jail.user == 0 ? "root" : accountName(builder.job),
                                    jail.user, jail.group, homeInside(builder.policy));
    std::string groups = fmt::format("{}:x:{}:\n", jail.group == 0 ? "root" : "sandbox", jail.group);
    if (jail.user != 0) {
        users += "root:x:0:0::/root:/bin/false\n";
    }
    if (jail.group != 0) {
        groups += "root:x:0:\n";
    }
    builder.layout.put(madeUp(EntryKind::File, "/etc/passwd", users));
    builder.layout.put(madeUp(EntryKind::File, "/etc/group", groups));
}

void planNames(PlanBuilder& builder) {
    const NetworkPolicy& network = builder.policy.network;
    std::string hosts = fmt::format("127.0.0.1 localhost {0}\n::1 localhost {0}\n", sandboxHostName);
    if (network.mode == NetworkMode::Unrestricted && network.dns == DnsMode::System) {
        // By content: resolv.conf is often a link into /run.
        hosts += builder.files.contents("/etc/hosts");
        builder.layout.put(madeUp(EntryKind::File, "/etc/resolv.conf", builder.files.contents("/etc/resolv.conf")));
    } else if (network.transparent && builder.job.request.runtime != Runtime::Unshare) {
        builder.layout.put(madeUp(EntryKind::File, "/etc/resolv.conf", fmt::format("nameserver {}\n", resolverInside)));
        // A root's own may ask services that are not there, and give up before it comes to DNS.
        builder.layout.put(
            madeUp(EntryKind::File, "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"));
    } else if (builder.policy.filesystem.root != RootKind::Ephemeral) {
        builder.layout.put(madeUp(EntryKind::File, "/etc/resolv.conf"));
    }
    builder.layout.put(madeUp(EntryKind::File, "/etc/hosts", hosts));
}

void planDevices(PlanBuilder& builder) {
    Layout& layout = builder.layout;
    const SandboxPath dev("/dev");
    for (const std::string& name : builder.policy.devices.allow) {
        const HostFile node = builder.files.inspect((dev / name).string());
        if (node.kind == FileKind::Device || node.kind == FileKind::Directory) {
            layout.put(fromHost(EntryKind::Device, dev / name, node));
        } else {
            builder.notice(fmt::format("devices.allow: this host has no device /dev/{}", name));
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

void planMadeUpFiles(PlanBuilder& builder) {
    planAccounts(builder);
    planNames(builder);
    planDevices(builder);
    builder.layout.put(madeUp(EntryKind::Directory, "/proc"));
    // Thread pools and math libraries size themselves by it.
    if (const HostFile cpus = builder.files.inspect("/sys/devices/system/cpu"); cpus.kind == FileKind::Directory) {
        builder.layout.put(fromHost(EntryKind::Bind, SandboxPath(cpus.path.native()), cpus));
    }
    if (builder.plan.blueprint.cgroup) {
        builder.layout.put(madeUp(EntryKind::Directory, cgroupMountPoint));
    }
}

} // namespace sandboxd
