#include "common/document/document_writer.hpp"

#include "common/text/text.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/nowide/utf/convert.hpp>
#include <cctype>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utility>

namespace sandboxd::document {
namespace {

/// In the escapes that YAML and JSON share.
std::string doubleQuoted(std::string_view bytes) {
    const std::string text = toUtf8(bytes);
    std::string out = "\"";
    const char* const end = text.data() + text.size();
    for (const char* next = text.data(); next != end;) {
        const char* const start = next;
        const char32_t point = boost::nowide::utf::utf_traits<char>::decode(next, end);
        const std::string_view character(start, next);
        if (point == '"' || point == '\\') {
            out += {'\\', *start};
        } else if (point == '\n') {
            out += "\\n";
        } else if (point < ' ' || (point > '~' && printable(character) != character)) {
            out += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(point));
        } else {
            out += character;
        }
    }
    return out + '"';
}

/// Bare only where every YAML reader takes it for text.
std::string yamlText(const std::string& text) {
    constexpr std::array<std::string_view, 9> special{"null", "true", "false", "yes", "no", "on", "off", "y", "n"};
    const auto isPlain = [](unsigned char c) {
        return std::isalnum(c) || c == '/' || c == '.' || c == '_' || c == '-';
    };
    const bool bare = !text.empty() && (std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '/') &&
                      std::ranges::all_of(text, isPlain) &&
                      std::ranges::find(special, boost::to_lower_copy(text)) == special.end();
    return bare ? text : doubleQuoted(text);
}

std::string yamlScalar(const Node& node) {
    return node.kind == Kind::String ? yamlText(node.text) : node.text;
}

void writeJson(std::string& out, const Node& node, const std::string& indent) {
    if (node.kind != Kind::Map && node.kind != Kind::List) {
        out += node.kind == Kind::String ? doubleQuoted(node.text) : node.text;
        return;
    }
    const bool isMap = node.kind == Kind::Map;
    std::multimap<std::string_view, const Node*> sorted; // a list's entries have no key, so they keep their order
    for (const Node& child : node.children) {
        sorted.emplace(child.key, &child);
    }
    out += isMap ? '{' : '[';
    const std::string inner = indent + "  ";
    const char* separator = "\n";
    for (const auto& [key, child] : sorted) {
        out += std::exchange(separator, ",\n") + inner + (isMap ? doubleQuoted(key) + ": " : "");
        writeJson(out, *child, inner);
    }
    out += (sorted.empty() ? "" : '\n' + indent) + (isMap ? '}' : ']');
}

class YamlWriter {
public:
    explicit YamlWriter(const std::multimap<std::string, std::string>& comments) : comments_(comments) {}

    std::string write(const Node& root) {
        comment({}, {});
        map(root, {}, {}, {});
        return std::move(out_);
    }

private:
    void comment(const std::string& path, const std::string& indent) {
        for (auto [line, end] = comments_.equal_range(path); line != end; ++line) {
            out_ += indent + "# " + printable(line->second) + '\n';
        }
    }

    void map(const Node& node, const std::string& prefix, std::string lead, const std::string& indent) {
        for (const Node& entry : node.children) {
            comment(prefix + entry.key, indent);
            out_ += std::exchange(lead, indent) + yamlText(entry.key) + ':';
            if (entry.kind == Kind::List) {
                list(entry, prefix + entry.key + '.', indent + "  ");
            } else if (entry.kind == Kind::Map) {
                out_ += entry.children.empty() ? " {}\n" : "\n";
                map(entry, prefix + entry.key + '.', indent + "  ", indent + "  ");
            } else {
                out_ += ' ' + yamlScalar(entry) + '\n';
            }
        }
    }

    void list(const Node& node, const std::string& prefix, const std::string& indent) {
        if (!node.children.empty() && node.children[0].kind == Kind::Map) {
            out_ += '\n';
            for (const Node& item : node.children) {
                map(item, prefix, indent + "- ", indent + "  ");
            }
            return;
        }
        std::vector<std::string> items(node.children.size());
        std::ranges::transform(node.children, items.begin(), yamlScalar);
        const std::string line = fmt::format(" [{}]\n", fmt::join(items, ", "));
        out_ += line.size() <= 100 ? line : fmt::format("\n{}- {}\n", indent, fmt::join(items, '\n' + indent + "- "));
    }

    const std::multimap<std::string, std::string>& comments_;
    std::string out_;
};

} // namespace

std::string toJsonText(const Node& root) {
    std::string out;
    writeJson(out, root, {});
    return out + '\n';
}

std::string toYamlText(const Node& root, const std::multimap<std::string, std::string>& comments) {
    return YamlWriter(comments).write(root);
}

} // namespace sandboxd::document
