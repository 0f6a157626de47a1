#pragma once

#include "daemon/plan/host.hpp"

namespace sandboxd {

/// Searches a tree for what `PathPatterns` match, without following links. It blocks, and is safe on any thread.
///
/// The answers for the newest large trees on local file systems are kept, and used again for as long as inotify reports
/// no change that could alter them.
PatternMatches searchForPatterns(const HostFile& top, const std::vector<std::string>& patterns);

} // namespace sandboxd
