#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// This machine's own ABI, as libseccomp knows it.
namespace sandboxd::seccomp {

std::uint32_t nativeArchitecture();

/// By number, with room for the calls of many kernels to come. A number that libseccomp does not know has "".
const std::vector<std::string>& syscallNames();

/// None for a call that this architecture lacks, or that libseccomp does not know.
std::optional<std::uint32_t> syscallNumber(std::string_view name);

} // namespace sandboxd::seccomp
