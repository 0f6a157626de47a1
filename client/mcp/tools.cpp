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

std::string describeProject(const ServedSandbox& sandbox) {
    const std::string& directory = sandbox.directory().native();
    const std::string review = "sandboxctl changes review " + sandbox.name();
    switch (sandbox.projectView()) {
    case ProjectView::Absent:
        return "It has no project: the server was not given one with --project, or the policy mounts none.";
    case ProjectView::ReadOnly:
        return fmt::format("The project, {}, is read-only.", directory);
    case ProjectView::Writable:
        return fmt::format("Writes to the project, {}, change the user's own files at once.", directory);
    case ProjectView::Overlay:
        return fmt::format("Writes to the project, {}, stay pending until the user runs: {}", directory, review);
    default:
        return fmt::format("It was made for {}. Changes that are pending wait for the user to run: {}", directory,
                           review);
    }
}

std::string instructionsFor(const ServedSandbox& sandbox) {
    return fmt::format("These tools work in one Linux sandbox, whose files last from one call to the next. The user "
                       "chose its policy, \"{}\", which decides what it can read, write and reach on the network. No "
                       "tool can change that, or apply changes: when something is refused, do without it, or tell the "
                       "user what you need and why. {}",
                       sandbox.policy(), describeProject(sandbox));
}

} // namespace sandboxd::client::mcp
