#pragma once

#include "common/json/json.hpp"
#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxd::test {

/// A client that knows only lines, as a script would. A wait that outlasts `patience` throws.
class RpcClient {
public:
    explicit RpcClient(const HostPath& socket);

    /// Exactly these bytes.
    void send(std::string_view bytes);
    void request(int id, const std::string& method, const Json& params = Json::object());
    void halfClose();

    /// The next line; null when the server has closed the connection.
    Json receive();
    /// Those that have arrived and were not taken yet.
    std::vector<Fd> takeDescriptors() { return std::exchange(descriptors_, {}); }

    /// Skips notifications, and returns the result. An error response is thrown as an Error: "MESSAGE (CODE)".
    Json call(const std::string& method, const Json& params = Json::object());

    [[nodiscard]] int socket() const { return socket_.get(); }

private:
    Fd socket_;
    std::string received_;
    std::vector<Fd> descriptors_;
};

} // namespace sandboxd::test
