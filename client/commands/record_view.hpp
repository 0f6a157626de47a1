#pragma once

#include "client/output/table.hpp"
#include "common/evidence/record.hpp"

namespace sandboxd::client {

Cell verdictCell(evidence::Verdict verdict);

/// "12ms", "3.4s", "2m 5s".
std::string humanMilliseconds(std::uint64_t milliseconds);

/// A record for a person to read. Nothing in it can drive the terminal.
std::string recordView(const evidence::Record& record);

} // namespace sandboxd::client
