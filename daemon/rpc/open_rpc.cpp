#include "daemon/rpc/open_rpc.hpp"

#include "common/sys/installation.hpp"

namespace sandboxd {
namespace {

/// A request may leave out any key and add none. A reply has every key that is not optional, and may gain more.
enum class Direction { Request, Reply };

constexpr std::string_view bytesSchema = R"({
    "description": "A string; bytes that are not UTF-8 are given in hexadecimal",
    "oneOf": [{"type": "string"},
              {"type": "object", "required": ["hex"],
               "properties": {"hex": {"type": "string", "pattern": "^([0-9a-fA-F]{2})*$"}}}]})";

Json schemaOf(const Shape& shape, Direction direction) {
    Json schema = Json::object();
    switch (shape.kind) {
    case Shape::Kind::Any:
        break;
    case Shape::Kind::Boolean:
        schema["type"] = "boolean";
        break;
    case Shape::Kind::Unsigned:
        schema["minimum"] = 0;
        [[fallthrough]];
    case Shape::Kind::Integer:
        schema["type"] = "integer";
        break;
    case Shape::Kind::Number:
        schema["type"] = "number";
        break;
    case Shape::Kind::Bytes:
        schema["$ref"] = "#/components/schemas/Bytes";
        break;
    case Shape::Kind::Choice:
        schema["type"] = "string";
        schema["enum"] = *shape.choices;
        break;
    case Shape::Kind::Optional:
        schema["anyOf"][0] = schemaOf(shape.element(), direction);
        schema["anyOf"][1]["type"] = "null";
        break;
    case Shape::Kind::Map:
        schema["type"] = "object";
        schema["additionalProperties"] = schemaOf(shape.element(), direction);
        break;
    case Shape::Kind::List:
        schema["type"] = "array";
        schema["items"] = schemaOf(shape.element(), direction);
        break;
    case Shape::Kind::Struct:
        schema["type"] = "object";
        schema["additionalProperties"] = direction == Direction::Reply;
        for (const auto& member : shape.members) {
            schema["properties"][std::string(member.key)] = schemaOf(member.shape(), direction);
            if (direction == Direction::Reply && !member.omissible) {
                schema["required"].push_back(member.key);
            }
        }
        break;
    }
    return schema;
}

Json contentDescriptor(std::string_view name, ShapeOf shape, Direction direction) {
    Json descriptor;
    descriptor["name"] = name;
    descriptor["schema"] = schemaOf(shape(), direction);
    return descriptor;
}

Json methodObject(const MethodSignature& signature) {
    const bool isCall = signature.result != nullptr;
    Json method;
    method["name"] = signature.name;
    method["paramStructure"] = "by-name";
    method["params"] = Json::array();
    for (const auto& member : signature.params().members) {
        method["params"].push_back(
            contentDescriptor(member.key, member.shape, isCall ? Direction::Request : Direction::Reply));
    }
    if (isCall) {
        method["summary"] = signature.summary;
        method["result"] = contentDescriptor("result", signature.result, Direction::Reply);
    }
    return method;
}

} // namespace

Json openRpcDocument(std::span<const MethodSignature> signatures) {
    Json document;
    document["openrpc"] = "1.2.6";
    document["info"]["title"] = "sandboxd";
    document["info"]["version"] = installation::version();
    document["components"]["schemas"]["Bytes"] = parseJson(bytesSchema);
    document["methods"] = Json::array();
    for (const auto& signature : signatures) {
        document[signature.result != nullptr ? "methods" : "x-notifications"].push_back(methodObject(signature));
    }
    return document;
}

} // namespace sandboxd
