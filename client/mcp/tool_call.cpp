#include "client/mcp/tool_call.hpp"

#include <sys/eventfd.h>
#include <sys/socket.h>

namespace sandboxd::client::mcp {

ToolCall::ToolCall(const ServedSandbox& sandbox, ToolRequest request, int ended)
    : request_(std::move(request)), thread_([this, &sandbox, ended](const std::stop_token& stop) {
          ToolResult result = run(sandbox, stop);
          const std::lock_guard lock(mutex_);
          result_ = std::move(result);
          ::eventfd_write(ended, 1);
      }) {}

ToolResult ToolCall::run(const ServedSandbox& sandbox, const std::stop_token& stop) {
    const auto report = [this](std::string line) {
        const std::lock_guard lock(mutex_);
        status_ = std::move(line);
        statusIsNew_ = true;
    };
    try {
        const Json arguments = checkedArguments(*request_.tool, request_.arguments);
        Connection daemon(sandbox.connect());
        // The daemon ends the work of a client that has gone.
        const std::stop_callback disconnect(stop, [socket = daemon.fd()] { ::shutdown(socket, SHUT_RDWR); });
        try {
            return request_.tool->run({sandbox, daemon, report}, arguments);
        } catch (const CallFailed&) {
            if (sandbox.exists(daemon)) {
                throw;
            }
            throw Error("the user has removed the sandbox", "ask them to start this MCP server again");
        }
    } catch (const std::exception& failure) {
        return {failure.what(), true};
    }
}

std::optional<Json> ToolCall::answer() const {
    const std::lock_guard lock(mutex_);
    return result_ ? std::optional(toolAnswer(request_, *result_)) : std::nullopt;
}

std::optional<Json> ToolCall::takeProgress() {
    const std::lock_guard lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (request_.progressToken.is_null() || isCancelled() ||
        now - lastProgress_ < (statusIsNew_ ? progressInterval : std::chrono::seconds(1))) {
        return std::nullopt;
    }
    lastProgress_ = now;
    statusIsNew_ = false;
    const auto elapsed = std::chrono::floor<std::chrono::milliseconds>(now - began_);
    return progressNotification(request_.progressToken, std::chrono::duration<double>(elapsed).count(), status_);
}

} // namespace sandboxd::client::mcp
