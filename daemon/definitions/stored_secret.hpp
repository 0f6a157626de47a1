#pragma once

#include <map>
#include <string>
#include <vector>

namespace sandboxd {

using Variables = std::map<std::string, std::string>;

/// Those of `names` that can be had: from `given`, or else from the user's stored secrets.
/// It blocks, and throws Error for a stored one that cannot be used.
Variables findSecrets(const std::vector<std::string>& names, const Variables& given);

} // namespace sandboxd
