// Which directory is the project, and where in it the command starts.

#include "common/sys/error.hpp"
#include "daemon/plan/plan_builder.hpp"
#include "daemon/plan/planned_root.hpp"

#include <fmt/format.h>

namespace sandboxd {
namespace {

/// The top of the work tree around `directory`, by the name ".git" alone.
std::optional<HostFile> workTreeAround(const PlanBuilder& builder, const HostPath& directory) {
    for (HostPath top = directory; !whyNotAsAWhole(builder, top); top = top.parent_path()) {
        if (builder.files.inspect(top / ".git").exists()) {
            return builder.files.inspect(top);
        }
    }
    return std::nullopt;
}

HostFile projectAround(const PlanBuilder& builder, const HostFile& cwd, const std::optional<HostFile>& workTree) {
    if (builder.policy.filesystem.projectRoot == ProjectRoot::Cwd) {
        return cwd;
    }
    // A repository that was made since must not widen a sandbox that starts again.
    if (const auto& settled = builder.job.request.caller.project) {
        HostFile top = builder.files.inspect(*settled);
        if (!isWithin(cwd.path.native(), top.path.native()) || !top.links.empty() ||
            whyNotAsAWhole(builder, top.path)) {
            throw Error(fmt::format("{} is no longer a project that holds {}", settled->native(), cwd.path.native()),
                        "move it back, or make a new sandbox");
        }
        return top;
    }
    if (!workTree || workTree->path == cwd.path) {
        return cwd;
    }
    // Git does not trust another user's repository either, and a stray .git file makes none.
    const std::optional<GitDirectory> directory = builder.files.gitDirectory(workTree->path);
    const bool real = directory && (isWithin(directory->path.native(), workTree->path.native()) ||
                                    !builder.files.repository(workTree->path).outside.empty());
    return real && (workTree->own || !cwd.own) ? *workTree : cwd;
}

} // namespace

std::optional<HostFile> findProject(PlanBuilder& builder) {
    const RunRequest& request = builder.job.request;
    const HostFile cwd = request.cwd && !builder.job.service ? builder.files.inspect(*request.cwd) : HostFile();
    const FilesystemPolicy& filesystem = builder.policy.filesystem;
    std::optional<HostFile> workTree;
    if (cwd.exists() &&
        (filesystem.projectRoot == ProjectRoot::Repository || filesystem.toolchains == Toolchains::Caller)) {
        workTree = workTreeAround(builder, cwd.path);
    }
    if (workTree) {
        builder.untrusted.push_back(workTree->path);
    }
    if (filesystem.project == ProjectMode::None) {
        return std::nullopt;
    }
    if (!request.cwd || builder.job.service) {
        builder.caveat("filesystem.project is left out: it is the directory that `run` is called in");
        return std::nullopt;
    }
    if (!cwd.exists()) {
        throw Error(SystemError(cwd.error, "mount", request.cwd->native()).what(), "change to a directory that exists");
    }
    if (const auto why = whyNotAsAWhole(builder, cwd.path)) {
        builder.notice(fmt::format("{} is not mounted as the project, since {}; change to a project's directory",
                                   cwd.path.native(), *why));
        return std::nullopt;
    }
    builder.cwd = cwd.path;
    return projectAround(builder, cwd, workTree);
}

std::vector<HostPath> pathsInProject(const PlanBuilder& builder, const std::vector<std::string>& names) {
    std::vector<HostPath> paths;
    for (const std::string& name : names) {
        paths.push_back(*builder.project / name);
        if (builder.cwd != builder.project) {
            paths.push_back(*builder.cwd / name);
        }
    }
    return paths;
}

void planStartingDirectory(PlanBuilder& builder) {
    SandboxPath& directory = builder.plan.process.directory;
    const std::vector<SandboxPath>& writable = builder.policy.filesystem.writable;
    if (builder.job.request.workload) {
        directory = manifestDirectoryInside(builder.job);
    } else if (builder.cwd) {
        directory = SandboxPath(builder.cwd->native());
    } else {
        directory = writable.empty() ? SandboxPath("/tmp") : writable.front();
    }
    if (builder.job.request.workload || !builder.cwd ||
        builder.policy.filesystem.projectRoot != ProjectRoot::Repository) {
        return;
    }
    // Build tools store the path as the shell spells it.
    const HostPath spelled = callerVariable(builder.job, "PWD");
    if (spelled.is_absolute() && spelled == spelled.lexically_normal() &&
        builder.files.inspect(spelled).path == builder.cwd) {
        keepSpelling(builder, spelled);
        if (PlannedRoot(builder.layout, builder.files, false).follow(spelled).path == directory) {
            directory = SandboxPath(spelled.native());
        }
    }
    builder.variables["PWD"] = directory.string();
}

} // namespace sandboxd
