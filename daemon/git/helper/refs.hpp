#pragma once

#include "daemon/git/git_snapshot.hpp"
#include "daemon/git/helper/git_command.hpp"

#include <set>

namespace sandboxd::git {

using files::GitSnapshot;

/// An object's id, "ref: NAME", or `brokenRef`. Nothing for a ref that does not exist.
using RefValue = std::optional<std::string>;
inline constexpr const char* brokenRef = "broken";
inline constexpr const char* stashRef = "refs/stash";

struct Stash {
    std::string id;
    /// The rest of its line in the log: who, when and the message.
    std::string note;
    bool operator==(const Stash&) const = default;
};

/// The refs of a git directory by name, whether loose or packed.
struct Refs {
    /// With "HEAD" and "worktrees/NAME/HEAD", and without the stash.
    std::map<std::string, std::string> values;
    /// Oldest first.
    std::vector<Stash> stashes;

    static Refs parse(const Git& git, const GitSnapshot& snapshot);

    [[nodiscard]] RefValue operator[](const std::string& name) const { return files::fileIn(values, name); }
    void set(const std::string& name, const RefValue& value);
    /// The id that `name` leads to, through symbolic refs.
    [[nodiscard]] RefValue resolve(const std::string& name) const;
    [[nodiscard]] bool hasStash(const std::string& id) const;
    /// Each id that a ref or a stash has.
    [[nodiscard]] std::vector<std::string> ids() const;
};

/// The name in "ref: NAME".
std::optional<std::string> targetOf(const RefValue& value);
bool isObjectId(const RefValue& value);

/// A run sees what the host does meanwhile. It has seen a ref as the host has it now if its copy of that ref's log,
/// which is among `traces`, goes on from the host's last line.
std::set<std::string> refsSeenByRun(const Refs& run, const Refs& host, const GitSnapshot& hostFiles,
                                    const GitSnapshot& traces);

/// Whether one of `names` lies above or below `name`, so that they cannot both be files.
bool collides(const std::map<std::string, std::string>& names, const std::string& name);

/// Changes `files`, which hold `before`, so that they hold `after`. Each move is logged with `message`. The log of a
/// ref that comes back is taken from `oldLogs`.
void writeRefs(const Git& git, GitSnapshot& files, const Refs& before, const Refs& after, const std::string& message,
               const GitSnapshot& oldLogs);

} // namespace sandboxd::git
