#include "daemon/evidence/time_bound.hpp"

#include "common/sys/error.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <ctime>
#include <optional>

namespace sandboxd::evidence {
namespace {

using WallTime = std::chrono::system_clock::time_point;

std::optional<WallTime> timeAgo(std::string_view text, WallTime now) {
    constexpr std::string_view units = "smhdw"; // "6M" could be meant as months
    constexpr std::array<std::int64_t, units.size()> unitSeconds{1, 60, 3600, 86400, 604800};
    std::uint32_t amount = 0;
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), amount);
    if (failure != std::errc() || end != &text.back() || units.find(*end) == std::string_view::npos) {
        return std::nullopt;
    }
    const std::int64_t sinceEpoch = std::chrono::system_clock::to_time_t(now);
    return now - std::chrono::seconds(std::min(amount * unitSeconds.at(units.find(*end)), sinceEpoch));
}

std::optional<WallTime> calendarTime(const std::string& text) {
    std::tm fields{};
    const char* rest = text.c_str();
    const auto take = [&](const char* format) {
        const char* end = ::strptime(rest, format, &fields);
        rest = end == nullptr ? rest : end;
        return end != nullptr;
    };
    if (!take("%Y-%m-%d")) {
        return std::nullopt;
    }
    std::chrono::milliseconds fraction{};
    if (take("T%H:%M") || take(" %H:%M")) {
        if (take(":%S") && take(".")) {
            for (int worth = 100; *rest >= '0' && *rest <= '9'; worth /= 10, ++rest) {
                fraction += std::chrono::milliseconds(worth * (*rest - '0'));
            }
        }
        take("%z");
    }
    const std::tm typed = fields;
    const std::time_t seconds = ::timegm(&fields) - typed.tm_gmtoff;
    // timegm turns 30 February into March, and the clock's nanoseconds end in 2262.
    if (rest != text.c_str() + text.size() || fields.tm_mon != typed.tm_mon || typed.tm_year < 70 ||
        typed.tm_year > 360) {
        return std::nullopt;
    }
    return std::chrono::system_clock::from_time_t(seconds) + fraction;
}

} // namespace

std::string parseTimeBound(std::string_view text, WallTime now) {
    const std::string typed = boost::trim_copy(std::string(text));
    if (const auto time = timeAgo(typed, now)) {
        return timestampOf(*time);
    }
    if (const auto time = calendarTime(boost::to_upper_copy(typed))) {
        return timestampOf(*time);
    }
    throw Error(
        "\"" + printable(text.substr(0, 64)) + "\" is not a time",
        "write 2031-05-17, 2031-05-17T09:30 (UTC), 2031-05-17T09:30+02:00, or an age in s, m, h, d or w, as 7d");
}

} // namespace sandboxd::evidence
