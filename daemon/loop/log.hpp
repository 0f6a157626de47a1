#pragma once

#include "common/text/enum_names.hpp"

#include <fmt/format.h>
#include <string_view>

namespace sandboxd::log {

BOOST_DEFINE_ENUM_CLASS(Level, Debug, Info, Warn, Error, Off)

/// Logs go to stderr: with priorities and no time when that is the journal.
void configure(Level threshold);

/// One line. Control characters are escaped, since a message may quote a workload.
void write(Level level, std::string_view message);

template <typename... Arguments>
void debug(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    write(Level::Debug, fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <typename... Arguments>
void info(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    write(Level::Info, fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <typename... Arguments>
void warn(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    write(Level::Warn, fmt::format(format, std::forward<Arguments>(arguments)...));
}

} // namespace sandboxd::log
