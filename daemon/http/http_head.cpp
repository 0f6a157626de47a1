#include "daemon/http/http_head.hpp"

#include <algorithm>
#include <cctype>
#include <fmt/format.h>

namespace sandboxd::net {

std::optional<std::string> HttpHead::find(std::string_view name) const {
    std::optional<std::string> joined;
    for (const HttpField& field : fields) {
        if (equalIgnoringCase(field.name, name)) {
            joined = joined ? *joined + ", " + field.value : field.value;
        }
    }
    return joined;
}

void HttpHead::remove(std::string_view name) {
    const auto folded = [](unsigned char letter) { return letter == '_' ? '-' : std::tolower(letter); };
    std::erase_if(fields,
                  [&](const HttpField& field) { return std::ranges::equal(field.name, name, {}, folded, folded); });
}

void HttpHead::set(std::string name, std::string value) {
    remove(name);
    fields.insert(fields.begin(), {.name = std::move(name), .value = std::move(value)});
}

void HttpHead::removeHopByHop(bool keepUpgrade) {
    const auto upgrade = find("Upgrade");
    for (const std::string& name : listItems(find("Connection").value_or(""))) {
        remove(name);
    }
    for (const char* name : {"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
                             "Proxy-Connection", "TE", "Trailer", "Upgrade", "Content-Length", "Transfer-Encoding"}) {
        remove(name);
    }
    if (keepUpgrade && upgrade) {
        set("Upgrade", *upgrade);
        set("Connection", "Upgrade");
    }
}

std::string HttpHead::text() const {
    std::string lines = status == 0 ? fmt::format("{} {} HTTP/1.1\r\n", method, target)
                                    : fmt::format("HTTP/1.1 {} {}\r\n", status, reason);
    for (const HttpField& field : fields) {
        lines += fmt::format("{}: {}\r\n", field.name, field.value);
    }
    if (chunked) {
        lines += "Transfer-Encoding: chunked\r\n";
    } else if (contentLength) {
        lines += fmt::format("Content-Length: {}\r\n", *contentLength);
    }
    return lines + "\r\n";
}

bool equalIgnoringCase(std::string_view left, std::string_view right) {
    const auto lower = [](unsigned char letter) { return std::tolower(letter); };
    return std::ranges::equal(left, right, {}, lower, lower);
}

std::vector<std::string> listItems(std::string_view list) {
    std::vector<std::string> items;
    while (!list.empty()) {
        const std::string_view item = list.substr(0, list.find_first_of(", \t"));
        if (!item.empty()) {
            items.emplace_back(item);
        }
        list.remove_prefix(std::min(item.size() + 1, list.size()));
    }
    return items;
}

bool isHttpToken(std::string_view text) {
    constexpr std::string_view marks = "!#$%&'*+-.^_`|~";
    return !text.empty() && std::ranges::all_of(text, [&](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 || marks.find(letter) != std::string_view::npos;
    });
}

bool isFieldValue(std::string_view text) {
    return std::ranges::none_of(text, [](unsigned char byte) { return std::iscntrl(byte) != 0 && byte != '\t'; });
}

} // namespace sandboxd::net
