#include "common/document/fields.hpp"

#include "common/text/text.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <map>

namespace sandboxd::document {
namespace {

constexpr std::size_t maxFaultsShown = 20;

bool isUnquoted(const Node& node) {
    return node.kind == Kind::Plain || node.kind == Kind::Literal;
}

std::string describeNode(const Node& node) {
    switch (node.kind) {
    case Kind::Empty:
        return "nothing";
    case Kind::List:
        return "a list";
    case Kind::Map:
        return "keys with values";
    case Kind::String:
        return "the text " + cited(node.text);
    case Kind::Literal:
        return node.text.substr(0, 40);
    case Kind::Plain:
        break;
    }
    return cited(node.text);
}

} // namespace

std::string suggestion(std::string_view word, std::span<const std::string> candidates, std::string otherwise) {
    const auto nearest = nearestWord(word, candidates);
    return nearest ? fmt::format("did you mean \"{}\"?", *nearest) : std::move(otherwise);
}

void Findings::fault(const Position& position, std::string message) {
    faults_.emplace_back(position, std::move(message));
}

void Findings::warn(const Position& position, std::string_view message) {
    warnings_.push_back(position.say(message));
}

void Findings::throwFaults() {
    if (faults_.empty()) {
        return;
    }
    std::multimap<std::pair<std::string_view, std::size_t>, std::size_t> inFileOrder;
    for (std::size_t index = 0; index < faults_.size(); ++index) {
        const Position& position = faults_[index].first;
        inFileOrder.insert({{position.source->name, position.offset}, index});
    }
    std::vector<std::string> lines;
    for (const auto& [place, index] : inFileOrder) {
        const auto& [position, message] = faults_[index];
        if (lines.size() == maxFaultsShown) {
            lines.push_back(position.say(fmt::format("and {} more from here on", faults_.size() - maxFaultsShown)));
            break;
        }
        lines.push_back(position.say(message));
    }
    throw Error(fmt::to_string(fmt::join(lines, "\n")));
}

bool Value::is(std::string_view word) const {
    return boost::iequals(node_->text, word);
}

std::string Value::text() const {
    // As an entry of a list `null` can only be the word, but after a key it may well mean "none".
    const bool maybeNothing = node_->kind == Kind::Plain && !key().empty() && (is("null") || is("~"));
    if (maybeNothing || (node_->kind != Kind::Plain && node_->kind != Kind::String)) {
        throw mismatch("text", "write it in quotes, or leave it out");
    }
    if (node_->text.find('\0') != std::string::npos || toUtf8(node_->text) != node_->text) {
        throw Error("an escape in this text gives a NUL byte or broken UTF-8", "remove it");
    }
    return node_->text;
}

std::string Value::prose() const {
    return node_->kind == Kind::Empty ? std::string() : text();
}

bool Value::boolean() const {
    if (!isUnquoted(*node_) || (!is("true") && !is("false"))) {
        throw mismatch("true or false", node_->kind == Kind::String ? "write it without quotes" : "");
    }
    return is("true");
}

std::optional<double> Value::number() const {
    const std::string& digits = node_->text;
    if (!isUnquoted(*node_)) {
        return std::nullopt;
    }
    if (digits.size() > 1 && digits[0] == '0' && std::isdigit(static_cast<unsigned char>(digits[1])) != 0) {
        throw Error(cited(digits) + " could be octal or decimal", "write it without the leading zero");
    }
    double value = 0;
    const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (failure != std::errc() || end != digits.data() + digits.size() || !std::isfinite(value)) {
        return std::nullopt;
    }
    return value;
}

std::uint64_t Value::whole(std::uint64_t least, std::uint64_t most, std::string_view alternative) const {
    const auto value = number();
    if (!value || *value != std::floor(*value) || *value < static_cast<double>(least) ||
        *value > static_cast<double>(most)) {
        throw mismatch(fmt::format("a whole number from {} to {}{}{}", least, most, alternative.empty() ? "" : ", or ",
                                   alternative),
                       value ? "" : "write digits alone, with no quotes or unit");
    }
    // 1.024 is refused above, and 64.000 is as likely to mean 64000 as 64.
    if (node_->kind == Kind::Plain && node_->text.ends_with(".000")) {
        throw Error(cited(node_->text) + " could have a decimal point or a thousands separator", "write digits alone");
    }
    return static_cast<std::uint64_t>(*value);
}

double Value::positive(double most) const {
    const auto value = number();
    if (!value || *value <= 0 || *value > most) {
        throw mismatch(fmt::format("a number above 0 and up to {}", most),
                       value ? "" : "write it like 2 or 0.5, with no quotes or unit");
    }
    return *value;
}

std::size_t Value::choice(std::span<const std::string> words) const {
    const auto found = std::ranges::find_if(words, [&](const std::string& word) { return is(word); });
    if (found == words.end()) {
        throw mismatch(fmt::format("one of {}", fmt::join(words, ", ")),
                       node_->text.empty() ? "" : suggestion(node_->text, words));
    }
    return static_cast<std::size_t>(found - words.begin());
}

void Value::eachItem(const Reader& read) const {
    if (node_->kind != Kind::List) {
        throw mismatch("a list", "write it like [a, b], or [] for none");
    }
    for (const Node& item : node_->children) {
        Value(item, path_, *findings_).attempt(read);
    }
}

void Value::eachEntry(const Reader& read) const {
    requireMap();
    for (const Node& entry : node_->children) {
        Value(entry, path_ + '.' + entry.key.substr(0, 80), *findings_).attempt(read);
    }
}

void Value::requireMap() const {
    if (node_->kind != Kind::Map && node_->kind != Kind::Empty) {
        throw mismatch("keys with values", "write each as `key: value`");
    }
}

void Value::section(const std::function<void(Section&)>& read) const {
    requireMap();
    Section keys(*this);
    read(keys);
    keys.finish();
}

Value Value::operator[](std::string_view name) const {
    const Node* child = node_->find(name);
    return {child != nullptr ? *child : *node_, (path_.empty() ? "" : path_ + '.') + std::string(name), *findings_};
}

void Value::fault(const std::string& problem, const std::string& remedy) const {
    findings_->fault(node_->position, about(problem, remedy));
}

void Value::warn(const std::string& problem, const std::string& remedy) const {
    findings_->warn(node_->position, about(problem, remedy));
}

Error Value::mismatch(const std::string& expected, const std::string& remedy) const {
    return {"expected " + expected + ", but found " + describeNode(*node_), remedy};
}

std::string Value::about(const std::string& problem, const std::string& remedy) const {
    return (path_.empty() ? "" : path_ + ": ") + problem + (remedy.empty() ? "" : "; " + remedy);
}

void Value::attempt(const Reader& read) const {
    try {
        read(*this);
    } catch (const Error& failure) {
        fault(failure.what());
    }
}

void Section::optional(std::string_view key, const Value::Reader& read) {
    keys_.push_back(key);
    if (map_.has(key)) {
        map_[key].attempt(read);
    }
}

void Section::required(std::string_view key, const Value::Reader& read) {
    optional(key, read);
    if (!map_.has(key)) {
        missing_.push_back(key);
    }
}

void Section::described(std::string_view key) {
    optional(key, [](const Value& value) { static_cast<void>(value.prose()); });
}

void Section::nested(std::string_view key, const std::function<void(Section&)>& read) {
    optional(key, [&](const Value& value) { value.section(read); });
    const Node nothing;
    const Value empty(nothing, {}, *map_.findings_);
    Section probe(empty);
    read(probe);
    nestedKeys_.emplace_back(key, std::move(probe.keys_));
}

std::string Section::remedyForKey(const std::string& unknown) const {
    std::vector<std::string_view> homes;
    for (const auto& [home, keys] : nestedKeys_) {
        // Both "memoryMb" and "resources.memoryMb".
        if (std::ranges::count(keys, std::string_view(unknown).substr(unknown.find('.') + 1)) > 0) {
            homes.push_back(home);
        }
    }
    if (!homes.empty()) {
        return fmt::format("it belongs under {}, indented", fmt::join(homes, " or "));
    }
    const std::vector<std::string> keys(keys_.begin(), keys_.end());
    return suggestion(unknown, keys, fmt::format("the keys here are {}", fmt::join(keys, ", ")));
}

void Section::finish() const {
    std::vector<std::string> missing(missing_.begin(), missing_.end());
    for (const Node& entry : map_.node_->children) {
        if (std::ranges::find(keys_, entry.key) == keys_.end()) {
            const std::string message = map_.about("unknown key " + cited(entry.key), remedyForKey(entry.key));
            map_.findings_->fault(entry.keyPosition, message);
            std::erase(missing, nearestWord(entry.key, missing).value_or("")); // one slip is one fault
        }
    }
    for (const std::string& key : missing) {
        map_.fault(fmt::format("the key \"{}\" is missing", key), "add it");
    }
}

} // namespace sandboxd::document
