#include "daemon/plan/missing.hpp"

#include "common/json/json.hpp"
#include "common/text/text.hpp"
#include "daemon/plan/plan_builder.hpp"

#include <algorithm>
#include <deque>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sstream>

namespace sandboxd {
namespace {

constexpr int notFoundStatus = 127;
constexpr std::size_t maxEntriesSearched = 20'000;
constexpr std::size_t maxMissingTold = 3;

/// Null where the planner would refuse the mount, or where no user should be led to it.
std::optional<std::string> flagFor(const HostFile& target, const SandboxPath& inside, const OwnPaths& own,
                                   HostFiles& files) {
    const HostPath home = files.inspect(own.home).path;
    const auto isOffered = [&](const HostPath& path) {
        return !isWithin(home.native(), path.native()) && path != home / ".local" &&
               std::ranges::none_of(own.unreachable, [&](const HostPath& ours) {
                   return isWithin(path.native(), files.inspect(ours).path.native());
               });
    };
    if ((target.kind != FileKind::Regular && target.kind != FileKind::Directory) || isReserved(inside) ||
        !isOffered(target.path)) {
        return std::nullopt;
    }
    // An interpreter is of no use without its library.
    const HostPath prefix = target.path.parent_path().parent_path();
    if (target.path.parent_path().filename() == "bin" && isWithin(inside.string(), prefix.native()) &&
        files.inspect(prefix / "lib").exists() && isOffered(prefix)) {
        return mountFlag(prefix);
    }
    return mountFlag(target.path, inside);
}

/// The names in such lines as "sh: 1: cargo: not found" and "env: 'node': No such file or directory".
std::set<std::string> namesNotFound(const std::string& output) {
    std::set<std::string> names;
    std::istringstream lines(output);
    for (std::string line; std::getline(lines, line) && names.size() < maxMissingTold;) {
        for (const char* words : {": not found", ": command not found", ": No such file or directory"}) {
            std::string name = line.substr(0, line.find(words));
            if (name.size() < line.size()) {
                name.erase(0, name.rfind(' ') + 1);
                std::erase_if(name,
                              [](char letter) { return letter == '\'' || static_cast<signed char>(letter) < ' '; });
                names.insert(name);
            }
        }
    }
    return names;
}

class MissingSearch {
public:
    MissingSearch(const Job& job, const Plan& plan, const OwnPaths& own, HostFiles& files)
        : job_(job), plan_(plan), own_(own), files_(files), root_(layout_, files, false) {
        for (const RootEntry& entry : plan.blueprint.jail.root) {
            layout_.put(entry);
        }
    }

    void program(const std::string& name) {
        const bool searched = name.find('/') == std::string::npos;
        std::vector<HostPath> candidates{job_.request.cwd.value_or("/") / name};
        if (searched) {
            candidates = directoriesOf(callerVariable(job_, "PATH"));
            std::ranges::for_each(candidates, [&](HostPath& directory) { directory /= name; });
        }
        const auto found = std::ranges::find_if(candidates, [this](const HostPath& path) {
            const HostFile file = files_.inspect(path);
            return file.kind == FileKind::Regular && file.executable;
        });
        const PlannedFile inside = found == candidates.end() ? PlannedFile{FileKind::Other} : root_.follow(*found);
        std::optional<std::string> flag;
        if (inside.kind == FileKind::Missing) {
            flag = flagFor(files_.inspect(*found), inside.path, own_, files_);
        }
        if (found != candidates.end() && searched && !isOnPathInside(found->parent_path())) {
            flag = flagForPath(*found, flag);
        }
        if (flag) {
            lines.push_back(fmt::format("{} is {} on the host, which the sandbox does not have; add it with: {}", name,
                                        found->native(), *flag));
        }
    }

    void links(const HostPath& project) {
        std::size_t left = maxEntriesSearched;
        std::set<HostPath> targets;
        for (std::deque<HostPath> open{project}; !open.empty() && left > 0; open.pop_front()) {
            for (const DirectoryEntry& entry : files_.list(open.front(), left)) {
                --left;
                const HostPath path = open.front() / entry.name;
                if (entry.kind == FileKind::Directory && entry.name != ".git" && layout_.shows(path)) {
                    open.push_back(path);
                } else if (entry.kind == FileKind::Link && targets.size() < maxMissingTold) {
                    auto words = explainLink(path, root_, own_, files_);
                    if (words && targets.insert(files_.inspect(path).path).second) {
                        lines.push_back(std::move(*words));
                    }
                }
            }
        }
    }

    void repository(const HostPath& project) {
        const HostPath home = files_.inspect(own_.home).path;
        for (HostPath top = project; !isWithin(home.native(), top.native()); top = top.parent_path()) {
            if (files_.gitDirectory(top)) {
                if (top != project && plan_.policy.filesystem.projectRoot == ProjectRoot::Cwd) {
                    lines.push_back(fmt::format("the repository is {}, and the sandbox has only {}; add it with: {}",
                                                top.native(), project.native(),
                                                setFlag("filesystem.projectRoot=repository")));
                }
                return;
            }
        }
    }

    std::vector<std::string> lines;

private:
    [[nodiscard]] std::string pathInside() const {
        const auto& variables = plan_.process.environment;
        const auto found =
            std::ranges::find_if(variables, [](const std::string& entry) { return entry.starts_with("PATH="); });
        return found == variables.end() ? "" : found->substr(found->find('=') + 1);
    }

    [[nodiscard]] bool isOnPathInside(const HostPath& directory) const {
        return std::ranges::count(directoriesOf(pathInside()), directory) != 0;
    }

    [[nodiscard]] std::string flagForPath(const HostPath& program, const std::optional<std::string>& mount) const {
        if (plan_.policy.filesystem.toolchains == Toolchains::None &&
            !plan_.policy.process.environment.contains("PATH")) {
            return setFlag("filesystem.toolchains=caller");
        }
        const std::string path = program.parent_path().native() + ':' + pathInside();
        return (mount ? *mount + ' ' : "") + setFlag("process.environment.PATH=" + Json(toUtf8(path)).dump());
    }

    const Job& job_;
    const Plan& plan_;
    const OwnPaths& own_;
    HostFiles& files_;
    Layout layout_;
    PlannedRoot root_;
};

} // namespace

std::string setFlag(const std::string& setting) {
    return shellWords(std::vector<std::string>{"--set", setting});
}

std::string mountFlag(const HostPath& host, const std::optional<SandboxPath>& inside) {
    const auto quoted = [](const std::string& text) { return Json(toUtf8(text)).dump(); };
    const bool moved = inside && inside->string() != host.native();
    return setFlag(fmt::format("filesystem.mounts+={{host: {}{}}}", quoted(host),
                               moved ? ", inside: " + quoted(inside->string()) : ""));
}

std::optional<std::string> explainLink(const HostPath& link, const PlannedRoot& root, const OwnPaths& own,
                                       HostFiles& files) {
    const HostFile target = files.inspect(link);
    const PlannedFile inside = target.exists() ? root.follow(link) : PlannedFile{.uncertain = true};
    const auto flag =
        inside.kind == FileKind::Missing && !inside.uncertain ? flagFor(target, inside.path, own, files) : std::nullopt;
    if (!flag) {
        return std::nullopt;
    }
    return fmt::format("{} is a link to {}, outside what is mounted. If you trust the workload with that: {}",
                       link.native(), target.path.native(), *flag);
}

std::vector<std::string> explainMissing(const Job& job, const Plan& plan, const evidence::Result& result,
                                        const OwnPaths& own, HostFiles& files) {
    MissingSearch search(job, plan, own, files);
    const std::string& output = plan.process.terminal ? result.stdout_ : result.stderr_;
    std::set<std::string> names = namesNotFound(output);
    if (result.exitCode == notFoundStatus && !plan.process.command.empty()) {
        names.insert(plan.process.command.front());
    }
    for (const std::string& name : names) {
        search.program(name);
    }
    if (plan.project && output.find("not a git repository") != std::string::npos) {
        search.repository(*plan.project);
    }
    if (plan.project && search.lines.empty()) {
        search.links(*plan.project);
    }
    // The plan may have said so at the start.
    std::erase_if(search.lines, [&](const std::string& line) { return std::ranges::count(plan.notices, line) != 0; });
    return std::move(search.lines);
}

std::optional<std::string> flagThatAllows(const evidence::Violation& violation, SyscallPolicy& syscalls) {
    if (!violation.allowWith) {
        return std::nullopt;
    }
    if (violation.operation == "request") {
        const std::string& line = *violation.allowWith; // its last rule is the new one
        const std::size_t start = line.rfind('{');
        return setFlag("network.rules+=" + line.substr(start, line.find('}', start) + 1 - start));
    }
    if (violation.control == Control::Network) {
        const bool private_ = violation.allowWith->find("allowPrivate: true") != std::string::npos;
        return private_ ? setFlag("network.allowPrivate=true")
                        : shellWords(std::vector<std::string>{"--allow", violation.target});
    }
    const auto entry = violation.control == Control::Syscalls ? seccomp::allowEntryFor(violation.target) : std::nullopt;
    if (!entry) {
        return std::nullopt;
    }
    std::vector<std::string> flags;
    if (std::erase(syscalls.deny, *entry) != 0) {
        flags.push_back(setFlag(fmt::format("syscalls.deny=[{}]", fmt::join(syscalls.deny, ", "))));
    }
    if (flags.empty() || seccomp::rulesOf(syscalls).denies(*entry)) {
        flags.push_back(setFlag(fmt::format("syscalls.allow+={}", *entry)));
    }
    return fmt::to_string(fmt::join(flags, " "));
}

} // namespace sandboxd
