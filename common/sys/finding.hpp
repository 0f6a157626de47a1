#pragma once

#include <boost/describe/class.hpp>
#include <optional>
#include <string>

namespace sandboxd {

/// Whether one thing works on this host: by which mechanism, or why not and what mends it.
struct Finding {
    std::string name;
    bool works = false;
    std::optional<std::string> mechanism;
    std::optional<std::string> reason;
    std::optional<std::string> remedy;
};
BOOST_DESCRIBE_STRUCT(Finding, (), (name, works, mechanism, reason, remedy))

} // namespace sandboxd
