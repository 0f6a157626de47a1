#pragma once

#include "common/json/codec.hpp"
#include "common/rpc/method.hpp"
#include "daemon/rpc/caller.hpp"
#include "daemon/rpc/open_rpc.hpp"
#include "daemon/rpc/request_line.hpp"

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sandboxd {

/// Turns one JSON-RPC request into a call of a typed handler, and its outcome into the response. It serves
/// `rpc.discover` by itself. This header is slow to compile: include it only where methods are bound.
class Dispatcher {
public:
    Dispatcher();
    Dispatcher(const Dispatcher&) = delete;
    Dispatcher& operator=(const Dispatcher&) = delete;
    ~Dispatcher();

    /// `handler` is a `Task<Result>(Params, Caller&)`. It lives as long as the dispatcher, so it may be a coroutine
    /// that captures. An `Error` from it is answered as `Failed`, and any other exception as `Internal`.
    template <typename Params, typename Result, typename Handler>
    void bind(const rpc::Method<Params, Result>& method, Handler handler) {
        add({method.name, method.summary, shapeOf<Params>, shapeOf<Result>},
            [handler = std::move(handler)](const Json& params, Caller& caller) mutable {
                refuseTooManyPathSteps(params, shapeOf<Params>);
                return invoke<Result>(handler, fromJson<Params>(params, UnknownKeys::Refuse, "params"), caller);
            });
    }

    /// Lists a notification in `rpc.discover`.
    template <typename Params>
    void announce(const rpc::Notification<Params>& notification) {
        signatures_.push_back({.name = notification.name, .params = shapeOf<Params>});
    }

    /// The response to one request that is not a batch; none for a notification.
    Task<std::optional<std::string>> answer(Json request, Caller& caller) const;

private:
    /// Throws when the parameters are wrong. The handler runs only once the task is awaited.
    using Prepare = std::function<Task<Json>(const Json& params, Caller& caller)>;

    template <typename Result, typename Handler, typename Params>
    static Task<Json> invoke(Handler& handler, Params params, Caller& caller) {
        Task<Result> call = handler(std::move(params), caller);
        const Result result = co_await std::move(call);
        co_return toJson(result);
    }

    void add(const MethodSignature& signature, Prepare prepare);
    [[nodiscard]] const Prepare& find(const std::string& method) const;

    std::map<std::string, Prepare, std::less<>> methods_;
    std::vector<MethodSignature> signatures_;
};

std::string errorResponse(const Json& id, rpc::ErrorCode code, std::string_view message);
std::string encodedNotification(std::string_view method, const Json& params);

template <typename Params>
std::string notificationText(std::string_view method, const Params& params) {
    return encodedNotification(method, toJson(params));
}

} // namespace sandboxd
