#pragma once

#include <string_view>

// One target for each parser that reads a sandbox's or a client's bytes. An Error is a refusal, and so a pass. Any
// other exception, a sanitizer's report or a broken `ensure` is a finding.
namespace sandboxd::fuzz {

using Target = void (*)(std::string_view bytes);

/// Null for an unknown name.
Target targetNamed(std::string_view name);

} // namespace sandboxd::fuzz
