#pragma once

#include "common/document/document.hpp"

#include <map>

// Text that `parse` reads back as the same tree, and that is safe to print.
namespace sandboxd::document {

/// Indented, with sorted keys.
std::string toJsonText(const Node& root);

/// `comments` go above the key that has their path ("resources.memoryMb"), and those of "" at the top.
std::string toYamlText(const Node& root, const std::multimap<std::string, std::string>& comments);

} // namespace sandboxd::document
