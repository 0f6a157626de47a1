#include "daemon/tree/notices.hpp"

#include "common/text/text.hpp"

#include <fmt/format.h>

namespace sandboxd::files {
namespace {

constexpr std::size_t maxNotices = 20;

std::string abridged(std::string_view text) {
    constexpr std::size_t kept = 150;
    return text.size() <= 2 * kept
               ? printable(text)
               : printable(text.substr(0, kept)) + "..." + printable(text.substr(text.size() - kept));
}

} // namespace

void Notices::add(std::string_view subject, std::string_view remark) {
    if (lines_.size() < maxNotices) {
        lines_.push_back(abridged(subject) + ": " + abridged(remark));
    } else {
        ++excess_;
    }
}

std::vector<std::string> Notices::lines() const {
    auto lines = lines_;
    if (excess_ > 0) {
        lines.push_back(fmt::format("and {} more like these", excess_));
    }
    return lines;
}

} // namespace sandboxd::files
