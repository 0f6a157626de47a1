#include "client/connection/connection.hpp"

#include "client/connection/autostart.hpp"
#include "common/rpc/method.hpp"
#include "common/sys/error.hpp"
#include "common/sys/installation.hpp"
#include "common/sys/process.hpp"
#include "common/sys/unix_socket.hpp"
#include "common/sys/user_paths.hpp"

#include <array>
#include <cerrno>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

constexpr int maxConnects = 5;

[[noreturn]] void throwDaemonGone() {
    throw Error("the daemon went away before it answered",
                fmt::format("see why in {}, or with: journalctl --user -u sandboxd",
                            (user_paths::defaultStateDirectory() / "daemon.log").native()));
}

} // namespace

Connection::Connection(const std::optional<std::string>& socket) : named_(namedSocket(socket)) {}

Json Connection::call(std::string_view method, const Json& params, const NotificationHandler& onNotification) {
    request(method, params);
    while (true) {
        Message message = receive();
        if (message.method.empty()) {
            return std::move(message.body);
        }
        if (onNotification) {
            onNotification(message);
        }
    }
}

void Connection::request(std::string_view method, const Json& params) {
    const Json message{{"jsonrpc", "2.0"}, {"id", ++lastId_}, {"method", method}, {"params", params}};
    if (heard_) {
        if (!send(message)) {
            throwDaemonGone();
        }
        return;
    }
    // An idle daemon may leave just as we connect. Only a request that it never read is sent again.
    for (int attempt = 0; attempt < maxConnects; ++attempt) {
        connect();
        if (socket_ && send(message) && wasRead()) {
            heard_ = true;
            return;
        }
    }
    throwDaemonGone();
}

void Connection::notify(std::string_view method, const Json& params) {
    (void)send({{"jsonrpc", "2.0"}, {"method", method}, {"params", params}});
}

Message Connection::receive() {
    Json line = receiveLine();
    if (line.contains("error")) {
        throwFailure(line["error"]);
    }
    if (line.contains("method")) {
        return {.method = line["method"].get<std::string>(), .body = std::move(line["params"])};
    }
    return {.body = std::move(line["result"])};
}

void Connection::connect() {
    socket_ = named_ ? connectIfListening(*named_) : connectOrStart();
    if (!socket_ && named_) {
        throw Error(fmt::format("no daemon listens at {}", named_->native()),
                    fmt::format("start one with: sandboxd --socket {}, or do without --socket and SANDBOXD_SOCKET",
                                named_->native()));
    }
}

bool Connection::send(const Json& message) {
    const std::string line = dumpJson(message) + '\n';
    if (line.size() > rpc::maxRequestBytes) {
        throw Error(fmt::format("the request is larger than the limit of {} bytes", rpc::maxRequestBytes), "send less");
    }
    for (std::string_view rest = line; !rest.empty();) {
        const ssize_t sent = TEMP_FAILURE_RETRY(::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL));
        if (sent < 0 && (errno == EPIPE || errno == ECONNRESET)) {
            return false;
        }
        rest.remove_prefix(static_cast<std::size_t>(checked(sent, "write to the daemon")));
    }
    return true;
}

/// A peer that closes with our bytes unread resets the connection. One that read them and died only ends it.
bool Connection::wasRead() const {
    char byte = 0;
    return TEMP_FAILURE_RETRY(::recv(socket_.get(), &byte, 1, MSG_PEEK)) >= 0;
}

Json Connection::receiveLine() {
    while (!hasMessage()) {
        std::array<char, 16384> block{};
        const std::size_t count = receiveWithDescriptors(socket_.get(), block, descriptors_).value_or(0);
        if (count == 0) {
            throwDaemonGone();
        }
        buffer_.append(block.data(), count);
        lineEnd_ = buffer_.find('\n', buffer_.size() - count);
    }
    Json line = Json::parse(std::string_view(buffer_).substr(0, lineEnd_), nullptr, false);
    buffer_.erase(0, lineEnd_ + 1);
    lineEnd_ = buffer_.find('\n');
    if (!line.contains("jsonrpc")) {
        throw Error("what listens at the socket is not sandboxd", "check --socket and SANDBOXD_SOCKET");
    }
    return line;
}

void Connection::throwFailure(const Json& error) {
    const auto code = static_cast<rpc::ErrorCode>(error.value("code", 0));
    const std::string message = error.value("message", "the daemon failed");
    if ((code == rpc::ErrorCode::MethodNotFound || code == rpc::ErrorCode::InvalidParams) &&
        send({{"jsonrpc", "2.0"}, {"id", ++lastId_}, {"method", "daemon.status"}})) {
        if (const auto mismatch = versionMismatch(receiveLine()["result"])) {
            throw CallFailed(fmt::format("{}\n{}", message, *mismatch));
        }
    }
    throw CallFailed(message);
}

std::optional<HostPath> namedSocket(const std::optional<std::string>& option) {
    if (option == "") {
        throw Error("--socket is empty", "give it a path, or leave it out");
    }
    return option ? option : environmentVariable("SANDBOXD_SOCKET");
}

std::optional<std::string> versionMismatch(const Json& status) {
    const Json daemon = status.contains("daemon") ? status["daemon"] : Json::object();
    const std::string version = daemon.value("version", "");
    if (version.empty() || version == installation::version()) {
        return std::nullopt;
    }
    return fmt::format(
        "this is sandboxctl {}, but the daemon is {}; restart it with: systemctl --user restart sandboxd "
        "(without systemd: kill {})",
        installation::version(), version, daemon.value("pid", 0));
}

} // namespace sandboxd::client
