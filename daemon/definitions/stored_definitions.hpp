#pragma once

#include "common/json/json.hpp"
#include "common/sys/path.hpp"

#include <functional>
#include <string>
#include <string_view>

namespace sandboxd {

/// Gives `take` each NAME.json of `directory`, with its NAME. A file of another `formatVersion`, or for which `take`
/// throws Error, is left as it is, and logged as a `kind` that is left out. Blocks.
void readStoredDefinitions(const HostPath& directory, std::string_view kind, unsigned formatVersion,
                           const std::function<void(const Json& json, const std::string& name)>& take);

} // namespace sandboxd
