#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

// Reports go to stdout, and messages to stderr.
namespace sandboxd::client {

enum class Tone { Plain, Strong, Faint, Good, Warning, Bad, Accent };

/// `text`, made printable, and coloured if stdout is a terminal that wants colour.
std::string paint(std::string_view text, Tone tone);

/// The same for a line of a file, whose tabs stay.
std::string paintContent(std::string_view line, Tone tone);

/// Writes the bytes as they are: the caller has passed a workload's through `printable` or `paint`.
void print(std::string_view bytes);
/// Makes the text printable, and ends the line.
void printLine(std::string_view text = {}, Tone tone = Tone::Plain);
/// A log or a body: printable on a terminal, and exact anywhere else.
void printContent(std::string_view bytes);
/// In ASCII, so that it cannot drive a terminal either. An indent of -1 gives one line.
void printJson(const nlohmann::json& json, int indent = 2);

// "sandboxctl: MESSAGE" on stderr, made printable. These never throw.
void say(std::string_view message);
void sayError(std::string_view message);

} // namespace sandboxd::client
