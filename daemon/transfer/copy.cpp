#include "daemon/transfer/copy.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/git/flagged_names.hpp"
#include "daemon/helpers/tree_stream.hpp"
#include "daemon/host_files/local_files.hpp"
#include "daemon/plan/layout.hpp"
#include "daemon/tree/notices.hpp"

#include <algorithm>
#include <fcntl.h>
#include <fmt/format.h>

namespace sandboxd {
namespace {

/// The name under which `source` goes into a directory.
std::string copiedName(const HostPath& source) {
    const HostPath normal = source.lexically_normal();
    const HostPath name = normal.has_filename() ? normal.filename() : normal.parent_path().filename();
    return source.filename() == "." || name.empty() || name == ".." ? "." : name.native();
}

HostPath pathOf(const HostPath& top, const std::string& relative) {
    return relative.empty() ? top : top / relative;
}

/// The user's own links are followed, but not one that the workload may have put in a directory that it can write.
HostPath resolveSource(const HostPath& host, const Plan& plan) {
    const HostFile source = LocalFiles().inspect(host);
    if (!source.exists()) {
        throw SystemError(source.error, "read", host.native());
    }
    for (const HostPath& link : source.links) {
        if (std::ranges::any_of(plan.blueprint.jail.root, [&](const RootEntry& mount) {
                return writesHost(mount) && isWithin(link.native(), mount.source);
            })) {
            throw Error(link.native() + " is a symbolic link that the sandbox could have planted",
                        "if you mean it, name where it leads: " + source.path.native());
        }
    }
    return source.path;
}

/// What the host would act on depends on where the file lands, and not on what it was called inside.
std::optional<std::string> reasonToHoldBack(const HostPath& destination, const Plan& plan) {
    const bool inProject = plan.project && isWithin(destination.native(), plan.project->native());
    return files::reasonToFlag(pathBelow(destination.native(), inProject ? plan.project->native() : "/"));
}

CopyResult resultOf(FileOutcome outcome, jail::TreeTotals totals, const files::Notices& skipped) {
    std::ranges::copy(skipped.lines(), std::back_inserter(outcome.errors));
    return {outcome.runId, totals.files, totals.bytes, std::move(outcome.errors), std::move(outcome.notices)};
}

} // namespace

Task<CopyResult> copyIn(const FileAccess& access, HostPath host, std::string inside) {
    files::Notices skipped;
    jail::TreeTotals totals;
    FileCarrier carry = [&](Fd input, Fd, const PlannedJob& sandbox) {
        const HostPath source = resolveSource(host, sandbox.plan);
        totals = jail::sendTree(openWithoutLinks(source.parent_path(), O_PATH).get(),
                                source.has_filename() ? source.filename() : ".", input.get(),
                                [&](const std::string& path, const std::string& why) {
                                    skipped.add(pathOf(source, path).native(), "not copied: " + why);
                                });
    };
    std::vector<std::string> title{"cp", host, ':' + inside};
    std::vector<std::string> operation{"receive", inside, copiedName(host)};
    if (inside.ends_with('/')) {
        operation = {"receive", inside + copiedName(host), ""};
    }
    FileOutcome outcome = co_await runFileCommand(access, std::move(title), std::move(operation), std::move(carry));
    co_return resultOf(std::move(outcome), totals, skipped);
}

Task<CopyResult> copyOut(const FileAccess& access, std::string inside, HostPath host, bool includeFlagged) {
    files::Notices skipped;
    files::Notices links;
    jail::TreeTotals totals;
    FileCarrier carry = [&](Fd, Fd output, const PlannedJob& sandbox) {
        LocalFiles files;
        const bool intoDirectory = !host.has_filename() || files.inspect(host).kind == FileKind::Directory;
        const HostPath target = planDestination(sandbox.job, *sandbox.abilities, access.context.own, files,
                                                intoDirectory ? host / copiedName(inside) : host);
        jail::ReceiveRules rules{.modeMask = 0755, .maxBytes = sandbox.plan.blueprint.jail.scratchBytes};
        rules.skipped = [&](const std::string& path, const std::string& why) {
            skipped.add(pathOf(target, path).native(), "not copied: " + why);
        };
        rules.admits = [&](const jail::TreeEntry& entry) {
            const HostPath destination = pathOf(target, entry.path);
            if (entry.type == jail::EntryType::Link || entry.type == jail::EntryType::Other) {
                links.add(destination.native(), entry.type == jail::EntryType::Link ? "skipped: it is a link"
                                                                                    : "skipped: it is no regular file");
                return false;
            }
            const auto flag = includeFlagged ? std::nullopt : reasonToHoldBack(destination, sandbox.plan);
            if (flag && entry.type == jail::EntryType::File) {
                rules.skipped(entry.path, *flag + "; read it first, then add --include-flagged");
            }
            return !flag;
        };
        totals = jail::receiveTree(output.get(), openWithoutLinks(target.parent_path(), O_PATH | O_DIRECTORY).get(),
                                   target.filename(), rules);
    };
    std::vector<std::string> title{"cp", ':' + inside, host};
    std::vector<std::string> operation{"send", inside};
    FileOutcome outcome = co_await runFileCommand(access, std::move(title), std::move(operation), std::move(carry));
    std::ranges::copy(links.lines(), std::back_inserter(outcome.notices));
    co_return resultOf(std::move(outcome), totals, skipped);
}

} // namespace sandboxd
