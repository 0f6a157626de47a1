#include "daemon/http/http_call.hpp"

#include "common/sys/error.hpp"
#include "common/text/text.hpp"
#include "daemon/http/connection.hpp"
#include "daemon/loop/task_group.hpp"

#include <fmt/format.h>

namespace sandboxd::net {
namespace {

constexpr std::size_t maxCallBodyBytes = 8 << 20;

std::string requestText(const HttpCall& request) {
    if (!isHttpToken(request.method)) {
        throw Error(fmt::format("\"{}\" is not an HTTP method", printable(request.method)));
    }
    if (!isFieldValue(request.path) || request.path.find_first_of(" \t") != std::string::npos) {
        throw Error(fmt::format("the path \"{}\" holds a blank or a control character", printable(request.path)),
                    "percent-encode it");
    }
    HttpHead head{.method = request.method,
                  .target = request.path.starts_with('/') ? request.path : '/' + request.path};
    for (const auto& [name, value] : request.headers) {
        if (!isHttpToken(name) || !isFieldValue(value)) {
            throw Error(fmt::format("the header \"{}\" holds a character that HTTP forbids", printable(name)));
        }
        head.set(name, value);
    }
    head.removeHopByHop(false);
    head.set("Connection", "close");
    head.set("Host", head.find("Host").value_or("localhost"));
    if (!request.body.empty() || (request.method != "GET" && request.method != "HEAD")) {
        head.contentLength = request.body.size();
    }
    return head.text() + request.body;
}

Task<> sendCall(Connection& server, std::string text) {
    co_await server.write(text); // a server may answer without reading it all
}

Task<> readAnswer(Connection& server, HttpMessage kind, HttpAnswer& result) {
    HttpHead head;
    while (head.status < 200) {
        head = co_await server.readHead(kind);
    }
    result.status = head.status;
    for (const HttpField& field : head.fields) {
        std::string& joined = result.headers[field.name];
        joined += (joined.empty() ? "" : ", ") + field.value;
    }
    if (head.contentLength) {
        result.headers["Content-Length"] = std::to_string(*head.contentLength);
    }
    while (!server.messageIsRead()) {
        const std::string piece = co_await server.readBody();
        result.body += piece;
        if (result.body.size() > maxCallBodyBytes) {
            throw Error("the answer is larger than " + humanBytes(maxCallBodyBytes),
                        "publish the service and fetch it with an HTTP client");
        }
    }
}

} // namespace

Task<HttpAnswer> callHttp(Loop& loop, Fd connection, const HttpCall& request) {
    Connection server(loop, std::move(connection));
    const HttpMessage kind = request.method == "HEAD" ? HttpMessage::ResponseWithoutBody : HttpMessage::Response;
    HttpAnswer result;
    TaskGroup sending(loop);
    sending.spawn(sendCall(server, requestText(request)));
    co_await withCleanup(readAnswer(server, kind, result), sending.stop());
    co_return result;
}

} // namespace sandboxd::net
