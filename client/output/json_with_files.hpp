#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace sandboxd::client {

/// As `printJson`, for an object that is not empty, with a further key for the contents of each descriptor. Those are
/// printed block by block, so their size costs no memory.
void printJsonWithFiles(nlohmann::json object, const std::map<std::string, int>& files);

} // namespace sandboxd::client
