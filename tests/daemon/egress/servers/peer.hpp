#pragma once

#include "common/sys/fd.hpp"

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct ssl_st;
struct ssl_ctx_st;

namespace sandboxd::test {

/// One end of a connection, with blocking calls. Each throws Error after a long silence, so that no test hangs.
class Peer {
public:
    explicit Peer(Fd socket);
    /// Connects to 127.0.0.1.
    explicit Peer(std::uint16_t port);

    void acceptTls(ssl_ctx_st* context);

    void send(std::string_view bytes);
    void closeWrite() const;
    void close() { socket_.reset(); }
    [[nodiscard]] int get() const { return socket_.get(); }

    // Each gives less if the connection ends first.
    std::string readSome();
    std::string read(std::size_t count);
    std::string readThrough(std::string_view mark);
    std::string readToEnd();
    /// An HTTP head, and the body that it announces, as they were sent.
    std::string readHttp();

private:
    bool fill();
    std::string take(std::size_t count);

    Fd socket_;
    std::shared_ptr<ssl_st> tls_;
    std::string unread_;
};

} // namespace sandboxd::test
