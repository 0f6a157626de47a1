#pragma once

#include "daemon/egress/dialer.hpp"
#include "daemon/egress/key_blanker.hpp"

#include <optional>
#include <string>

namespace sandboxd::net {

/// Passes one request on and its response back. Both bodies stream, at the same time, and are framed anew.
class HttpExchange {
public:
    /// `request` is the head that was just read from `client`, as it shall go out.
    HttpExchange(Loop& loop, Connection& client, Upstream& server, HttpHead request, KeyBlanker blanker,
                 Traffic& traffic);

    /// Throws Error when either side breaks off or breaks the protocol.
    Task<> run();

    /// The client got the head of a final response, so it is too late for one of ours.
    [[nodiscard]] bool responseBegun() const { return responseBegun_; }
    [[nodiscard]] bool clientStaysOpen() const { return clientStaysOpen_; }
    [[nodiscard]] bool serverStaysOpen() const { return serverStaysOpen_; }

private:
    Task<> sendRequest();
    Task<> returnResponse();
    Task<HttpHead> readFinalHead();
    Task<> tellHead(const HttpHead& head);
    Task<> tellClient(std::string bytes);

    Loop& loop_;
    Connection& client_;
    Connection& server_;
    bool viaCompanyProxy_;
    HttpHead request_;
    KeyBlanker blanker_;
    Traffic& traffic_;
    std::optional<std::string> requestFault_;
    bool requestSent_ = false;
    bool responseBegun_ = false;
    bool upgraded_ = false;
    bool clientStaysOpen_ = false;
    bool serverStaysOpen_ = false;
};

} // namespace sandboxd::net
