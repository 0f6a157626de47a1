#include "common/document/tree_builder.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::document {

bool TreeBuilder::expectsKey() const {
    return !open_.empty() && open_.back().node.kind == Kind::Map && !open_.back().key;
}

void TreeBuilder::fail(std::size_t offset, std::string_view problem, const std::string& remedy) const {
    throw Error(Position{source_, offset}.say(problem), remedy);
}

void TreeBuilder::scalar(Kind kind, std::string value, std::size_t offset, Anchor anchor) {
    const Weight weight{1, value.size()};
    spend(weight, offset);
    add({.kind = kind, .text = std::move(value), .position = {source_, offset}}, anchor, weight);
}

void TreeBuilder::open(Kind kind, std::size_t offset, Anchor anchor) {
    if (open_.size() == maxDepth) {
        fail(offset, fmt::format("this is nested deeper than the limit of {}", maxDepth));
    }
    open_.push_back({.node = {.kind = kind, .position = {source_, offset}}, .anchor = anchor, .before = spent_});
    spend({1, 0}, offset);
}

void TreeBuilder::close() {
    Unfinished last = std::move(open_.back());
    open_.pop_back();
    add(std::move(last.node), last.anchor, {spent_.nodes - last.before.nodes, spent_.bytes - last.before.bytes});
}

void TreeBuilder::alias(std::size_t offset, Anchor anchor) {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
        fail(offset, "this alias stands inside the value that it names", "write the value out");
    }
    const auto& [node, weight] = found->second;
    spend(weight, offset);
    Node copy = node;
    copy.position.offset = offset;
    add(std::move(copy), 0, weight);
}

Node TreeBuilder::finish() {
    return root_ ? std::move(*root_) : Node{.position = {source_, 0}};
}

void TreeBuilder::spend(Weight weight, std::size_t offset) {
    spent_.nodes += weight.nodes;
    spent_.bytes += weight.bytes;
    if (spent_.nodes > maxNodes) {
        fail(offset, fmt::format("there are more keys and values than the limit of {}", maxNodes));
    }
    if (spent_.bytes > maxTextBytes) {
        fail(offset, fmt::format("with its aliases written out, the text passes the limit of {} bytes", maxTextBytes));
    }
}

void TreeBuilder::add(Node node, Anchor anchor, Weight weight) {
    if (anchor != 0) {
        anchors_[anchor] = {node, weight};
    }
    if (open_.empty()) {
        root_ = std::move(node);
        return;
    }
    Unfinished& parent = open_.back();
    if (expectsKey()) {
        const std::size_t offset = node.position.offset;
        if (node.kind != Kind::Plain && node.kind != Kind::String) {
            fail(offset, "expected a key", "if this is text, such as an IPv6 address, put it in quotes");
        }
        if (const auto [first, isNew] = parent.keyOffsets.emplace(node.text, offset); !isNew) {
            const auto line = std::ranges::count(std::string_view(text()).substr(0, first->second), '\n') + 1;
            fail(offset, fmt::format("the key {} is repeated", cited(node.text)),
                 fmt::format("join it with the one on line {}", line));
        }
        parent.key = std::move(node);
        return;
    }
    if (parent.key) {
        node.key = std::move(parent.key->text);
        node.keyPosition = parent.key->position;
        if (node.kind == Kind::Empty) {
            node.position = node.keyPosition; // the parser points at whatever comes next
        }
        parent.key.reset();
    }
    parent.node.children.push_back(std::move(node));
}

} // namespace sandboxd::document
