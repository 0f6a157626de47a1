// What set-up would fail on. It checks again as it goes, since the host may change in between.

#include "common/sys/error.hpp"
#include "daemon/plan/plan_builder.hpp"
#include "daemon/plan/planned_root.hpp"

#include <cerrno>
#include <fmt/format.h>

namespace sandboxd {
namespace {

void checkStartingDirectory(const PlanBuilder& builder, const PlannedRoot& root) {
    const std::string& directory = builder.plan.process.directory.string();
    const PlannedFile found = root.follow(directory);
    int error = found.kind == FileKind::Missing ? ENOENT : ENOTDIR;
    if (found.kind == FileKind::Directory) {
        const RootEntry* entry = builder.layout.at(found.path);
        const bool closed = entry != nullptr && entry->kind == EntryKind::Mask && !entry->standIn;
        error = closed ? EACCES : found.host ? builder.files.accessError(*found.host, Access::Enter) : 0;
    }
    if (error != 0 && !found.uncertain) {
        throw Error(SystemError(error, "start in", directory).what(), "`sandboxctl plan` shows what is mounted");
    }
}

void checkOut(const PlanBuilder& builder, const HostPath& out) {
    HostFile nearest = builder.files.inspect(out);
    while (nearest.error == ENOENT && nearest.path.has_relative_path()) {
        nearest = builder.files.inspect(nearest.path.parent_path());
    }
    int error = nearest.exists() ? ENOTDIR : nearest.error;
    if (nearest.kind == FileKind::Directory) {
        error = builder.files.accessError(nearest.path, Access::Write);
    }
    if (error != 0) {
        throw Error(SystemError(error, "create the --out directory", out.native()).what(),
                    "give --out a directory that you can write");
    }
}

void checkPublishedPort(const PlanBuilder& builder, std::uint16_t port) {
    if (const int error = builder.files.listenError(port)) {
        throw Error(SystemError(error, fmt::format("listen on 127.0.0.1:{}", port)).what(),
                    error == EACCES ? "publish a port from 1024 up; lower ports need root"
                                    : "publish another port, or stop what holds it; `sandboxctl status` lists ours");
    }
}

} // namespace

void checkFeasibility(const PlanBuilder& builder) {
    const RunRequest& request = builder.job.request;
    const PlannedRoot root(builder.layout, builder.files, request.name || request.continue_);
    root.checkMountPoints();
    checkStartingDirectory(builder, root);
    for (const OverlayPlan& overlay : builder.plan.overlays) {
        if (const int error = builder.files.accessError(overlay.host, Access::List)) {
            throw SystemError(error, "mount an overlay on", overlay.host.native());
        }
    }
    if (builder.plan.out) {
        checkOut(builder, *builder.plan.out);
    }
    for (const PortMapping& port : builder.plan.network.published) {
        checkPublishedPort(builder, port.host);
    }
}

} // namespace sandboxd
