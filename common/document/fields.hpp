#pragma once

#include "common/document/document.hpp"
#include "common/text/enum_names.hpp"

#include <functional>
#include <optional>
#include <span>

// Typed values out of a document. A reader that throws Error faults the value that it was given, and reading goes on
// with the next one, so that a file's faults are reported together.
namespace sandboxd::document {

class Findings {
public:
    void fault(const Position& position, std::string message);
    void warn(const Position& position, std::string_view message);
    /// Throws one Error with a line for each fault, if there is any.
    void throwFaults();
    [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

private:
    std::vector<std::pair<Position, std::string>> faults_;
    std::vector<std::string> warnings_;
};

class Section;

class Value {
public:
    using Reader = std::function<void(const Value&)>;

    Value(const Node& node, std::string path, Findings& findings)
        : node_(&node), path_(std::move(path)), findings_(&findings) {}

    [[nodiscard]] const std::string& key() const { return node_->key; }
    /// Whether this is `word`, in any letter case.
    [[nodiscard]] bool is(std::string_view word) const;

    [[nodiscard]] std::string text() const;
    /// Text that only describes, so it may be left blank.
    [[nodiscard]] std::string prose() const;
    [[nodiscard]] bool boolean() const;
    /// `alternative` is a word that the key takes too, for the message.
    [[nodiscard]] std::uint64_t whole(std::uint64_t least, std::uint64_t most, std::string_view alternative = {}) const;
    [[nodiscard]] double positive(double most) const;
    /// The index of this word among `words`, whatever its letter case.
    [[nodiscard]] std::size_t choice(std::span<const std::string> words) const;
    template <typename Enum>
    [[nodiscard]] Enum word() const {
        return static_cast<Enum>(choice(enumNames<Enum>()));
    }

    void eachItem(const Reader& read) const;
    /// A map whose keys are the user's own.
    void eachEntry(const Reader& read) const;
    /// A map with fixed keys: any that `read` does not ask for is a fault.
    void section(const std::function<void(Section&)>& read) const;

    template <typename Read>
    [[nodiscard]] auto list(const Read& read) const {
        std::vector<std::invoke_result_t<Read, const Value&>> items;
        eachItem([&](const Value& item) { items.push_back(std::invoke(read, item)); });
        return items;
    }

    [[nodiscard]] bool has(std::string_view name) const { return node_->find(name) != nullptr; }
    /// A place to report on. A key that was not written is reported where its map is.
    Value operator[](std::string_view name) const;
    void fault(const std::string& problem, const std::string& remedy = {}) const;
    void warn(const std::string& problem, const std::string& remedy = {}) const;

private:
    friend class Section;

    [[nodiscard]] Error mismatch(const std::string& expected, const std::string& remedy = {}) const;
    [[nodiscard]] std::optional<double> number() const;
    [[nodiscard]] std::string about(const std::string& problem, const std::string& remedy) const;
    void requireMap() const;
    void attempt(const Reader& read) const;

    const Node* node_;
    /// "resources.memoryMb"
    std::string path_;
    Findings* findings_;
};

class Section {
public:
    void optional(std::string_view key, const Value::Reader& read);
    void required(std::string_view key, const Value::Reader& read);
    /// Text that only describes.
    void described(std::string_view key);
    /// An optional map with fixed keys. One of them that is written out here instead is told where it belongs.
    void nested(std::string_view key, const std::function<void(Section&)>& read);

private:
    friend class Value;

    explicit Section(const Value& map) : map_(map) {}
    void finish() const;
    [[nodiscard]] std::string remedyForKey(const std::string& unknown) const;

    const Value& map_;
    std::vector<std::string_view> keys_;
    std::vector<std::string_view> missing_;
    std::vector<std::pair<std::string_view, std::vector<std::string_view>>> nestedKeys_;
};

/// `did you mean "NEAREST"?`, or else `otherwise`.
std::string suggestion(std::string_view word, std::span<const std::string> candidates, std::string otherwise = {});

} // namespace sandboxd::document
