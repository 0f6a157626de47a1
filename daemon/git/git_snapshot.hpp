#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::files {

/// Files of a git directory by their path in it, unparsed: refs, logs and indexes, and never objects.
using GitSnapshot = std::map<std::string, std::string>;

inline constexpr std::size_t maxGitSnapshotBytes = std::size_t{512} << 20;

std::optional<std::string> fileIn(const GitSnapshot& snapshot, const std::string& path);

/// As CBOR, since neither the names nor the contents need be text.
std::string encodeSnapshots(const std::vector<const GitSnapshot*>& snapshots);
/// Throws unless `bytes` holds exactly `count` of them.
std::vector<GitSnapshot> decodeSnapshots(std::string_view bytes, std::size_t count);

} // namespace sandboxd::files
