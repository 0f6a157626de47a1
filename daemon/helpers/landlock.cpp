#include "daemon/helpers/landlock.hpp"

#include "common/sys/error.hpp"
#include "common/sys/fd.hpp"

#include <cstdint>
#include <linux/landlock.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace sandboxd::jail {
namespace {

// The headers that we build against may be older than the kernel that we run on.
struct ScopedRuleset {
    std::uint64_t handledFileAccess = 0;
    std::uint64_t handledNetworkAccess = 0;
    std::uint64_t scoped = 0;
};
constexpr std::uint64_t scopeAbstractSockets = 1;
constexpr long firstVersionWithScopes = 6;

} // namespace

bool canCloseAbstractSockets() {
    return ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION) >=
           firstVersionWithScopes;
}

void closeAbstractSockets() {
    const ScopedRuleset rules{.scoped = scopeAbstractSockets};
    const Fd ruleset(static_cast<int>(
        checked(::syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0), "make a Landlock ruleset")));
    checked(::syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "apply a Landlock ruleset");
}

} // namespace sandboxd::jail
