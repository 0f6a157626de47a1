#include "daemon/http/http_parser.hpp"

#include "common/sys/error.hpp"

#include <algorithm>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <fmt/format.h>
#include <limits>
#include <utility>

// The one file that knows Boost.Beast.
namespace sandboxd::net {
namespace {

namespace http = boost::beast::http;

[[noreturn]] void throwHeadTooLarge() {
    throw Error(
        fmt::format("the HTTP header is larger than {} KiB or {} fields", maxHttpHeadBytes >> 10U, maxHttpFields));
}

/// Without a copy, but for the last piece.
std::string takeCounted(std::string& input, std::uint64_t& left) {
    std::string piece = std::exchange(input, std::string());
    if (piece.size() > left) {
        input = piece.substr(left);
        piece.resize(left);
    }
    left -= piece.size();
    return piece;
}

template <bool IsRequest>
class BeastParser final : public HttpParser {
public:
    explicit BeastParser(bool skipBody) {
        parser_.header_limit(maxHttpHeadBytes);
        parser_.body_limit(std::numeric_limits<std::uint64_t>::max());
        parser_.skip(skipBody);
    }

    std::optional<HttpHead> parseHead(std::string& input) override {
        headBytes_ += put(input);
        // Beast's own limit starts anew with each piece.
        if (headBytes_ + (parser_.is_header_done() ? 0 : input.size()) > maxHttpHeadBytes) {
            throwHeadTooLarge();
        }
        if (!parser_.is_header_done()) {
            return std::nullopt;
        }
        if (const auto length = parser_.content_length(); length && !parser_.is_done()) {
            bodyLeft_ = *length;
        }
        return head();
    }

    std::string parseBody(std::string& input) override {
        if (bodyLeft_) {
            return takeCounted(input, *bodyLeft_);
        }
        std::string piece(input.size(), '\0');
        auto& window = parser_.get().body();
        window.data = piece.data();
        window.size = piece.size();
        parser_.eager(true);
        for (bool advanced = true; advanced && !done() && canParse(input);) {
            advanced = put(input) > 0;
            bodyBegun_ = bodyBegun_ || advanced;
        }
        piece.resize(piece.size() - window.size);
        if (!done() && input.size() >= maxHttpHeadBytes) {
            throwHeadTooLarge();
        }
        return piece;
    }

    void endOfInput() override {
        boost::system::error_code failure;
        parser_.put_eof(failure);
        if (failure) {
            throw Error("the connection ended within an HTTP body");
        }
    }

    [[nodiscard]] bool done() const override { return bodyLeft_ ? *bodyLeft_ == 0 : parser_.is_done(); }

private:
    /// Beast asserts when it is twice shown less of a last chunk than the shortest there is.
    [[nodiscard]] bool canParse(const std::string& input) const {
        constexpr std::size_t shortestLastChunk = 5;
        return input.size() >= (parser_.chunked() && !bodyBegun_ ? shortestLastChunk : 1);
    }

    std::size_t put(std::string& input) {
        boost::system::error_code failure;
        // Shown no more than this, Beast meets no trailer too long for it to store.
        const std::size_t shown = std::min(input.size(), maxHttpHeadBytes);
        const std::size_t used = parser_.put(boost::asio::const_buffer(input.data(), shown), failure);
        input.erase(0, used);
        if (failure == http::error::header_limit) {
            throwHeadTooLarge();
        }
        if (failure && failure != http::error::need_more) {
            throw Error("malformed HTTP: " + failure.message());
        }
        return used;
    }

    [[nodiscard]] HttpHead head() const {
        const auto& message = parser_.get();
        HttpHead found{
            .http11 = message.version() == 11, .keepAlive = parser_.keep_alive(), .chunked = parser_.chunked()};
        if constexpr (IsRequest) {
            found.method = std::string(message.method_string());
            found.target = std::string(message.target());
        } else {
            found.status = message.result_int();
            found.reason = std::string(message.reason());
            if (found.status < 100) {
                throw Error("malformed HTTP: bad status");
            }
        }
        if (const auto length = parser_.content_length()) {
            found.contentLength = *length;
        }
        for (const auto& field : message) {
            std::string value(field.value());
            if (field.name() == http::field::transfer_encoding) {
                if (!equalIgnoringCase(value, "chunked")) {
                    throw Error("malformed HTTP: a transfer encoding other than chunked");
                }
            } else if (field.name() != http::field::content_length) {
                found.fields.push_back({.name = std::string(field.name_string()), .value = std::move(value)});
            }
        }
        if (found.fields.size() > maxHttpFields) {
            throwHeadTooLarge();
        }
        return found;
    }

    http::parser<IsRequest, http::buffer_body> parser_;
    std::size_t headBytes_ = 0;
    bool bodyBegun_ = false;
    /// Of a body with a length, which needs no parser.
    std::optional<std::uint64_t> bodyLeft_;
};

} // namespace

std::unique_ptr<HttpParser> HttpParser::create(HttpMessage kind) {
    if (kind == HttpMessage::Request) {
        return std::make_unique<BeastParser<true>>(false);
    }
    return std::make_unique<BeastParser<false>>(kind == HttpMessage::ResponseWithoutBody);
}

} // namespace sandboxd::net
