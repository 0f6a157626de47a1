#include "common/document/tree_builder.hpp"

#include <algorithm>
#include <sstream>
#include <utility>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

namespace sandboxd::document {
namespace {

std::size_t offsetOf(const YAML::Mark& mark, const std::string& text) {
    return std::min(static_cast<std::size_t>(std::max(mark.pos, 0)), text.size());
}

class YamlEvents : public YAML::EventHandler {
public:
    explicit YamlEvents(TreeBuilder& builder) : builder_(builder) {}

    void OnDocumentStart(const YAML::Mark& mark) override {
        if (std::exchange(started_, true)) {
            builder_.fail(at(mark), "the document has ended, but more follows",
                          "a file holds one document, so remove the rest or check its indentation");
        }
    }
    void OnDocumentEnd() override {}

    // `null` names a device and `~` the home directory, but the parser does not tell them from nothing at all.
    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        const std::string_view rest = std::string_view(builder_.text()).substr(at(mark));
        const std::string_view word = rest.substr(0, rest.find_first_of(" \t\n,]}:"));
        const std::size_t next = rest.find_first_not_of(" \t", word.size());
        const bool isKey = next != std::string_view::npos && rest[next] == ':';
        if ((word == "~" || word == "null" || word == "Null" || word == "NULL") && isKey == builder_.expectsKey()) {
            builder_.scalar(Kind::Plain, std::string(word), at(mark), anchor);
        } else {
            builder_.scalar(Kind::Empty, {}, at(mark), anchor);
        }
    }
    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override { builder_.alias(at(mark), anchor); }
    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& value) override {
        // The parser tags quoted text "!", and also drops a lone "!" that was written before plain text.
        const bool quoted = tag == "!" && !std::string_view(builder_.text()).substr(at(mark)).starts_with('!');
        const bool isString = quoted || tag == "tag:yaml.org,2002:str";
        if (!isString) {
            refuseTag(mark, tag);
        }
        builder_.scalar(isString ? Kind::String : Kind::Plain, value, at(mark), anchor);
    }
    void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override {
        refuseTag(mark, tag);
        builder_.open(Kind::List, at(mark), anchor);
    }
    void OnSequenceEnd() override { builder_.close(); }
    void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override {
        refuseTag(mark, tag);
        builder_.open(Kind::Map, at(mark), anchor);
    }
    void OnMapEnd() override { builder_.close(); }

private:
    [[nodiscard]] std::size_t at(const YAML::Mark& mark) const { return offsetOf(mark, builder_.text()); }

    void refuseTag(const YAML::Mark& mark, const std::string& tag) const {
        if (!tag.empty() && tag != "?") {
            builder_.fail(at(mark), "YAML tags have no meaning here", "put text that starts with ! in quotes");
        }
    }

    TreeBuilder& builder_;
    bool started_ = false;
};

std::string yamlRemedy(const std::string& problem, std::string_view text, std::size_t offset) {
    const std::size_t start = text.substr(0, offset).rfind('\n') + 1;
    const std::string_view line = text.substr(start, text.find('\n', offset) - start);
    if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
        return "indent with spaces, not tabs";
    }
    if (problem.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR) || problem == YAML::ErrorMsg::ALIAS_NOT_FOUND) {
        return "* starts an alias, so put such text in quotes; hosts and paths take no wildcards, so list each one";
    }
    if (problem == YAML::ErrorMsg::EOF_IN_SCALAR) {
        return "close the quotation mark that is still open";
    }
    if (line.starts_with("```")) {
        return "remove the Markdown fence";
    }
    if (text.substr(0, start + line.size()).find(":\u00a0") != std::string_view::npos) {
        return "a no-break space follows a colon on this line or above; make it a plain space";
    }
    return "check the indentation and the brackets, and quote an IPv6 address or text that holds \": \"";
}

} // namespace

void readYaml(TreeBuilder& builder) {
    // The parser lets an open quotation swallow the rest of a file that ends in a line feed, so end in a comment.
    std::istringstream stream(builder.text() + (builder.text().ends_with('\n') ? "#" : "\n#"));
    YamlEvents events(builder);
    try {
        YAML::Parser parser(stream);
        parser.HandleNextDocument(events);
        // A second document is refused as it starts. What else can be left is a directive, which would pass unseen.
        if (parser && !parser.HandleNextDocument(events)) {
            builder.fail(builder.text().rfind("\n%") + 1, "this line starts with %", "a comment starts with #");
        }
    } catch (const YAML::Exception& failure) {
        const std::size_t offset = offsetOf(failure.mark, builder.text());
        builder.fail(offset, "invalid YAML: " + failure.msg.substr(0, 120),
                     yamlRemedy(failure.msg, builder.text(), offset));
    }
}

} // namespace sandboxd::document
