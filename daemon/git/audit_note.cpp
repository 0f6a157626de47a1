#include "daemon/git/audit_note.hpp"

#include "common/json/codec.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include <boost/describe/class.hpp>

namespace sandboxd::files {
namespace {

constexpr int auditNoteVersion = 1;
constexpr std::size_t maxAuditNoteBytes = std::size_t{512} << 20;

struct StoredSighting {
    HostPath path;
    std::uint64_t inode = 0;
    std::int64_t touched = 0;
    bool isDirectory = false;
    std::optional<std::string> linkTarget;
};
BOOST_DESCRIBE_STRUCT(StoredSighting, (), (path, inode, touched, isDirectory, linkTarget))

struct StoredAudit {
    int version = 0;
    HostPath project;
    std::int64_t since = 0;
    std::vector<HostPath> outside, readOnly, absent, links, nurseries, guarded;
    std::vector<StoredSighting> seen;
};
BOOST_DESCRIBE_STRUCT(StoredAudit, (),
                      (version, project, since, outside, readOnly, absent, links, nurseries, guarded, seen))

} // namespace

Sighting Sighting::of(const Node& node) {
    return {node.inode, node.touched, node.kind == FileKind::Directory,
            node.kind == FileKind::Link ? std::optional(node.target) : std::nullopt};
}

void AuditNote::save(const HostPath& file) const {
    StoredAudit stored{auditNoteVersion, project,       since,        layout.outside,
                       layout.readOnly,  layout.absent, layout.links, layout.gitDirectoryParents,
                       layout.guarded};
    for (const auto& [path, one] : seen) {
        stored.seen.push_back({path, one.inode, one.touched, one.isDirectory, one.linkTarget});
    }
    ensureOwnDirectory(file.parent_path());
    replaceFile(file, dumpJson(toJson(stored)));
}

AuditNote AuditNote::load(const HostPath& file) {
    const auto stored = fromJson<StoredAudit>(parseJson(readFile(file, maxAuditNoteBytes)));
    if (stored.version != auditNoteVersion) {
        throw Error("it is of another release");
    }
    AuditNote note{.project = stored.project,
                   .layout = {.outside = stored.outside,
                              .readOnly = stored.readOnly,
                              .absent = stored.absent,
                              .links = stored.links,
                              .gitDirectoryParents = stored.nurseries,
                              .guarded = stored.guarded},
                   .since = stored.since};
    for (const auto& one : stored.seen) {
        note.seen[one.path] = {one.inode, one.touched, one.isDirectory, one.linkTarget};
    }
    return note;
}

} // namespace sandboxd::files
