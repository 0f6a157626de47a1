#pragma once

#include <string>

namespace sandboxd::test {

/// Prints `text` at the end of the current test, if that fails.
void noteOnFailure(const std::string& text);

} // namespace sandboxd::test
