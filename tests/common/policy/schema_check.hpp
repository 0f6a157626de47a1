#pragma once

#include "common/json/json.hpp"
#include "common/sys/file.hpp"
#include "tests/common/policy/loading.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <functional>
#include <sstream>

namespace sandboxd::test {

/// Holds a schema against its parser, by what the parser says of a document with one value changed.
struct SchemaCheck {
    Json sample;
    std::function<void(const std::string&)> load;

    [[nodiscard]] std::string verdict(const std::string& pointer, const Json& value) const {
        Json document = sample;
        document[Json::json_pointer(pointer)] = value;
        try {
            load(document.dump());
        } catch (const Error& failure) {
            return failure.what();
        }
        return {};
    }

    void walkObject(const Json& schema, const std::string& pointer) const {
        const std::string message = verdict(pointer + "/qqqqqqqqqqqq", 1);
        const std::string lead = "the keys here are ";
        REQUIRE_THAT(message, has(lead));
        std::istringstream listed(message.substr(message.find(lead) + lead.size()) + ',');
        std::set<std::string> parsed;
        for (std::string key; listed >> key;) {
            parsed.insert(key.substr(0, key.size() - 1));
        }
        std::set<std::string> described;
        const std::string bare = verdict(pointer, Json::object());
        for (const auto& entry : schema["properties"].items()) {
            described.insert(entry.key());
            const auto required = schema.value("required", std::set<std::string>{});
            CHECK(required.contains(entry.key()) == (bare.find(entry.key() + "\" is missing") != std::string::npos));
            walk(entry.value(), pointer + '/' + entry.key());
        }
        CHECK(parsed == described);
    }

    void walk(const Json& schema, const std::string& pointer) const {
        INFO(pointer);
        const std::string type = schema.value("type", "");
        if (schema.contains("properties")) {
            walkObject(schema, pointer);
        } else if (schema.contains("anyOf")) {
            walk(schema["anyOf"][0], pointer);
            CHECK(verdict(pointer, schema["anyOf"][1]["const"]).empty());
        } else if (schema.contains("enum")) {
            const auto words = schema["enum"].get<Words>();
            CHECK_THAT(verdict(pointer, 1), has(fmt::format("one of {}, but", fmt::join(words, ", "))));
        } else if (type == "integer") {
            CHECK_THAT(verdict(pointer, -1),
                       has(fmt::format("from {} to {},", schema["minimum"].dump(), schema["maximum"].dump())));
        } else if (type == "array") {
            CHECK_THAT(verdict(pointer, 1), has("expected a list"));
            walk(schema["items"], pointer + "/0");
        } else {
            const std::map<std::string, std::string> expected{
                {"string", "text"}, {"boolean", "true or false"}, {"number", "a number"}, {"object", "keys"}};
            CHECK_THAT(verdict(pointer, Json::array()), has("expected " + expected.at(type)));
        }
    }
};

inline Json schemaOf(const std::string& name) {
    return parseJson(readFile(sourceRoot() / "schemas" / (name + ".schema.json")));
}

} // namespace sandboxd::test
