#include "client/output/console.hpp"

#include "client/output/blocking_write.hpp"
#include "common/json/json.hpp"
#include "common/sys/error.hpp"
#include "common/sys/process.hpp"
#include "common/text/text.hpp"

#include <array>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

bool wantsColour(int fd) {
    return !environmentVariable("NO_COLOR") && environmentVariable("TERM") != "dumb" && ::isatty(fd) != 0;
}

std::string coloured(const std::string& text, Tone tone) {
    constexpr std::array codes{0, 1, 2, 32, 33, 31, 36};
    return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(tone)), text);
}

void sayWith(Tone tone, std::string_view message) {
    const std::string name = wantsColour(STDERR_FILENO) ? coloured("sandboxctl:", tone) : "sandboxctl:";
    message = message.substr(0, message.find_last_not_of('\n') + 1);
    (void)writeBlocking(STDERR_FILENO, fmt::format("{} {}\n", name, printableLines(message)));
}

std::string forStdout(const std::string& text, Tone tone) {
    static const bool colour = wantsColour(STDOUT_FILENO);
    return colour && tone != Tone::Plain && !text.empty() ? coloured(text, tone) : text;
}

} // namespace

std::string paint(std::string_view text, Tone tone) {
    return forStdout(printable(text), tone);
}

std::string paintContent(std::string_view line, Tone tone) {
    return forStdout(printableLines(line), tone);
}

void print(std::string_view bytes) {
    if (const int failure = writeBlocking(STDOUT_FILENO, bytes)) {
        throw SystemError(failure, "write to stdout");
    }
}

void printLine(std::string_view text, Tone tone) {
    print(paint(text, tone) + '\n');
}

void printContent(std::string_view bytes) {
    print(::isatty(STDOUT_FILENO) != 0 ? printableLines(bytes) : std::string(bytes));
}

void printJson(const Json& json, int indent) {
    print(json.dump(indent, ' ', true, Json::error_handler_t::replace) + '\n');
}

void say(std::string_view message) {
    sayWith(Tone::Warning, message);
}

void sayError(std::string_view message) {
    sayWith(Tone::Bad, message);
}

} // namespace sandboxd::client
