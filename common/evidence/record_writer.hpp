#pragma once

#include "common/evidence/record.hpp"

namespace sandboxd::evidence {

/// What `canonicalJson(recordToJson(record))` gives, with no tree in between: every run waits for this three times.
std::string canonicalRecord(const Record& record);

} // namespace sandboxd::evidence
