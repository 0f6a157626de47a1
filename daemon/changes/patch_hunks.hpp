#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <string>
#include <string_view>

// How two texts differ, line by line.
namespace sandboxd::files {

struct LineCounts {
    std::uint64_t added = 0;
    std::uint64_t removed = 0;
};
BOOST_DESCRIBE_STRUCT(LineCounts, (), (added, removed))

LineCounts changedLines(std::string_view from, std::string_view to);

/// In the unified format, with three lines of context.
std::string textHunks(std::string_view from, std::string_view to);

} // namespace sandboxd::files
