#include "common/evidence/record_json.hpp"
#include "common/evidence/record_text.hpp"
#include "common/sys/file.hpp"
#include "daemon/evidence/redactor.hpp"
#include "daemon/rpc/shape.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

#include <random>

using namespace sandboxd;
using namespace sandboxd::evidence;

namespace {

void checkSchema(const Json& root, const Json& written, const Shape& shape) {
    const Json& schema =
        written.contains("$ref") ? root.at(Json::json_pointer(written["$ref"].get<std::string>().substr(1))) : written;
    const std::string type = schema.value("type", Json()).dump();
    switch (shape.kind) {
    case Shape::Kind::Struct: {
        Json required = Json::array();
        for (const auto& member : shape.members) {
            const std::string key(member.key);
            INFO(key);
            REQUIRE(schema.at("properties").contains(key));
            checkSchema(root, schema["properties"][key], member.omissible ? member.shape().element() : member.shape());
            if (!member.omissible) {
                required.push_back(key);
            }
        }
        CHECK(schema.at("properties").size() == shape.members.size());
        CHECK(schema.value("required", Json::array()).dump() == required.dump());
        break;
    }
    case Shape::Kind::List:
        checkSchema(root, schema.at("items"), shape.element());
        break;
    case Shape::Kind::Map:
        checkSchema(root, schema.at("additionalProperties"), shape.element());
        break;
    case Shape::Kind::Choice:
        CHECK(schema.at("enum").dump() == Json(*shape.choices).dump());
        break;
    case Shape::Kind::Optional:
        CHECK(schema.at("type").at(1).dump() == "\"null\"");
        checkSchema(root, {{"type", schema["type"][0]}}, shape.element());
        break;
    default:
        const std::map<Shape::Kind, std::string> names{{Shape::Kind::Boolean, "boolean"},
                                                       {Shape::Kind::Integer, "integer"},
                                                       {Shape::Kind::Unsigned, "integer"},
                                                       {Shape::Kind::Number, "number"},
                                                       {Shape::Kind::Bytes, "string"}};
        CHECK(type == '"' + names.at(shape.kind) + '"');
    }
}

/// The slow and plain way: a mark for each stretch of occurrences that overlap.
std::string redactedByHand(const std::string& text, const std::vector<Secret>& secrets) {
    std::string result;
    std::size_t coveredUpTo = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const bool wasCovered = at < coveredUpTo;
        for (const Secret& secret : secrets) {
            if (text.substr(at).starts_with(secret.reveal())) {
                coveredUpTo = std::max(coveredUpTo, at + secret.reveal().size());
            }
        }
        if (!wasCovered) {
            result += at < coveredUpTo ? std::string(redactionMark) : text.substr(at, 1);
        }
    }
    return result;
}

} // namespace

TEST_CASE("the schema has exactly the record's keys, types and choices") {
    const Json schema = parseJson(readFile(test::sourceRoot() / "schemas/evidence.schema.json"));
    checkSchema(schema, schema, shapeOf<Record>());
}

TEST_CASE("a secret is blanked in every text of a record, but for the ids that we make") {
    Record record{.service = "", .violations = {{.allowWith = ""}}, .networkEvents = {{}}, .artifacts = {{}}};
    record.workload.command = record.plan = record.notices = {""};
    record.limits.effective["memory"] = "";
    forEachText(record, [](std::string& text) { text = "<hunter2>"; });
    Redactor({Secret("hunter2"), Secret("")}).redact(record);

    Json json = recordToJson(record);
    CHECK(record.violations[0].allowWith == "<[redacted]>");
    CHECK(record.limits.effective["memory"] == "<[redacted]>");
    CHECK(record.runId == "<hunter2>");
    for (const char* ours : {"schemaVersion", "runId", "timestamp", "integrity"}) {
        json.erase(ours);
    }
    CHECK_THAT(json.dump(), !test::has("hunter2"));
}

TEST_CASE("a stream holds back only what could be the start of a secret") {
    RedactingStream stream(Redactor({Secret("hunter2")}));
    CHECK(stream.feed("a hunt") == "a ");
    CHECK(stream.feed("s hun") == "hunts ");
    CHECK(stream.feed("ter2") == "[redacted]");
    CHECK(stream.feed("h").empty());
    CHECK(stream.finish() == "h");
}

TEST_CASE("however a stream is split, overlapping secrets are blanked as in the whole") {
    std::mt19937 random(7);
    const auto word = [&](std::size_t length) {
        std::string text(length, 'x');
        std::ranges::generate(text, [&] { return "xy"[random() % 2]; });
        return text;
    };
    for (int round = 0; round < 2000; ++round) {
        const std::vector secrets{Secret(word(1 + (random() % 6))), Secret(word(3 + (random() % 6)))};
        const std::string text = word(random() % 40);
        RedactingStream stream{Redactor(secrets)};
        std::string joined;
        for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
            size = random() % 5;
            joined += stream.feed(text.substr(at, size));
        }
        INFO(text << " without " << secrets[0].reveal() << " and " << secrets[1].reveal());
        REQUIRE(joined + stream.finish() == redactedByHand(text, secrets));
        REQUIRE(Redactor(secrets).redact(text) == redactedByHand(text, secrets));
    }
}
