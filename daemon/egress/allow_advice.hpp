#pragma once

#include <fmt/format.h>
#include <string>
#include <string_view>

namespace sandboxd::net {

/// What to do with the policy line `allowWith`. It ends in three lines that are a policy by themselves, unless
/// `policyId` is that of a file outside the catalog, which `extends` cannot name.
inline std::string allowAdvice(std::string_view policyId, std::string_view allowWith) {
    return fmt::format("Save these lines as a file and pass it with -p, or merge the last line into your own "
                       "policy:\n\nid: my-{0}\nextends: {0}\n{1}",
                       policyId, allowWith);
}

} // namespace sandboxd::net
