// What a sandbox gets of the host's system, under each `filesystem.root`.

#include "common/sys/error.hpp"
#include "daemon/plan/plan_builder.hpp"

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <span>

namespace sandboxd {
namespace {

constexpr std::size_t maxEntriesOfSplitDirectory = 4096;

constexpr std::array programDirectories{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"};

// Nothing in these lists is private. What may name a server, and so a password, stays out: npmrc, pip.conf, wgetrc,
// gitconfig, environment, profile.d. A final `*` stands for a version.

/// What the loader, TLS, language runtimes, man and Chromium need of /etc.
constexpr auto systemSettings = std::to_array<std::string_view>({"alternatives",
                                                                 "ld.so.cache",
                                                                 "services",
                                                                 "mime.types",
                                                                 "os-release",
                                                                 "localtime",
                                                                 "ssl/certs",
                                                                 "ssl/cert.pem",
                                                                 "ssl/openssl.cnf",
                                                                 "pki/tls/certs",
                                                                 "pki/tls/cert.pem",
                                                                 "pki/ca-trust",
                                                                 "pki/java",
                                                                 "crypto-policies",
                                                                 "ca-certificates/extracted",
                                                                 "java",
                                                                 "java-*",
                                                                 "maven/logging",
                                                                 "fonts",
                                                                 "groff",
                                                                 "chromium.d"});

/// More of that. A mount costs a start more than a copy of a small file does.
constexpr auto copiedSettings =
    std::to_array<std::string_view>({"protocols", "maven/m2.conf", "manpath.config", "man_db.conf"});

/// For a policy that takes the caller's toolchains, and is worth these further mounts.
constexpr auto toolSettings = std::to_array<std::string_view>(
    {"timezone", "debian_version", "chromium/master_preferences", "inputrc", "vim/vimrc", "python3/debian_config", "R",
     "ImageMagick-*", "texmf", "xml", "sgml", "papersize", "fpc.cfg", "gnucobol", "mono", "octave", "ghostscript",
     "libreoffice"});

/// The sandbox has its own, or nothing, in these places.
constexpr std::array ownPlaces{"/proc", "/sys", "/dev", "/run", "/tmp", "/var/tmp", "/home"};

/// Looking into these may mount something, or wait for a server.
constexpr std::array unviewableTypes{"autofs", "fuse", "nsfs", "proc", "sysfs", "rpc_pipefs"};

void bringIn(PlanBuilder& builder, const HostPath& path) {
    const HostFile file = builder.files.inspect(path);
    if (file.kind != FileKind::Directory && file.kind != FileKind::Regular) {
        return;
    }
    const bool leadsIntoUsr = !file.links.empty() && path != "/usr" && isWithin(file.path.native(), "/usr");
    builder.layout.put(leadsIntoUsr ? madeUp(EntryKind::Link, path.native(), file.path.native())
                                    : fromHost(EntryKind::Bind, SandboxPath(path.native()), file));
}

/// Those of `names` whose first component is in /etc.
std::vector<HostPath> settingsAmong(const std::vector<DirectoryEntry>& etc, std::span<const std::string_view> names) {
    std::vector<HostPath> paths;
    for (const std::string_view name : names) {
        const bool versioned = name.ends_with('*');
        const std::string first(name.substr(0, name.find_first_of("/*")));
        for (auto entry = std::ranges::lower_bound(etc, first, {}, &DirectoryEntry::name);
             entry != etc.end() && (versioned ? entry->name.starts_with(first) : entry->name == first); ++entry) {
            paths.emplace_back("/etc/" + (versioned ? entry->name : std::string(name)));
        }
    }
    return paths;
}

void planEphemeralRoot(PlanBuilder& builder) {
    for (const char* directory : programDirectories) {
        bringIn(builder, directory);
    }
    const std::vector<DirectoryEntry> etc = builder.files.list("/etc", maxEntriesOfSplitDirectory);
    for (const HostPath& path : settingsAmong(etc, systemSettings)) {
        bringIn(builder, path);
    }
    for (const HostPath& path : settingsAmong(etc, copiedSettings)) {
        if (builder.files.inspect(path).kind == FileKind::Regular) {
            builder.layout.put(madeUp(EntryKind::File, path.native(), builder.files.contents(path)));
        }
    }
    if (builder.policy.filesystem.toolchains == Toolchains::Caller) {
        for (const HostPath& path : settingsAmong(etc, toolSettings)) {
            bringIn(builder, path);
        }
    }
    // The host's own settings.xml may hold passwords, and Maven needs some file there.
    if (builder.layout.has(SandboxPath("/etc/maven/m2.conf"))) {
        builder.layout.put(madeUp(EntryKind::File, "/etc/maven/settings.xml", "<settings/>\n"));
    }
}

/// Shows a host tree through read-only overlays. One cannot span a mount, so a directory that has a mount or
/// something hidden below it is split into its entries.
class TreeView {
public:
    TreeView(PlanBuilder& builder, HostPath base, std::vector<HostPath> hidden)
        : builder_(builder), base_(std::move(base)), hidden_(std::move(hidden)) {
        for (const char* place : ownPlaces) {
            hidden_.push_back(base_ / HostPath(place).relative_path());
        }
        for (MountEntry& mount : builder.files.mounts()) {
            const bool unviewable =
                std::ranges::any_of(unviewableTypes, [&](const char* type) { return mount.type.starts_with(type); });
            (unviewable && mount.path != base_ ? hidden_ : boundaries_).push_back(std::move(mount.path));
        }
        boundaries_.insert(boundaries_.end(), hidden_.begin(), hidden_.end());
    }

    void split(const HostPath& directory) {
        for (const DirectoryEntry& entry : builder_.files.list(directory, maxEntriesOfSplitDirectory)) {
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
            builder_.layout.put(madeUp(EntryKind::Link, inside.string(), builder_.files.linkTarget(path)));
            return;
        }
        const HostFile file = builder_.files.inspect(path);
        const auto liesBelow = [&](const HostPath& other) {
            return other != path && isWithin(other.native(), path.native());
        };
        if (file.kind == FileKind::Regular) {
            builder_.layout.put(fromHost(EntryKind::Bind, inside, file));
        } else if (file.kind == FileKind::Directory && std::ranges::any_of(boundaries_, liesBelow)) {
            builder_.layout.put(madeUp(EntryKind::Directory, inside.string()));
            split(path);
        } else if (file.kind == FileKind::Directory) {
            builder_.layout.put(fromHost(EntryKind::View, inside, file));
        }
    }

    PlanBuilder& builder_;
    HostPath base_;
    std::vector<HostPath> hidden_;
    std::vector<HostPath> boundaries_;
};

void planHostRoot(PlanBuilder& builder) {
    std::vector<HostPath> hidden = builder.own.unreachable;
    hidden.insert(hidden.end(), {"/home", "/root", "/tmp", "/run", builder.own.home});
    hidden.insert(hidden.end(), builder.own.homeAliases.begin(), builder.own.homeAliases.end());
    for (HostPath& path : hidden) {
        path = builder.files.inspect(path).path;
    }
    TreeView(builder, "/", std::move(hidden)).split("/");
}

void planCustomRoot(PlanBuilder& builder) {
    const HostFile root =
        builder.files.inspect(expandHome(builder.policy.filesystem.rootPath.value_or(""), builder.own));
    if (root.kind != FileKind::Directory) {
        throw Error(fmt::format("filesystem.rootPath {} is not a directory", root.path.native()),
                    "unpack a root file system there, or correct the policy");
    }
    TreeView(builder, root.path, {}).split(root.path);
}

} // namespace

void planSystemRoot(PlanBuilder& builder) {
    switch (builder.policy.filesystem.root) {
    case RootKind::Ephemeral:
        planEphemeralRoot(builder);
        break;
    case RootKind::HostReadonly:
        planHostRoot(builder);
        break;
    case RootKind::Custom:
        planCustomRoot(builder);
        break;
    }
}

} // namespace sandboxd
