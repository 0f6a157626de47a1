#include "client/output/question.hpp"

#include "client/output/console.hpp"
#include "client/output/table.hpp"
#include "common/sys/error.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cerrno>
#include <poll.h>
#include <string>
#include <termios.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

/// Byte by byte, so that what follows the line stays for a pager or the shell.
std::optional<std::string> readTypedLine() {
    std::string line;
    for (char byte = 0; byte != '\n' && byte != '\r'; line += byte) {
        pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
        checked(TEMP_FAILURE_RETRY(::poll(&input, 1, -1)), "wait for an answer");
        if ((input.revents & POLLHUP) != 0) {
            throw Error("the terminal was closed before the question was answered");
        }
        if (checked(TEMP_FAILURE_RETRY(::read(STDIN_FILENO, &byte, 1)), "read an answer") == 0) {
            return std::nullopt;
        }
    }
    return boost::to_lower_copy(boost::trim_copy(line));
}

} // namespace

bool canAsk() {
    return ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0;
}

void dropTypedAhead() {
    ::tcflush(STDIN_FILENO, TCIFLUSH);
}

std::optional<char> ask(const std::vector<Answer>& answers) {
    std::string prompt;
    Table help;
    for (const auto& [word, meaning] : answers) {
        prompt += (prompt.empty() ? "[" : ", [") + paint(word.substr(0, 1), Tone::Strong) + ']';
        prompt += word.substr(1);
        help.add({{std::string(word), Tone::Strong}, std::string(meaning)});
    }
    while (true) {
        print(prompt + "? ");
        const std::optional<std::string> line = readTypedLine();
        if (!line) {
            printLine();
            return std::nullopt;
        }
        for (const Answer& answer : answers) {
            if (*line == answer.word || *line == answer.word.substr(0, 1)) {
                return line->front();
            }
        }
        help.print("  ");
    }
}

} // namespace sandboxd::client
