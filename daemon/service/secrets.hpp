#pragma once

#include "common/policy/manifest.hpp"
#include "common/policy/policy.hpp"

#include <map>
#include <string>

namespace sandboxd {

using Variables = std::map<std::string, std::string>;

/// The secrets that it asks for and may have: from `given`, or else from the user's stored secrets.
/// It blocks, and throws Error for a stored one that cannot be used.
Variables gatherSecrets(const ServiceManifest& manifest, const Policy& policy, const Variables& given);

} // namespace sandboxd
