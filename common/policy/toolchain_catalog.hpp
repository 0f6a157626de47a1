#pragma once

#include "common/sys/path.hpp"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

// What the programs of each toolchain manager need, as the files in toolchains/ say. docs/toolchains.md has the keys.
//
// A place is a path that may start with "~" or "$NAME", and may hold `*` in its components.
namespace sandboxd {

using Places = std::vector<std::string>;

struct ToolchainManager {
    /// A file of "KEY = VALUE" lines, one of which names another directory of programs.
    struct Base {
        std::string file;
        std::string key;
        bool operator==(const Base&) const = default;
    };
    /// A settings file, or one [section] of it, that is copied to the sandbox's home.
    struct Excerpt {
        std::string file;
        std::string section;
        std::string inHome;
        bool operator==(const Excerpt&) const = default;
    };

    std::string name;
    /// It applies to each directory of programs that fits both. With neither, it always applies.
    std::string path;
    Places markers;

    /// The first that exists is the base of the places below. By default, the directory of programs.
    Places root;
    Places mounts;
    Places hide;
    Places programs;
    /// By their paths in the sandbox's home.
    std::map<std::string, std::string> caches;
    std::optional<Base> base;
    std::optional<Excerpt> excerpt;
    std::string rootVariable;
    std::map<std::string, std::string> set;

    [[nodiscard]] bool alwaysApplies() const { return path.empty() && markers.empty(); }
    bool operator==(const ToolchainManager&) const = default;
};

struct ToolchainCatalog {
    std::vector<ToolchainManager> managers;
    Places shared;
    Places private_;
    Places hide;
    Places besidePrograms;
    Places besideBin;
    std::vector<std::string> variables;
    std::map<std::string, std::string> set;
    std::map<std::string, std::string> homeFiles;

    /// The caller's variables that any of this depends on.
    std::set<std::string> variablesRead;
    std::vector<HostPath> files;
    bool operator==(const ToolchainCatalog&) const = default;
};

/// The installed files, and then the user's own. Blocks, and throws Error with "FILE:LINE:COLUMN: what is wrong".
ToolchainCatalog loadToolchainCatalog();

} // namespace sandboxd
