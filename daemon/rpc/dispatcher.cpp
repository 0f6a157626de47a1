#include "daemon/rpc/dispatcher.hpp"

#include "common/sys/error.hpp"
#include "common/text/text.hpp"
#include "daemon/loop/log.hpp"

#include <fmt/format.h>
#include <stdexcept>

namespace sandboxd {
namespace {

constexpr std::size_t longestQuotedMethod = 100;

struct Envelope {
    std::string method;
    Json params;
};

bool isValidId(const Json& id) {
    return id.is_string() || id.is_number() || id.is_null();
}

Envelope openEnvelope(Json request) {
    static constexpr std::array<std::string_view, 4> keys{"jsonrpc", "id", "method", "params"};
    codec::require(request.is_object(), "a request", "an object");
    codec::refuseUnknownKeys(request, keys);
    codec::require(request["jsonrpc"] == "2.0", "jsonrpc", "\"2.0\"");
    codec::require(isValidId(request["id"]), "id", "a string, a number or null");
    codec::require(request["method"].is_string(), "method", "a string");
    Json& params = request["params"];
    codec::require(params.is_null() || params.is_structured(), "params", "an object");
    return {request["method"].get<std::string>(), params.empty() ? Json::object() : std::move(params)};
}

Task<Json> discover(const std::vector<MethodSignature>& signatures) {
    co_return openRpcDocument(signatures);
}

} // namespace

Dispatcher::Dispatcher() {
    methods_.emplace("rpc.discover", [this](const Json& params, Caller&) {
        codec::require(params.empty(), "params", "empty");
        return discover(signatures_);
    });
}

Dispatcher::~Dispatcher() = default;

void Dispatcher::add(const MethodSignature& signature, Prepare prepare) {
    if (!methods_.emplace(signature.name, std::move(prepare)).second) {
        throw std::logic_error(fmt::format("the method {} is bound twice", signature.name));
    }
    signatures_.push_back(signature);
}

const Dispatcher::Prepare& Dispatcher::find(const std::string& method) const {
    if (const auto found = methods_.find(method); found != methods_.end()) {
        return found->second;
    }
    std::vector<std::string> names;
    names.reserve(methods_.size());
    for (const auto& entry : methods_) {
        names.push_back(entry.first);
    }
    const std::string quoted = method.substr(0, longestQuotedMethod);
    const auto meant = nearestWord(quoted, names);
    throw Error(fmt::format("unknown method \"{}\"", quoted),
                meant ? fmt::format("did you mean \"{}\"?", *meant) : "rpc.discover lists the methods");
}

Task<std::optional<std::string>> Dispatcher::answer(Json request, Caller& caller) const {
    const bool hasId = request.contains("id");
    const Json id = hasId && isValidId(request["id"]) ? request["id"] : Json();
    // What an `Error` means depends on how far the request got.
    auto stage = rpc::ErrorCode::InvalidRequest;
    std::string response;
    try {
        Envelope envelope = openEnvelope(std::move(request));
        stage = rpc::ErrorCode::MethodNotFound;
        const Prepare& prepare = find(envelope.method);
        stage = rpc::ErrorCode::InvalidParams;
        Task<Json> call = prepare(std::exchange(envelope.params, nullptr), caller);
        stage = rpc::ErrorCode::Failed;
        const Json result = co_await std::move(call);
        response = fmt::format(R"({{"jsonrpc":"2.0","id":{},"result":{}}})", dumpJson(id), dumpJson(result));
    } catch (const Error& failure) {
        response = errorResponse(id, stage, failure.what());
    } catch (const std::exception& failure) {
        log::warn("a call ended unexpectedly: {}", failure.what());
        response = errorResponse(id, rpc::ErrorCode::Internal, fmt::format("internal error: {}", failure.what()));
    } catch (...) {
        response = errorResponse(id, rpc::ErrorCode::Internal, "internal error");
    }
    if (!hasId && stage != rpc::ErrorCode::InvalidRequest) {
        co_return std::nullopt;
    }
    co_return response;
}

std::string errorResponse(const Json& id, rpc::ErrorCode code, std::string_view message) {
    return fmt::format(R"({{"jsonrpc":"2.0","id":{},"error":{{"code":{},"message":{}}}}})", dumpJson(id),
                       static_cast<int>(code), dumpJson(message));
}

std::string encodedNotification(std::string_view method, const Json& params) {
    return fmt::format(R"({{"jsonrpc":"2.0","method":{},"params":{}}})", dumpJson(method), dumpJson(params));
}

} // namespace sandboxd
