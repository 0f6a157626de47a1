#include "client/mcp/tools.hpp"

#include "client/mcp/exec_tool.hpp"
#include "client/mcp/file_tools.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd::client::mcp {
namespace {

Json checkedValue(const ToolParameter& parameter, const Json& value) {
    // To JSON Schema, 2.0 is an integer too.
    constexpr double largest = 1e15;
    if (parameter.type == "integer" && value.is_number()) {
        if (const auto number = value.get<double>(); number >= 0 && number <= largest && std::floor(number) == number) {
            return static_cast<std::uint64_t>(number);
        }
    } else if (parameter.type == value.type_name()) {
        return value;
    }
    throw Error(fmt::format("\"{}\" must be a {}", parameter.name,
                            parameter.type == "integer" ? "whole number, 0 or more" : parameter.type));
}

} // namespace

std::span<const Tool> tools() {
    static const std::array all{execTool(), readFileTool(), writeFileTool(), listFilesTool(), diffTool()};
    return all;
}

Json checkedArguments(const Tool& tool, const Json& arguments) {
    Json checked = Json::object();
    for (auto entry = arguments.begin(); entry != arguments.end(); ++entry) {
        const auto parameter = std::ranges::find(tool.parameters, entry.key(), &ToolParameter::name);
        if (parameter == tool.parameters.end()) {
            std::vector<std::string_view> names;
            std::ranges::transform(tool.parameters, std::back_inserter(names), &ToolParameter::name);
            throw Error(fmt::format("{} has no argument \"{:.60}\"", tool.name, entry.key()),
                        fmt::format("it takes only: {}", fmt::join(names, ", ")));
        }
        if (!entry->is_null()) {
            checked[entry.key()] = checkedValue(*parameter, *entry);
        }
    }
    for (const ToolParameter& parameter : tool.parameters) {
        if (parameter.required && !checked.contains(parameter.name)) {
            throw Error(fmt::format("{} needs the argument \"{}\", a {}", tool.name, parameter.name, parameter.type));
        }
    }
    return checked;
}

std::string instructionsFor(const ServedSandbox& sandbox) {
    return fmt::format(
        "These tools work in one Linux sandbox, \"{0}\", on the project {1}. Its files last from one call to the "
        "next. The user chose its policy, \"{2}\", which decides what it can read, write and reach on the network. No "
        "tool can change that: when something is refused, do without it, or tell the user what you need and why. "
        "Changes that the diff tool shows have not reached the user's own files, and you cannot apply them. When you "
        "are done, tell the user to run: sandboxctl changes review {0}",
        sandbox.name(), sandbox.directory().native(), sandbox.policy());
}

} // namespace sandboxd::client::mcp
