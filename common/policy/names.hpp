#pragma once

#include "common/document/fields.hpp"

// The kinds of name that policies and manifests hold. Each reader throws Error for what is not one.
namespace sandboxd::document {

std::string readId(const Value& value);
std::string readVariable(const Value& value);
std::uint16_t readPort(const Value& value);

/// Whether libseccomp knows `name` on any architecture.
bool isSyscall(const std::string& name);
/// Those of this architecture, for suggestions.
const std::vector<std::string>& syscallNames();

} // namespace sandboxd::document
