#include "daemon/egress/refusal_response.hpp"

#include "common/text/text.hpp"
#include "daemon/egress/allow_advice.hpp"
#include "daemon/http/http_head.hpp"

#include <fmt/format.h>

namespace sandboxd::net {
namespace {

const char* phraseOf(HttpStatus status) {
    switch (status) {
    case HttpStatus::BadRequest:
        return "Bad Request";
    case HttpStatus::Forbidden:
        return "Forbidden";
    case HttpStatus::RequestTimeout:
        return "Request Timeout";
    case HttpStatus::BadGateway:
        return "Bad Gateway";
    case HttpStatus::Unavailable:
        return "Service Unavailable";
    case HttpStatus::GatewayTimeout:
        return "Gateway Timeout";
    }
    return "";
}

} // namespace

std::string refusalResponse(const Refusal& refusal, const RefusedRequest& request) {
    std::string body = fmt::format("sandboxd {} {}: {}\n", refusal.targetFailed() ? "could not reach" : "refused",
                                   request.target, printable(refusal.what()));
    if (!refusal.allowWith().empty()) {
        body += "A policy can allow it. " + allowAdvice(request.policyId, refusal.allowWith()) + '\n';
    }
    HttpHead head{.status = static_cast<unsigned>(refusal.status()),
                  .reason = phraseOf(refusal.status()),
                  .contentLength = body.size()};
    head.set("Content-Type", "text/plain; charset=utf-8");
    head.set("Connection", request.keepAlive ? "keep-alive" : "close");
    return request.headOnly ? head.text() : head.text() + body;
}

} // namespace sandboxd::net
