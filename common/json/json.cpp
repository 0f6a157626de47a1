#include "common/json/json.hpp"

#include "common/sys/error.hpp"

namespace sandboxd {
namespace {

// The library parses and destroys without recursion, but copies and prints with it. Its parser callback could bound
// the depth too, but takes quadratic time on a long list of objects.
void boundDepth(const Json& json, int depth) {
    if (!json.is_structured()) {
        return;
    }
    if (depth > maxJsonDepth) {
        throw Error("JSON is nested deeper than the limit of " + std::to_string(maxJsonDepth));
    }
    for (const Json& entry : json) {
        boundDepth(entry, depth + 1);
    }
}

} // namespace

Json parseJson(std::string_view text) {
    try {
        Json json = Json::parse(text);
        boundDepth(json, 1);
        return json;
    } catch (const Json::parse_error& failure) {
        // The library's message quotes the input, which may hold a secret.
        throw Error("invalid JSON at byte " + std::to_string(failure.byte));
    } catch (const Json::out_of_range&) {
        throw Error("a number in the JSON is too large");
    }
}

std::string dumpJson(const Json& json, int indent) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

} // namespace sandboxd
