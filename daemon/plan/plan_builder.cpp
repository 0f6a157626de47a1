#include "daemon/plan/plan_builder.hpp"

#include <algorithm>
#include <array>

namespace sandboxd {
namespace {

bool mayHoldLink(const PlanBuilder& builder, const SandboxPath& path) {
    const RootEntry* mount = builder.layout.mountOf(path);
    const RootEntry* above = builder.layout.above(path);
    return !isReserved(path) && !builder.layout.has(path) && !builder.layout.hasBelow(path) &&
           (mount == nullptr || mount->kind == EntryKind::Scratch) &&
           (above == nullptr || above->kind != EntryKind::Link);
}

} // namespace

bool PlanBuilder::isUntrusted(const HostFile& file) const {
    const auto liesThere = [this](const HostPath& path) {
        return std::ranges::any_of(untrusted,
                                   [&](const HostPath& place) { return isWithin(path.native(), place.native()); });
    };
    return liesThere(file.path) || std::ranges::any_of(file.links, liesThere);
}

bool isReserved(const SandboxPath& path) {
    static const std::array reserved{SandboxPath("/proc"), SandboxPath("/sys"), SandboxPath("/dev"),
                                     SandboxPath("/run/sandbox")};
    return !path.string().starts_with("/dev/shm/") && std::ranges::any_of(reserved, [&](const SandboxPath& place) {
        return path.isWithin(place) || place.isWithin(path);
    });
}

HostPath callerHome(const PlanBuilder& builder) {
    const HostPath home = callerVariable(builder.job, "HOME");
    return home.is_absolute() ? home : builder.own.home;
}

bool isHomeOrAbove(const PlanBuilder& builder, const HostPath& directory) {
    return isWithin(builder.files.inspect(builder.own.home).path.native(), directory.native());
}

std::optional<const char*> whyNotAsAWhole(const PlanBuilder& builder, const HostPath& directory) {
    // The caller's own home counts for all that is mounted without being named.
    if (isHomeOrAbove(builder, directory) ||
        (directory != builder.job.request.cwd &&
         isWithin(builder.files.inspect(callerHome(builder)).path.native(), directory.native()))) {
        return "it holds the home directory";
    }
    if (isReserved(SandboxPath(directory.native())) || directory == "/tmp" || directory == "/var/tmp") {
        return "the sandbox has its own";
    }
    return std::nullopt;
}

void keepSpelling(PlanBuilder& builder, const HostPath& spelled) {
    const HostFile file = builder.files.inspect(spelled);
    for (const HostPath& link : file.links) {
        const SandboxPath inside(link.native());
        const RootEntry* planned = builder.layout.at(inside);
        if (mayHoldLink(builder, inside)) {
            builder.layout.put(madeUp(EntryKind::Link, inside.string(), builder.files.linkTarget(link)));
        } else if (!builder.layout.shows(link) && (planned == nullptr || planned->kind != EntryKind::Link)) {
            // As where /home is a link, and the sandbox has its own.
            if (const SandboxPath whole(spelled.lexically_normal().native()); mayHoldLink(builder, whole)) {
                builder.layout.put(madeUp(EntryKind::Link, whole.string(), file.path));
            }
            return;
        }
    }
}

} // namespace sandboxd
