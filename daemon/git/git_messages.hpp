#pragma once

#include "common/sys/path.hpp"
#include "daemon/git/git_summary.hpp"

#include <boost/describe/class.hpp>

// What the daemon and sandboxd-git say to each other. They share one folder, which the helper sees as /work:
//
//   request   JSON, from the daemon          reply     JSON, from the helper
//   sides     snapshots, from the daemon     writes    one snapshot: the files to replace
//                                            pack/     the objects to add
//                                            replaced/ the objects that only an undo still needs
namespace sandboxd::files {

inline constexpr const char* gitHelperName = "sandboxd-git";
inline constexpr const char* gitWorkFolder = "/work";
/// The run's objects, unchecked. The host's are in numbered folders, one for each alternate.
inline constexpr const char* gitRunObjects = "/run-objects";
inline constexpr const char* gitHostObjects = "/host-objects";

/// What the helper's root holds. It reads the list from its standard input.
struct GitMount {
    HostPath host;
    HostPath inside;
    bool writable = false;
};
BOOST_DESCRIBE_STRUCT(GitMount, (), (host, inside, writable))

/// `sides` holds the base, the run, the host, and the run's traces: the name of each ref that it wrote, and the end of
/// each log. An undo is a merge whose base is what was applied, and whose "run" is what the host had before.
struct GitMergeRequest {
    bool sha256 = false;
    std::string owner;
    /// Refuses where both sides changed a thing, and looks at no commits.
    bool undo = false;
    bool keepReplaced = false;
};
BOOST_DESCRIBE_STRUCT(GitMergeRequest, (), (sha256, owner, undo, keepReplaced))

struct GitMergeReply {
    /// `flagged` knows nothing of names yet.
    GitSummary summary;
    /// Those of the summary's paths that become links.
    std::vector<std::string> links;
    std::vector<std::string> removals;
};
BOOST_DESCRIBE_STRUCT(GitMergeReply, (), (summary, links, removals))

/// `sides` holds the index, and then the files of patterns by their path in the work tree.
struct GitIgnoreRequest {
    bool sha256 = false;
    /// The patterns that hold for the whole work tree.
    std::string excludes;
    /// A directory's ends in a slash.
    std::vector<std::string> paths;
};
BOOST_DESCRIBE_STRUCT(GitIgnoreRequest, (), (sha256, excludes, paths))

struct GitIgnoreReply {
    /// For each path, as `ignoredByGit` returns it.
    std::vector<std::size_t> lengths;
};
BOOST_DESCRIBE_STRUCT(GitIgnoreReply, (), (lengths))

/// `sides` holds the index.
struct GitTrackedRequest {
    bool sha256 = false;
    std::vector<std::string> paths;
};
BOOST_DESCRIBE_STRUCT(GitTrackedRequest, (), (sha256, paths))

/// A file as the index has it.
struct TrackedFile {
    std::string path;
    std::string contents;
    bool executable = false;
    /// In seconds since the epoch.
    std::int64_t modified = 0;
};
BOOST_DESCRIBE_STRUCT(TrackedFile, (), (path, contents, executable, modified))

struct GitTrackedReply {
    std::vector<TrackedFile> files;
};
BOOST_DESCRIBE_STRUCT(GitTrackedReply, (), (files))

} // namespace sandboxd::files
