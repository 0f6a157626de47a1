#include "common/document/tree_builder.hpp"
#include "common/json/json.hpp"

#include <algorithm>
#include <sstream>

// yaml-cpp rejects some valid JSON, so JSON has a parser of its own.
namespace sandboxd::document {
namespace {

class JsonEvents : public Json::json_sax_t {
public:
    JsonEvents(TreeBuilder& builder, std::streambuf& input) : builder_(builder), input_(input) {}

    bool null() override { return scalar(Kind::Literal, "null"); }
    bool boolean(bool value) override { return scalar(Kind::Literal, value ? "true" : "false"); }
    bool number_integer(number_integer_t value) override { return scalar(Kind::Literal, std::to_string(value)); }
    bool number_unsigned(number_unsigned_t value) override { return scalar(Kind::Literal, std::to_string(value)); }
    bool number_float(number_float_t /*value*/, const string_t& text) override { return scalar(Kind::Literal, text); }
    bool string(string_t& value) override { return scalar(Kind::String, value); }
    bool key(string_t& value) override { return scalar(Kind::String, value); }
    bool binary(binary_t& /*value*/) override { return false; }
    bool start_object(std::size_t /*size*/) override { return open(Kind::Map); }
    bool start_array(std::size_t /*size*/) override { return open(Kind::List); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }

    bool parse_error(std::size_t bytesRead, const std::string& /*token*/, const Json::exception& failure) override {
        // "[json.exception…] parse error at …: syntax error while parsing … - CAUSE; last read: …"
        std::string_view cause = failure.what();
        const std::size_t dash = cause.find(" - ");
        cause = dash == std::string_view::npos ? "a number is too large" : cause.substr(dash + 3);
        builder_.fail(std::min(bytesRead - 1, builder_.text().size()),
                      "invalid JSON: " + std::string(cause.substr(0, cause.find("; last read"))),
                      "JSON takes text in double quotes and commas between entries, and no comments or Markdown");
    }

private:
    /// Events carry no position, but each token starts after the last one and the punctuation that follows it.
    std::size_t takeToken() {
        const std::size_t start = builder_.text().find_first_not_of(" \t\n,:", consumed_);
        consumed_ = static_cast<std::size_t>(input_.pubseekoff(0, std::ios::cur, std::ios::in));
        return start;
    }
    bool scalar(Kind kind, std::string text) {
        builder_.scalar(kind, std::move(text), takeToken());
        return true;
    }
    bool open(Kind kind) {
        builder_.open(kind, takeToken());
        return true;
    }
    bool close() {
        takeToken();
        builder_.close();
        return true;
    }

    TreeBuilder& builder_;
    std::streambuf& input_;
    std::size_t consumed_ = 0;
};

} // namespace

void readJson(TreeBuilder& builder) {
    std::istringstream stream(builder.text());
    JsonEvents events(builder, *stream.rdbuf());
    Json::sax_parse(stream, &events);
}

bool isJsonObject(const std::string& text) {
    const std::size_t start = text.find_first_not_of(" \t\n");
    if (start == std::string::npos || text[start] != '{') {
        return false;
    }
    std::istringstream stream(text);
    return Json::accept(stream);
}

} // namespace sandboxd::document
