// What a sandbox gets of the host's system, under each `filesystem.root`.

#include "common/sys/error.hpp"
#include "daemon/plan/draft.hpp"

#include <algorithm>
#include <array>
#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxEntriesOfSplitDirectory = 4096;

constexpr std::array programDirectories{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"};

/// What the loader, TLS and language runtimes need of /etc. None of it is private.
constexpr std::array systemSettings{"alternatives",  "ld.so.cache",     "services",        "protocols",
                                    "mime.types",    "os-release",      "localtime",       "ssl/certs",
                                    "ssl/cert.pem",  "ssl/openssl.cnf", "pki/tls/certs",   "pki/tls/cert.pem",
                                    "pki/ca-trust",  "pki/java",        "crypto-policies", "java",
                                    "maven/m2.conf", "maven/logging",   "fonts",           "ca-certificates/extracted"};

/// The sandbox has its own, or nothing, in these places.
constexpr std::array ownPlaces{"/proc", "/sys", "/dev", "/run", "/tmp", "/var/tmp", "/home"};

/// Looking into these may mount something, or wait for a server.
constexpr std::array unviewableTypes{"autofs", "fuse", "nsfs", "proc", "sysfs", "rpc_pipefs"};

void bringIn(Draft& draft, const HostPath& path) {
    const HostFile file = draft.files.inspect(path);
    if (file.kind != FileKind::Directory && file.kind != FileKind::Regular) {
        return;
    }
    const bool leadsIntoUsr = !file.links.empty() && path != "/usr" && isWithin(file.path.native(), "/usr");
    draft.layout.put(leadsIntoUsr ? madeUp(EntryKind::Link, path.native(), file.path.native())
                                  : fromHost(EntryKind::Bind, SandboxPath(path.native()), file));
}

void planEphemeralRoot(Draft& draft) {
    for (const char* directory : programDirectories) {
        bringIn(draft, directory);
    }
    for (const char* name : systemSettings) {
        bringIn(draft, std::string("/etc/") + name);
    }
    for (const HostPath& path : draft.files.matching("/etc/java-*")) {
        bringIn(draft, path);
    }
    // The host's own settings.xml may hold passwords, and Maven needs some file there.
    if (draft.layout.has(SandboxPath("/etc/maven/m2.conf"))) {
        draft.layout.put(madeUp(EntryKind::File, "/etc/maven/settings.xml", "<settings/>\n"));
    }
}

/// Shows a host tree through read-only overlays. One cannot span a mount, so a directory that has a mount or
/// something hidden below it is split into its entries.
class TreeView {
public:
    TreeView(Draft& draft, HostPath base, std::vector<HostPath> hidden)
        : draft_(draft), base_(std::move(base)), hidden_(std::move(hidden)) {
        for (const char* place : ownPlaces) {
            hidden_.push_back(base_ / HostPath(place).relative_path());
        }
        for (HostMount& mount : draft.files.mounts()) {
            const bool unviewable =
                std::ranges::any_of(unviewableTypes, [&](const char* type) { return mount.type.starts_with(type); });
            (unviewable && mount.path != base_ ? hidden_ : boundaries_).push_back(std::move(mount.path));
        }
        boundaries_.insert(boundaries_.end(), hidden_.begin(), hidden_.end());
    }

    void split(const HostPath& directory) {
        for (const DirectoryEntry& entry : draft_.files.list(directory, maxEntriesOfSplitDirectory)) {
            const HostPath path = directory / entry.name;
            if (std::ranges::find(hidden_, path) == hidden_.end()) {
                show(path, entry.kind);
            }
        }
    }

private:
    void show(const HostPath& path, FileKind kind) {
        const SandboxPath inside = SandboxPath() / pathBelow(path.native(), base_.native());
        if (kind == FileKind::Link) {
            draft_.layout.put(madeUp(EntryKind::Link, inside.string(), draft_.files.linkTarget(path)));
            return;
        }
        const HostFile file = draft_.files.inspect(path);
        const auto liesBelow = [&](const HostPath& other) {
            return other != path && isWithin(other.native(), path.native());
        };
        if (file.kind == FileKind::Regular) {
            draft_.layout.put(fromHost(EntryKind::Bind, inside, file));
        } else if (file.kind == FileKind::Directory && std::ranges::any_of(boundaries_, liesBelow)) {
            draft_.layout.put(madeUp(EntryKind::Directory, inside.string()));
            split(path);
        } else if (file.kind == FileKind::Directory) {
            draft_.layout.put(fromHost(EntryKind::View, inside, file));
        }
    }

    Draft& draft_;
    HostPath base_;
    std::vector<HostPath> hidden_;
    std::vector<HostPath> boundaries_;
};

void planHostRoot(Draft& draft) {
    std::vector<HostPath> hidden = draft.own.unreachable;
    hidden.insert(hidden.end(), {"/home", "/root", "/tmp", "/run", draft.own.home});
    hidden.insert(hidden.end(), draft.own.homeAliases.begin(), draft.own.homeAliases.end());
    for (HostPath& path : hidden) {
        path = draft.files.inspect(path).path;
    }
    TreeView(draft, "/", std::move(hidden)).split("/");
}

void planCustomRoot(Draft& draft) {
    const HostFile root = draft.files.inspect(expandHome(draft.policy.filesystem.rootPath.value_or(""), draft.own));
    if (root.kind != FileKind::Directory) {
        throw Error(fmt::format("filesystem.rootPath {} is not a directory", root.path.native()),
                    "unpack a root file system there, or correct the policy");
    }
    TreeView(draft, root.path, {}).split(root.path);
}

} // namespace

void planSystemRoot(Draft& draft) {
    switch (draft.policy.filesystem.root) {
    case RootKind::Ephemeral:
        planEphemeralRoot(draft);
        break;
    case RootKind::HostReadonly:
        planHostRoot(draft);
        break;
    case RootKind::Custom:
        planCustomRoot(draft);
        break;
    }
}

} // namespace sandboxd
