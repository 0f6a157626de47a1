#pragma once

#include "common/json/codec.hpp"
#include "common/sys/fd.hpp"
#include "daemon/tree/node.hpp"
#include "daemon/workspace/workspace_folder.hpp"

#include <boost/describe/class.hpp>
#include <fstream>

// Files of one JSON text a line, which are never in memory whole. This header is slow to compile.
namespace sandboxd::files {

// Renaming one of these members changes the formats.
BOOST_DESCRIBE_STRUCT(OverlaySpec, (), (inside, host, hidden, sensitive))
BOOST_DESCRIBE_STRUCT(WorkspaceManifest, (), (version, key, named, overlays, mounts, since, created, gitSince, boot))

/// Replaces a file whole or not at all.
class LineWriter {
public:
    explicit LineWriter(HostPath path);
    LineWriter(const LineWriter&) = delete;
    LineWriter& operator=(const LineWriter&) = delete;
    ~LineWriter();

    void add(const Json& line);
    /// Syncs the file, and gives it its name.
    void commit();

private:
    HostPath path_;
    HostPath draft_;
    Fd file_;
    std::string buffer_;
};

class LineReader {
public:
    explicit LineReader(const HostPath& path);
    /// Throws at the end of the file, and for a line that is no JSON.
    Json next();

private:
    std::ifstream file_;
    std::string line_;
};

/// A list and not an object, since there may be a million of them. No node is null.
Json encodeNode(const std::optional<Node>& node);
std::optional<Node> decodeNode(const Json& json);

/// The member of a list. Throws Error if it is missing.
const Json& fieldOf(const Json& list, std::size_t position);

} // namespace sandboxd::files
