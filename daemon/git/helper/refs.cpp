#include "daemon/git/helper/refs.hpp"

#include "common/sys/error.hpp"
#include "daemon/git/git_kinds.hpp"

#include <algorithm>
#include <ctime>
#include <fmt/format.h>
#include <set>

namespace sandboxd::git {
namespace {

using files::fileIn;

constexpr std::string_view symbolicPrefix = "ref: ";
constexpr int maxSymbolicDepth = 5;
constexpr const char* stashLog = "logs/refs/stash";

struct PackedRefs {
    std::string header;
    /// By name: the id, and the line with the peeled id if there is one.
    std::map<std::string, std::pair<std::string, std::string>> refs;

    static PackedRefs parse(const Git& git, std::string_view text) {
        PackedRefs packed;
        std::string name;
        for (const auto line : records(text)) {
            const auto id = line.substr(0, line.find(' '));
            if (line.starts_with("# pack-refs") && name.empty()) {
                packed.header = std::string(line) + "\n";
            } else if (line.starts_with('^') && !name.empty()) {
                packed.refs[name].second = std::string(line) + "\n";
            } else if (git.isId(id) && id != line && files::isValidRefName(line.substr(id.size() + 1))) {
                name = line.substr(id.size() + 1);
                packed.refs[name].first = id;
            } else {
                throw Error("packed-refs is damaged");
            }
        }
        return packed;
    }

    [[nodiscard]] std::string text() const {
        std::string all = header;
        for (const auto& [name, ref] : refs) {
            all += fmt::format("{} {}\n{}", ref.first, name, ref.second);
        }
        return all;
    }
};

std::string parseLooseRef(const Git& git, std::string_view text) {
    text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
    const bool symbolic = text.starts_with(symbolicPrefix) && files::isValidRefName(text.substr(symbolicPrefix.size()));
    return symbolic || (git.isId(text) && text != git.nullId()) ? std::string(text) : brokenRef;
}

std::string logNote(std::string_view message) {
    return fmt::format("sandboxd <sandboxd@localhost> {} +0000\t{}", std::time(nullptr), message);
}

std::vector<Stash> parseStashes(const Git& git, const RefValue& top, std::string_view log) {
    std::vector<Stash> stashes;
    if (!isObjectId(top)) {
        return stashes;
    }
    const std::size_t width = git.nullId().size() + 1;
    for (const auto line : records(log)) {
        if (line.size() > 2 * width && git.isId(line.substr(width, width - 1))) {
            stashes.push_back({std::string(line.substr(width, width - 1)), std::string(line.substr(2 * width))});
        }
    }
    if (stashes.empty() || stashes.back().id != *top) {
        stashes.push_back({*top, "sandboxd <sandboxd@localhost> 1 +0000\ta stash with no message"});
    }
    return stashes;
}

std::string logOf(const std::string& name) {
    const auto worktree = files::worktreePrefixOf(name);
    return fmt::format("{}logs/{}", worktree, name.substr(worktree.size()));
}

class RefWriter {
public:
    RefWriter(const Git& git, GitSnapshot& files)
        : git_(git),
          files_(files),
          original_(files),
          packed_(PackedRefs::parse(git, fileIn(files, "packed-refs").value_or(""))) {}

    void write(const std::string& name, const RefValue& value) {
        if (!value) {
            files_.erase(name);
            files_.erase(logOf(name));
            repack_ = packed_.refs.erase(name) > 0 || repack_;
        } else if (!collides(original_, name)) {
            files_[name] = *value + "\n";
        } else if (isObjectId(value) && name.starts_with("refs/")) {
            // Its place is taken by a ref that goes in the same step, as in a rename of `a` to `a/b`.
            packed_.refs[name] = {*value, ""};
            packed_.header = "# pack-refs with: sorted \n"; // no longer all peeled
            repack_ = true;
        } else {
            throw Error(name + " cannot be made while a ref above or below it exists");
        }
    }

    void log(const std::string& name, const RefValue& from, const std::string& to, const std::string& message,
             const GitSnapshot& oldLogs) {
        const std::string path = logOf(name);
        const bool usual = name.starts_with("refs/heads/") || name.starts_with("refs/remotes/");
        if (collides(original_, path)) {
            return;
        }
        if (const auto old = fileIn(oldLogs, path); old && !files_.contains(path)) {
            files_[path] = *old;
        } else if (files_.contains(path) || (usual && files_.contains("logs/HEAD"))) {
            files_[path] += fmt::format("{} {} {}\n", from.value_or(git_.nullId()), to, logNote(message));
        }
    }

    void writeStashes(const std::vector<Stash>& stashes) {
        write(stashRef, stashes.empty() ? RefValue() : stashes.back().id);
        files_.erase(stashLog);
        std::string previous = git_.nullId();
        for (const auto& [id, note] : stashes) {
            files_[stashLog] += fmt::format("{} {} {}\n", std::exchange(previous, id), id, note);
        }
    }

    void finish() {
        if (repack_) {
            files_["packed-refs"] = packed_.text();
        }
    }

private:
    const Git& git_;
    GitSnapshot& files_;
    GitSnapshot original_;
    PackedRefs packed_;
    bool repack_ = false;
};

} // namespace

Refs Refs::parse(const Git& git, const GitSnapshot& snapshot) {
    Refs refs;
    for (const auto& [name, ref] : PackedRefs::parse(git, fileIn(snapshot, "packed-refs").value_or("")).refs) {
        refs.values[name] = ref.first;
    }
    for (const auto& [path, text] : snapshot) {
        if (files::gitFileKind(path) == files::GitFileKind::Ref) {
            refs.values[path] = parseLooseRef(git, text);
        }
    }
    refs.stashes = parseStashes(git, refs[stashRef], fileIn(snapshot, stashLog).value_or(""));
    refs.values.erase(stashRef);
    return refs;
}

void Refs::set(const std::string& name, const RefValue& value) {
    if (value) {
        values[name] = *value;
    } else {
        values.erase(name);
    }
}

RefValue Refs::resolve(const std::string& name) const {
    RefValue value = (*this)[name];
    for (int depth = 0; depth < maxSymbolicDepth && targetOf(value); ++depth) {
        value = (*this)[*targetOf(value)];
    }
    return isObjectId(value) ? value : std::nullopt;
}

bool Refs::hasStash(const std::string& id) const {
    return std::ranges::find(stashes, id, &Stash::id) != stashes.end();
}

std::vector<std::string> Refs::ids() const {
    std::vector<std::string> all;
    for (const auto& [name, value] : values) {
        if (isObjectId(value)) {
            all.push_back(value);
        }
    }
    std::ranges::transform(stashes, std::back_inserter(all), &Stash::id);
    return all;
}

std::optional<std::string> targetOf(const RefValue& value) {
    return value && value->starts_with(symbolicPrefix) ? std::optional(value->substr(symbolicPrefix.size()))
                                                       : std::nullopt;
}

bool isObjectId(const RefValue& value) {
    return value && !targetOf(value) && *value != brokenRef;
}

std::set<std::string> refsSeenByRun(const Refs& run, const Refs& host, const GitSnapshot& hostFiles,
                                    const GitSnapshot& traces) {
    std::set<std::string> seen;
    for (const auto& [name, value] : host.values) {
        const auto copy = traces.find(logOf(name));
        const auto log = hostFiles.find(logOf(name));
        const auto id = host.resolve(name);
        if (!id || copy == traces.end() || log == hostFiles.end() || log->second.empty()) {
            continue;
        }
        // A line is "OLD NEW …". An overlay may show an old ref beside a new log, so the run must have gone on from it.
        const auto endsAt = [](std::string_view text, const RefValue& end) {
            return end && records(text).back().find(*end, end->size()) == end->size() + 1;
        };
        if (!endsAt(log->second, id) ||
            copy->second.find(fmt::format("{}\n{} ", records(log->second).back(), *id)) == std::string::npos) {
            continue;
        }
        const auto branch = targetOf(value);
        if (!branch) {
            seen.insert(name);
        } else if (traces.contains(name) || endsAt(copy->second, traces.contains(*branch) ? run[*branch] : id)) {
            seen.insert({name, *branch});
        }
    }
    return seen;
}

bool collides(const std::map<std::string, std::string>& names, const std::string& name) {
    for (auto slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1)) {
        if (names.contains(name.substr(0, slash))) {
            return true;
        }
    }
    const auto below = names.lower_bound(name + "/");
    return below != names.end() && below->first.starts_with(name + "/");
}

void writeRefs(const Git& git, GitSnapshot& files, const Refs& before, const Refs& after, const std::string& message,
               const GitSnapshot& oldLogs) {
    RefWriter writer(git, files);
    std::set<std::string> names;
    for (const Refs* refs : {&before, &after}) {
        for (const auto& [name, value] : refs->values) {
            names.insert(name);
        }
    }
    for (const auto& name : names) {
        const bool changes = before[name] != after[name];
        if (changes) {
            writer.write(name, after[name]);
        }
        const bool isHead = name.substr(files::worktreePrefixOf(name).size()) == "HEAD";
        if (const auto id = after.resolve(name); id && (changes || (isHead && id != before.resolve(name)))) {
            writer.log(name, before.resolve(name), *id, message, oldLogs);
        }
    }
    if (before.stashes != after.stashes) {
        writer.writeStashes(after.stashes);
    }
    writer.finish();
}

} // namespace sandboxd::git
