#pragma once

#include "common/sys/error.hpp"

#include <glob.h>
#include <memory>
#include <string>
#include <unistd.h>
#include <vector>

namespace sandboxd::jail {

/// "PID/fd/N" for each descriptor in a sandbox. It makes `processes`, the sandbox's /proc, the working directory.
inline std::vector<std::string> openFilesOf(int processes) {
    checked(::fchdir(processes), "enter the sandbox's /proc");
    glob_t found{};
    const std::unique_ptr<glob_t, decltype(&::globfree)> owner(&found, ::globfree);
    ::glob("[0-9]*/fd/*", GLOB_NOSORT, nullptr, &found);
    return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

} // namespace sandboxd::jail
