#include "daemon/rpc/request_line.hpp"

#include "common/sys/error.hpp"

#include <fmt/format.h>

namespace sandboxd {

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
