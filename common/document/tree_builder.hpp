#pragma once

#include "common/document/document.hpp"

#include <map>
#include <optional>

namespace sandboxd::document {

/// Makes a tree of a parser's events. It enforces what neither parser does: the bounds, and keys that are unique.
class TreeBuilder {
public:
    /// YAML's number for a node that an alias may name; 0 for none.
    using Anchor = std::size_t;

    explicit TreeBuilder(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

    [[nodiscard]] const std::string& text() const { return source_->text; }
    [[nodiscard]] bool expectsKey() const;
    [[noreturn]] void fail(std::size_t offset, std::string_view problem, const std::string& remedy = {}) const;

    void scalar(Kind kind, std::string value, std::size_t offset, Anchor anchor = 0);
    void open(Kind kind, std::size_t offset, Anchor anchor = 0);
    void close();
    void alias(std::size_t offset, Anchor anchor);
    Node finish();

private:
    struct Weight {
        std::size_t nodes = 0;
        std::size_t bytes = 0;
    };
    struct Unfinished {
        Node node;
        Anchor anchor = 0;
        Weight before;
        std::optional<Node> key;
        std::map<std::string, std::size_t> keyOffsets;
    };

    void spend(Weight weight, std::size_t offset);
    void add(Node node, Anchor anchor, Weight weight);

    std::shared_ptr<const Source> source_;
    std::vector<Unfinished> open_;
    std::map<Anchor, std::pair<Node, Weight>> anchors_;
    Weight spent_;
    std::optional<Node> root_;
};

void readYaml(TreeBuilder& builder);
void readJson(TreeBuilder& builder);
bool isJsonObject(const std::string& text);

} // namespace sandboxd::document
