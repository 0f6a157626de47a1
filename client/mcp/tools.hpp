#pragma once

#include "client/mcp/served_sandbox.hpp"

#include <span>

namespace sandboxd::client::mcp {

/// All that a tool can reach. A tool takes no policy, no mount and no variable of the host's.
struct ToolContext {
    const ServedSandbox& sandbox;
    /// For this call alone.
    Connection& daemon;
    /// Takes a line that says how far the call is.
    std::function<void(std::string)> report;
};

struct ToolResult {
    std::string text;
    bool isError = false;
};

struct ToolParameter {
    std::string_view name;
    /// "string", "boolean", or "integer", which is never negative.
    std::string_view type;
    std::string_view description;
    bool required = false;
};

struct Tool {
    std::string_view name;
    std::string_view title;
    std::string_view description;
    std::vector<ToolParameter> parameters;
    bool readOnly = false;
    /// Gets arguments that `checkedArguments` has passed. Throws Error.
    ToolResult (*run)(const ToolContext&, const Json& arguments) = nullptr;
};

std::span<const Tool> tools();

/// Without the nulls that some models send for what they leave out. Throws Error, in words for a model.
Json checkedArguments(const Tool& tool, const Json& arguments);

/// Where the project is, and what becomes of writes to it.
std::string describeProject(const ServedSandbox& sandbox);

/// What a model should know before its first call.
std::string instructionsFor(const ServedSandbox& sandbox);

} // namespace sandboxd::client::mcp
