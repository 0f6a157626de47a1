#pragma once

#include "common/json/json.hpp"
#include "common/sys/error.hpp"
#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::client {

/// A notification, or with no `method`, the result of the open call.
struct Message {
    std::string method;
    Json body;
};

/// The daemon answered a call with an error. The connection is still good.
class CallFailed : public Error {
public:
    using Error::Error;
};

using NotificationHandler = std::function<void(const Message&)>;

/// JSON-RPC to the daemon, one call at a time.
class Connection {
public:
    /// Connects with the first call. Without `socket` or SANDBOXD_SOCKET, it starts the daemon if need be.
    explicit Connection(const std::optional<std::string>& socket);
    explicit Connection(Fd connected) : socket_(std::move(connected)), heard_(true) {}

    /// One more to the same daemon, for a call beside the open one.
    [[nodiscard]] Connection another() const { return Connection(std::optional<std::string>(named_)); }

    Json call(std::string_view method, const Json& params, const NotificationHandler& onNotification = {});

    // The parts of `call`, for a caller that waits for other things too.
    /// Returns once the daemon has begun to answer.
    void request(std::string_view method, const Json& params);
    /// Blocks, unless `hasMessage`.
    Message receive();
    [[nodiscard]] bool hasMessage() const { return lineEnd_ != std::string::npos; }
    [[nodiscard]] int fd() const { return socket_.get(); }
    std::vector<Fd> takeDescriptors() { return std::exchange(descriptors_, {}); }
    /// A daemon that has gone is no failure here: `receive` says so.
    void notify(std::string_view method, const Json& params);

private:
    void connect();
    [[nodiscard]] bool send(const Json& message);
    [[nodiscard]] bool wasRead() const;
    Json receiveLine();
    [[noreturn]] void throwFailure(const Json& error);

    std::optional<HostPath> named_;
    Fd socket_;
    /// Whether the daemon has ever answered on this socket.
    bool heard_ = false;
    int lastId_ = 0;
    std::string buffer_;
    std::size_t lineEnd_ = std::string::npos;
    std::vector<Fd> descriptors_;
};

/// The socket of --socket, or else of SANDBOXD_SOCKET.
std::optional<HostPath> namedSocket(const std::optional<std::string>& option);

/// What to tell the user, if the daemon is of another version than this program.
std::optional<std::string> versionMismatch(const Json& status);

} // namespace sandboxd::client
