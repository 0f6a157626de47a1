#include "daemon/egress/http_exchange.hpp"

#include "daemon/egress/refusal.hpp"
#include "daemon/loop/task_group.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

namespace sandboxd::net {
namespace {

constexpr unsigned switchingProtocols = 101;
constexpr unsigned proxyAuthenticationRequired = 407;

std::string framed(std::string piece, bool chunked, bool last) {
    if (!chunked) {
        return piece;
    }
    const std::string chunk = piece.empty() ? piece : fmt::format("{:x}\r\n{}\r\n", piece.size(), piece);
    return last ? chunk + "0\r\n\r\n" : chunk;
}

} // namespace

HttpExchange::HttpExchange(Loop& loop, Connection& client, Upstream& server, HttpHead request, KeyBlanker blanker,
                           Traffic& traffic)
    : loop_(loop),
      client_(client),
      server_(*server.connection),
      viaCompanyProxy_(server.proxy && !server.connection->hasTls()),
      request_(std::move(request)),
      blanker_(std::move(blanker)),
      traffic_(traffic) {}

Task<> HttpExchange::run() {
    TaskGroup sending(loop_);
    sending.spawn(sendRequest());
    try {
        co_await withCleanup(returnResponse(), sending.stop());
    } catch (const Error&) {
        if (requestFault_) {
            throw Refusal(HttpStatus::BadRequest, *requestFault_);
        }
        throw;
    }
    if (upgraded_) {
        co_await client_.tunnelTo(server_, traffic_, nullptr);
    }
}

Task<> HttpExchange::sendRequest() {
    try {
        for (std::string bytes = request_.text();;) {
            if (const bool taken = co_await server_.write(bytes); !taken) {
                co_return; // its response may say why
            }
            traffic_.sent += client_.takeParsedCount();
            if (client_.messageIsRead()) {
                break;
            }
            std::string piece = co_await client_.readBody();
            bytes = framed(std::move(piece), request_.chunked, client_.messageIsRead());
        }
        requestSent_ = true;
        co_await client_.hungUp();
    } catch (const Error& error) {
        requestFault_ = error.what();
    }
    server_.shutDown(SHUT_RDWR); // ends the wait for a response that nobody will read
}

/// Interim responses are passed on, which is all that `Expect: 100-continue` needs.
Task<HttpHead> HttpExchange::readFinalHead() {
    const HttpMessage kind = request_.method == "HEAD" ? HttpMessage::ResponseWithoutBody : HttpMessage::Response;
    while (true) {
        HttpHead head = co_await server_.readHead(kind);
        head.removeHopByHop(head.status == switchingProtocols);
        if (head.status == proxyAuthenticationRequired && viaCompanyProxy_) {
            throw Error("the company proxy answered 407", "check the user and password in the daemon's HTTP_PROXY");
        }
        if (head.status >= 200 || head.status == switchingProtocols) {
            co_return head;
        }
        if (request_.http11) {
            co_await tellHead(head);
        }
    }
}

Task<> HttpExchange::returnResponse() {
    HttpHead response = co_await readFinalHead();
    if (response.status == switchingProtocols) {
        if (!request_.find("Upgrade") || !requestSent_) {
            throw Error("the server changed protocol out of turn");
        }
        responseBegun_ = upgraded_ = true;
        co_await tellHead(response);
        co_return;
    }
    response.chunked = response.chunked && request_.http11;
    const bool delimited = response.chunked || response.contentLength || server_.messageIsRead();
    const bool keepClient = request_.keepAlive && delimited;
    response.set("Connection", keepClient ? "keep-alive" : "close");
    responseBegun_ = true;
    co_await tellHead(response);
    while (!server_.messageIsRead()) {
        std::string piece = co_await server_.readBody();
        piece = blanker_.feed(std::move(piece), server_.messageIsRead());
        co_await tellClient(framed(std::move(piece), response.chunked, server_.messageIsRead()));
    }
    clientStaysOpen_ = requestSent_ && keepClient;
    serverStaysOpen_ = requestSent_ && response.keepAlive && request_.find("Connection") != "close";
}

Task<> HttpExchange::tellHead(const HttpHead& head) {
    std::string text = head.text();
    blanker_.blank(text);
    return tellClient(std::move(text));
}

Task<> HttpExchange::tellClient(std::string bytes) {
    if (const bool taken = co_await client_.write(bytes); !taken) {
        throw Error("the workload closed the connection");
    }
    traffic_.received += bytes.size();
}

} // namespace sandboxd::net
