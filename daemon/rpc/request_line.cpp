#include "daemon/rpc/request_line.hpp"

#include "common/sys/error.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

/// What has the wrong shape counts for nothing: decoding refuses it.
std::size_t pathStepsIn(const Json& json, const Shape& shape) {
    std::size_t steps = 0;
    if (shape.isPath && (json.is_string() || json.contains("hex"))) {
        steps = static_cast<std::size_t>(std::ranges::count(codec::decodeBytes(json, "a path"), '/'));
    } else if (shape.kind == Shape::Kind::Optional) {
        steps = pathStepsIn(json, shape.element());
    } else if (shape.element != nullptr && json.is_structured()) {
        const Shape element = shape.element();
        for (const Json& entry : json) {
            steps += pathStepsIn(entry, element);
        }
    }
    for (const Shape::Member& member : shape.members) {
        if (const auto field = json.find(member.key); field != json.end()) {
            steps += pathStepsIn(*field, member.shape());
        }
    }
    return steps;
}

} // namespace

void refuseTooManyPathSteps(const Json& params, ShapeOf shape) {
    if (pathStepsIn(params, shape()) > maxRequestPathSteps) {
        throw Error(fmt::format("the request's paths have more than the limit of {} components", maxRequestPathSteps),
                    "name fewer paths, or the directories that hold them");
    }
}

// The library has no limits of its own. It takes some 100 bytes for a value that two bytes can spell, and the text of
// its syntax error takes 40 for each tab or carriage return that led up to the fault.
Json parseRequestLine(std::string line) {
    std::size_t values = 0;
    bool inString = false;
    bool escaped = false;
    for (char& letter : line) {
        if (inString) {
            inString = escaped || letter != '"';
            escaped = !escaped && letter == '\\';
        } else if (letter == '"') {
            inString = true;
        } else if (letter == '\t' || letter == '\r') {
            letter = ' ';
        } else if (letter == ',' || letter == ':' || letter == '[' || letter == '{') {
            ++values;
        }
    }
    if (values > maxRequestValues) {
        throw Error(fmt::format("the request holds more than the limit of {} keys and values", maxRequestValues));
    }
    return parseJson(line);
}

} // namespace sandboxd
