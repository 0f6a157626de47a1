#include "daemon/changes/change_index.hpp"

#include "common/json/codec.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fstream>

namespace sandboxd::files {

// Renaming one of these members changes the format.
BOOST_DESCRIBE_STRUCT(Node, (), (kind, mode, bytes, inode, links, modified, touched, target))
BOOST_DESCRIBE_STRUCT(Change, (), (overlay, path, before, after, raced, flagged))
BOOST_DESCRIBE_STRUCT(ChangeHeader, (), (version, summary, draft, notices))

namespace {

ChangeSet parseIndex(const HostPath& folder, bool withChanges) {
    try {
        std::ifstream file(folder / "index");
        std::string line;
        std::getline(file, line);
        const Json header = parseJson(line);
        if (!header.contains("version") || header["version"] != ChangeHeader().version) {
            throw Error("another version of sandboxd stored them");
        }
        ChangeSet set{.header = fromJson<ChangeHeader>(header)};
        while (withChanges && std::getline(file, line)) {
            set.changes.push_back(fromJson<Change>(parseJson(line)));
            if (set.changes.back().overlay >= set.header.summary.directories.size()) {
                throw Error("the index names an unknown directory");
            }
        }
        if (withChanges && set.changes.size() != set.header.summary.files) {
            throw Error("the index is cut short");
        }
        return set;
    } catch (const Error& error) {
        throw Error(fmt::format("cannot read the changes in {}: {}", folder.native(), error.what()),
                    "to give them up: sandboxctl changes discard " + folder.filename().native());
    }
}

} // namespace

void writeIndex(const HostPath& folder, const ChangeSet& set) {
    std::string text = dumpJson(toJson(set.header)) + "\n";
    for (const Change& change : set.changes) {
        text += dumpJson(toJson(change)) + "\n";
    }
    replaceFile(folder / "index", text);
}

ChangeHeader readIndexHeader(const HostPath& folder) {
    return parseIndex(folder, false).header;
}

ChangeSet readIndex(const HostPath& folder) {
    return parseIndex(folder, true);
}

Fd openBlob(int folder, std::size_t overlay, const Node& file) {
    Fd blob = openBeneath(folder, blobName(overlay, file), O_RDONLY);
    if (static_cast<std::uint64_t>(statOf(blob.get()).st_size) != file.bytes) {
        throw Error("its stored contents are damaged");
    }
    return blob;
}

} // namespace sandboxd::files
