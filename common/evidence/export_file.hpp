#pragma once

#include "common/evidence/chain_verifier.hpp"

#include <functional>

namespace sandboxd::evidence {

inline constexpr std::size_t maxExportEntryBytes = 256 << 20;

/// Reads an export from `fd` and checks it, on every core and in bounded memory. A byte order mark, CRLF, blank lines
/// and the indented form that `jq .` writes make no difference. `progress` is told how many records have been read.
/// Throws Error for a file that cannot be read or is no export at all; `name` is for the message.
ChainReport verifyExport(int fd, std::string_view name, const TrustAnchors& anchors,
                         const std::function<void(std::uint64_t)>& progress = {});

/// Checks a record that was kept by itself, as `run --evidence` writes it.
ChainReport verifyRecord(std::string_view text, const std::optional<std::string>& key);

} // namespace sandboxd::evidence
