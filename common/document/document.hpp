#pragma once

#include "common/sys/error.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

// A YAML or JSON text as one kind of tree, in which every node knows where it was written.
namespace sandboxd::document {

inline constexpr std::size_t maxFileBytes = 256 << 10;
inline constexpr std::size_t maxDepth = 16;
// These two count what an alias stands for each time it is used.
inline constexpr std::size_t maxNodes = 10000;
inline constexpr std::size_t maxTextBytes = 1 << 20;

struct Source {
    std::string name;
    /// UTF-8, with no byte order mark, and with line feeds alone.
    std::string text;

    /// Its name is then that of a flag, such as "--set KEY", and not of a file.
    [[nodiscard]] bool isFlag() const { return name.starts_with("--"); }
};

struct Position {
    std::shared_ptr<const Source> source;
    std::size_t offset = 0;

    /// "FILE:LINE:COLUMN: message", or "--FLAG: message" for a source of that name. It is safe to print.
    [[nodiscard]] std::string say(std::string_view message) const;
};

enum class Kind : std::uint8_t {
    /// A YAML key or list entry with nothing after it.
    Empty,
    /// Unquoted YAML. Whether it is a number, a truth value or text depends on what its key takes.
    Plain,
    /// A JSON number, `true`, `false` or `null`.
    Literal,
    String,
    List,
    Map,
};

struct Node {
    Kind kind = Kind::Empty;
    std::string text;
    std::vector<Node> children;
    Position position;
    /// For the children of a map.
    std::string key;
    Position keyPosition;

    [[nodiscard]] const Node* find(std::string_view name) const;
    [[nodiscard]] Node* find(std::string_view name);
};

/// JSON if `name` is a file's and ends in ".json", or the text is a JSON object; else YAML. The result is a map.
/// Throws Error.
Node parse(std::string_view bytes, const std::string& name);

/// Maps merge; anything else in `changes` replaces what `base` has.
void merge(Node& base, Node changes);

/// Someone's text in quotation marks, cut to a length that suits a message.
std::string cited(std::string_view text);

} // namespace sandboxd::document
