#include "daemon/loop/log.hpp"

#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "common/text/text.hpp"

#include <array>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

namespace sandboxd::log {
namespace {

struct Severity {
    spdlog::level::level_enum level;
    std::string_view journalPrefix;
};

const Severity& severityOf(Level level) {
    static constexpr std::array<Severity, 5> severities{{{spdlog::level::debug, "<7>"},
                                                         {spdlog::level::info, "<6>"},
                                                         {spdlog::level::warn, "<4>"},
                                                         {spdlog::level::err, "<3>"},
                                                         {spdlog::level::off, ""}}};
    return severities.at(static_cast<std::size_t>(level));
}

bool writesToJournal() {
    static const bool journal = [] {
        const struct stat status = statOf(STDERR_FILENO);
        return environmentVariable("JOURNAL_STREAM") == fmt::format("{}:{}", status.st_dev, status.st_ino);
    }();
    return journal;
}

spdlog::logger& logger() {
    static spdlog::logger instance("sandboxd", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    return instance;
}

} // namespace

void configure(Level threshold) {
    logger().set_level(severityOf(threshold).level);
    logger().set_pattern(writesToJournal() ? "%v" : "%Y-%m-%d %T.%e %l: %v");
}

void write(Level level, std::string_view message) {
    const Severity& severity = severityOf(level);
    if (logger().should_log(severity.level)) {
        logger().log(severity.level, "{}{}", writesToJournal() ? severity.journalPrefix : "", printable(message));
    }
}

} // namespace sandboxd::log
