#include "common/document/document.hpp"

#include "common/document/tree_builder.hpp"
#include "common/text/prefix.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <boost/nowide/utf/convert.hpp>
#include <fmt/format.h>

namespace sandboxd::document {
namespace {

std::string fromUtf16(std::string_view bytes) {
    const std::size_t high = bytes.starts_with('\xfe') ? 0 : 1;
    std::u16string units;
    for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
        units += static_cast<char16_t>(static_cast<unsigned char>(bytes[high]) << 8 |
                                       static_cast<unsigned char>(bytes[1 - high]));
    }
    return boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size());
}

// Both parsers give byte offsets, so they and the messages must see the same bytes.
std::string normalText(std::string_view bytes) {
    std::string text =
        bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff") ? fromUtf16(bytes) : std::string(bytes);
    if (text.starts_with("\xef\xbb\xbf")) {
        text.erase(0, 3);
    }
    std::size_t length = 0;
    char previous = 0;
    for (const char byte : text) {
        if (byte != '\n' || previous != '\r') {
            text[length++] = byte == '\r' ? '\n' : byte;
        }
        previous = byte;
    }
    text.resize(length);
    return text;
}

void requireText(const std::shared_ptr<const Source>& source) {
    namespace utf = boost::nowide::utf;
    const char* const start = source->text.data();
    const char* const end = start + source->text.size();
    for (const char* next = start; next != end;) {
        const auto offset = static_cast<std::size_t>(next - start);
        const char32_t point = utf::utf_traits<char>::decode(next, end);
        if (point == utf::illegal || point == utf::incomplete) {
            throw Error(Position{source, offset}.say("this is not UTF-8"), "save the file as UTF-8");
        }
        if (point < ' ' && point != '\n' && point != '\t') {
            throw Error(Position{source, offset}.say("a control character stands here"),
                        "remove it, and save the file as UTF-8");
        }
    }
}

} // namespace

std::string Position::say(std::string_view message) const {
    if (source->isFlag()) {
        return printable(fmt::format("{}: {}", source->name, message));
    }
    const std::string_view before = std::string_view(source->text).substr(0, offset);
    const std::string_view line = before.substr(before.rfind('\n') + 1);
    return printable(fmt::format("{}:{}:{}: {}", source->name, std::ranges::count(before, '\n') + 1,
                                 std::ranges::count_if(line, startsCharacter) + 1, message));
}

const Node* Node::find(std::string_view name) const {
    const auto found = std::ranges::find(children, name, &Node::key);
    return found == children.end() ? nullptr : &*found;
}

Node* Node::find(std::string_view name) {
    const auto found = std::ranges::find(children, name, &Node::key);
    return found == children.end() ? nullptr : &*found;
}

Node parse(std::string_view bytes, const std::string& name) {
    const auto source = std::make_shared<const Source>(Source{name, normalText(bytes)});
    requireText(source);
    TreeBuilder builder(source);
    const bool isBlank = source->text.find_first_not_of(" \n") == std::string::npos;
    if (!isBlank && ((name.ends_with(".json") && !source->isFlag()) || isJsonObject(source->text))) {
        readJson(builder);
    } else {
        readYaml(builder);
    }
    Node root = builder.finish();
    if (root.kind != Kind::Map) {
        throw Error(root.position.say(root.kind == Kind::Empty ? "the file is empty" : "expected keys with values"),
                    "write a YAML mapping or a JSON object");
    }
    return root;
}

void merge(Node& base, Node changes) {
    if (base.kind != Kind::Map || (changes.kind != Kind::Map && changes.kind != Kind::Empty)) {
        base = std::move(changes);
        return;
    }
    base.position = changes.position;
    for (Node& change : changes.children) {
        const auto existing = std::ranges::find(base.children, change.key, &Node::key);
        if (existing == base.children.end()) {
            base.children.push_back(std::move(change));
        } else {
            merge(*existing, std::move(change));
        }
    }
}

std::string cited(std::string_view text) {
    const std::string_view shown = prefixOf(text, 80);
    return '"' + printable(shown) + (shown.size() < text.size() ? "...\"" : "\"");
}

} // namespace sandboxd::document
