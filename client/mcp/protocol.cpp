#include "client/mcp/protocol.hpp"

#include "common/sys/installation.hpp"

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd::client::mcp {
namespace {

using rpc::ErrorCode;

constexpr std::string_view statelessRevision = "2026-07-28";
/// Newest first.
constexpr std::array<std::string_view, 4> handshakeRevisions{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
constexpr const char* revisionKey = "io.modelcontextprotocol/protocolVersion";
constexpr const char* capabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
constexpr int unsupportedRevisionCode = -32022;

class BadRequest : public Error {
public:
    BadRequest(ErrorCode errorCode, const std::string& problem) : Error(problem), code(errorCode) {}
    ErrorCode code;
};

bool isIdentifier(const Json& value) {
    return value.is_string() || value.is_number_integer();
}

/// Null if there is no such member, or `object` is no object.
const Json& memberOf(const Json& object, const char* key) {
    static const Json none;
    const auto found = object.find(key);
    return found == object.end() ? none : *found;
}

/// One that is left out is empty.
const Json& objectIn(const Json& parent, const char* key) {
    static const Json empty = Json::object();
    const Json& member = memberOf(parent, key);
    if (!member.is_null() && !member.is_object()) {
        throw BadRequest(ErrorCode::InvalidParams, fmt::format("\"{}\" must be an object", key));
    }
    return member.is_null() ? empty : member;
}

std::string stringIn(const Json& parent, const char* key) {
    const Json& member = memberOf(parent, key);
    if (!member.is_string()) {
        throw BadRequest(ErrorCode::InvalidParams, fmt::format("\"{}\" must be a string", key));
    }
    return member.get<std::string>();
}

Json serverInfo() {
    return {{"name", "sandboxd"}, {"version", installation::version()}};
}

Json capabilities() {
    return {{"tools", Json::object()}};
}

Json allRevisions() {
    Json all = handshakeRevisions;
    all.insert(all.begin(), Json(statelessRevision));
    return all;
}

Json resultAnswer(const Json& id, Json result, bool stateless) {
    if (stateless) {
        result["resultType"] = "complete";
        result["_meta"]["io.modelcontextprotocol/serverInfo"] = serverInfo();
    }
    return {{"jsonrpc", "2.0"}, {"id", id}, {"result", std::move(result)}};
}

/// It holds for as long as this process does, and names the user's project.
Json cacheable(Json result) {
    result["ttlMs"] = 3'600'000;
    result["cacheScope"] = "private";
    return result;
}

Json definitionOf(const Tool& tool) {
    Json schema{{"type", "object"}, {"additionalProperties", false}};
    for (const ToolParameter& parameter : tool.parameters) {
        Json& property = schema["properties"][std::string(parameter.name)];
        property = {{"type", parameter.type}, {"description", parameter.description}};
        if (parameter.type == "integer") {
            property["minimum"] = 0;
        }
        if (parameter.required) {
            schema["required"].push_back(parameter.name);
        }
    }
    // The hints that are left out default to the cautious answer, which is right under some policy.
    Json hints{{"readOnlyHint", tool.readOnly}};
    if (tool.name != "exec") {
        hints["openWorldHint"] = false;
    }
    return {{"name", tool.name},
            {"title", tool.title},
            {"description", tool.description},
            {"inputSchema", std::move(schema)},
            {"annotations", std::move(hints)}};
}

Json toolList(const Json& params) {
    if (!memberOf(params, "cursor").is_null()) {
        throw BadRequest(ErrorCode::InvalidParams, "no such cursor: the list has one page");
    }
    Json list = Json::array();
    std::ranges::transform(tools(), std::back_inserter(list), definitionOf);
    return {{"tools", std::move(list)}};
}

ToolRequest toolRequest(const Json& id, const Json& params, bool stateless) {
    const std::string name = stringIn(params, "name");
    const auto tool = std::ranges::find(tools(), name, &Tool::name);
    if (tool == tools().end()) {
        std::vector<std::string_view> names;
        std::ranges::transform(tools(), std::back_inserter(names), &Tool::name);
        throw BadRequest(ErrorCode::InvalidParams,
                         fmt::format("there is no tool \"{:.60}\"; there are: {}", name, fmt::join(names, ", ")));
    }
    const Json& token = memberOf(objectIn(params, "_meta"), "progressToken");
    return {id, &*tool, objectIn(params, "arguments"), isIdentifier(token) ? token : Json(), stateless};
}

} // namespace

Reaction Protocol::take(const Json& message) {
    const Json& id = memberOf(message, "id");
    const Json& method = memberOf(message, "method");
    if (method.is_null() && (message.contains("result") || message.contains("error"))) {
        return {}; // this server asks nothing, and an answer is never answered
    }
    if (memberOf(message, "jsonrpc") != "2.0" || !method.is_string() || (message.contains("id") && !isIdentifier(id))) {
        return Answer{errorAnswer(isIdentifier(id) ? id : Json(), ErrorCode::InvalidRequest,
                                  "a request needs \"jsonrpc\": \"2.0\", a method, and a string or integer as its id")};
    }
    if (id.is_null()) {
        return method == "notifications/cancelled" ? Cancellation{memberOf(memberOf(message, "params"), "requestId")}
                                                   : Reaction();
    }
    try {
        return serve(id, method.get<std::string>(), objectIn(message, "params"));
    } catch (const BadRequest& failure) {
        return Answer{errorAnswer(id, failure.code, failure.what())};
    }
}

Reaction Protocol::serve(const Json& id, const std::string& method, const Json& params) {
    if (method == "initialize") {
        return Answer{resultAnswer(id, initialize(params), false)};
    }
    const Json& meta = objectIn(params, "_meta");
    const bool stateless = meta.contains(revisionKey);
    if (stateless && stringIn(meta, revisionKey) != statelessRevision) {
        Json answer = errorAnswer(id, ErrorCode::InvalidParams,
                                  fmt::format("unsupported protocol version; use {}, or begin with initialize for an "
                                              "earlier one",
                                              statelessRevision));
        answer["error"]["code"] = unsupportedRevisionCode;
        answer["error"]["data"] = {{"supported", allRevisions()}, {"requested", meta[revisionKey]}};
        return Answer{std::move(answer)};
    }
    if (!stateless && method == "ping") {
        return Answer{resultAnswer(id, Json::object(), false)};
    }
    if (stateless ? !memberOf(meta, capabilitiesKey).is_object() : negotiated_.empty()) {
        throw BadRequest(ErrorCode::InvalidParams, fmt::format("\"_meta\" needs {} and {}; or send initialize first",
                                                               revisionKey, capabilitiesKey));
    }
    if (stateless && method == "server/discover") {
        const Json facts{
            {"supportedVersions", allRevisions()}, {"capabilities", capabilities()}, {"instructions", instructions_}};
        return Answer{resultAnswer(id, cacheable(facts), true)};
    }
    if (method == "tools/list") {
        return Answer{resultAnswer(id, stateless ? cacheable(toolList(params)) : toolList(params), stateless)};
    }
    if (method == "tools/call") {
        return toolRequest(id, params, stateless);
    }
    throw BadRequest(ErrorCode::MethodNotFound, fmt::format("there is no method \"{:.60}\"", method));
}

Json Protocol::initialize(const Json& params) {
    const std::string asked = stringIn(params, "protocolVersion");
    negotiated_ = std::ranges::count(handshakeRevisions, asked) != 0 ? asked : std::string(handshakeRevisions.front());
    return {{"protocolVersion", negotiated_},
            {"capabilities", capabilities()},
            {"serverInfo", serverInfo()},
            {"instructions", instructions_}};
}

Json toolAnswer(const ToolRequest& request, const ToolResult& result) {
    const Json block{{"type", "text"}, {"text", result.text}};
    return resultAnswer(request.id, {{"content", Json::array({block})}, {"isError", result.isError}},
                        request.stateless);
}

Json progressNotification(const Json& token, double seconds, const std::string& message) {
    Json params{{"progressToken", token}, {"progress", seconds}};
    if (!message.empty()) {
        params["message"] = message;
    }
    return {{"jsonrpc", "2.0"}, {"method", "notifications/progress"}, {"params", std::move(params)}};
}

Json errorAnswer(const Json& id, rpc::ErrorCode code, const std::string& message) {
    Json answer{{"jsonrpc", "2.0"}, {"error", {{"code", static_cast<int>(code)}, {"message", message}}}};
    if (!id.is_null()) {
        answer["id"] = id;
    }
    return answer;
}

} // namespace sandboxd::client::mcp
