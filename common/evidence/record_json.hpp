#pragma once

#include "common/evidence/record.hpp"
#include "common/json/json.hpp"

namespace sandboxd::evidence {

/// Text that is not UTF-8 is replaced, so every text field is a JSON string.
Json recordToJson(const Record& record);

/// Ignores keys that a later release added. Throws Error for another shape.
Record recordFromJson(const Json& json);

} // namespace sandboxd::evidence
