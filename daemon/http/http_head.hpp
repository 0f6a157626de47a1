#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::net {

struct HttpField {
    std::string name;
    std::string value;
};

/// The start line and header fields of a request or a response.
struct HttpHead {
    std::string method;
    std::string target;
    /// 0 in a request.
    unsigned status = 0;
    std::string reason;
    bool http11 = true;
    bool keepAlive = true;

    /// The body's framing is in these two and never in `fields`, so what is passed on is what the parser went by.
    std::optional<std::uint64_t> contentLength;
    bool chunked = false;
    std::vector<HttpField> fields;

    /// A field that is repeated is one list, so its values come joined by commas.
    [[nodiscard]] std::optional<std::string> find(std::string_view name) const;
    /// Takes "_" for "-" too, as many servers do.
    void remove(std::string_view name);
    void set(std::string name, std::string value);
    /// Removes the fields that concern one connection only. With `keepUpgrade`, a change of protocol stays.
    void removeHopByHop(bool keepUpgrade);

    /// As HTTP/1.1.
    [[nodiscard]] std::string text() const;
};

bool equalIgnoringCase(std::string_view left, std::string_view right);

/// The items of a list that commas or blanks separate.
std::vector<std::string> listItems(std::string_view list);

/// Whether `text` can be a method or a field's name.
bool isHttpToken(std::string_view text);
/// Whether `text` can be a field's value.
bool isFieldValue(std::string_view text);

} // namespace sandboxd::net
