#pragma once

#include <string>
#include <vector>

namespace sandboxd::jail {

/// What the daemon has done to files inside, where no program need be installed. Paths are absolute, and may pass
/// through no link. Returns the exit code, or throws Error.
///
/// - `send PATH`: the file or tree, as a tree stream on stdout.
/// - `receive PATH NAME`: a tree stream from stdin, as PATH or, if that is a directory and NAME is given, as NAME in
/// it.
/// - `list PATH`: the directory's entries, as a tree stream.
/// - `read PATH OFFSET LENGTH`: to stdout.
/// - `write PATH [MODE]`, `append PATH [MODE]`: from stdin. The directories above it are made.
/// - `rebuild PATH`: makes a directory of an overlay one that can be renamed.
int runFileOperation(const std::vector<std::string>& command);

} // namespace sandboxd::jail
