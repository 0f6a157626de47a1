#include "tests/support/rpc_client.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/unix_socket.hpp"
#include "tests/support/command.hpp"

#include <array>
#include <fmt/format.h>

namespace sandboxd::test {

RpcClient::RpcClient(const HostPath& socket) : socket_(connectUnix(socket)) {
    const timeval limit{.tv_sec = patience.count()};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
        checked(::setsockopt(socket_.get(), SOL_SOCKET, option, &limit, sizeof limit), "set a socket's time limit");
    }
}

void RpcClient::send(std::string_view bytes) {
    writeAll(socket_.get(), bytes, "to the server");
}

void RpcClient::request(int id, const std::string& method, const Json& params) {
    send(fmt::format(R"({{"jsonrpc":"2.0","id":{},"method":"{}","params":{}}})", id, method, dumpJson(params)) + '\n');
}

void RpcClient::halfClose() {
    checked(::shutdown(socket_.get(), SHUT_WR), "half-close a socket");
}

Json RpcClient::receive() {
    std::size_t end = received_.find('\n');
    while (end == std::string::npos) {
        std::array<char, 65536> block{};
        const auto count = receiveWithDescriptors(socket_.get(), block, descriptors_);
        if (!count) {
            throw Error("the server sent no line in time");
        }
        if (*count == 0) {
            return nullptr;
        }
        received_.append(block.data(), *count);
        end = received_.find('\n', received_.size() - *count);
    }
    Json line = parseJson(std::string_view(received_).substr(0, end));
    received_.erase(0, end + 1);
    return line;
}

Json RpcClient::call(const std::string& method, const Json& params) {
    request(1, method, params);
    Json response = receive();
    while (response.contains("method")) {
        response = receive();
    }
    if (response.is_null()) {
        throw Error("the server closed the connection before it answered " + method);
    }
    if (response.contains("error")) {
        throw Error(fmt::format("{} ({})", response["error"]["message"].get<std::string>(),
                                dumpJson(response["error"]["code"])));
    }
    return response["result"];
}

} // namespace sandboxd::test
