#pragma once

#include "common/evidence/record.hpp"
#include "common/policy/policy.hpp"

#include <span>
#include <string>

namespace sandboxd {

/// The tightest commented YAML policy that would have let `records` through under `strict` with no violation.
/// What evidence cannot show (paths, variables, devices) is kept from `base`, the policy that they ran under.
/// Throws Error if `id` is no id, or if none of the records is of a run that started.
std::string learnPolicy(const Policy& base, std::span<const evidence::Record> records, const std::string& id);

} // namespace sandboxd
