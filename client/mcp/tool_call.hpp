#pragma once

#include "client/mcp/protocol.hpp"

#include <chrono>
#include <mutex>
#include <thread>

namespace sandboxd::client::mcp {

/// One call of a tool, on a thread and a connection of its own. Destroying it ends the work in the sandbox too.
class ToolCall {
public:
    /// It adds 1 to the eventfd `ended` when it has its answer.
    ToolCall(const ServedSandbox& sandbox, ToolRequest request, int ended);

    [[nodiscard]] const Json& id() const { return request_.id; }
    [[nodiscard]] std::optional<Json> answer() const;
    /// A notification, if the client asked for those, and there is news or a second has passed without one.
    std::optional<Json> takeProgress();
    /// It still ends with an answer, which is not to be sent.
    void cancel() { thread_.request_stop(); }
    [[nodiscard]] bool isCancelled() const { return thread_.get_stop_token().stop_requested(); }

private:
    ToolResult run(const ServedSandbox& sandbox, const std::stop_token& stop);

    const ToolRequest request_;
    const std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
    std::chrono::steady_clock::time_point lastProgress_ = began_;
    mutable std::mutex mutex_;
    std::string status_;
    bool statusIsNew_ = false;
    std::optional<ToolResult> result_;
    std::jthread thread_;
};

inline constexpr std::chrono::milliseconds progressInterval{100};

} // namespace sandboxd::client::mcp
