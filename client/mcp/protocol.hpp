#pragma once

#include "client/mcp/tools.hpp"
#include "common/rpc/method.hpp"

#include <variant>

// The Model Context Protocol's messages. From revision 2026-07-28 on, each request names its revision in `_meta`.
// Under the earlier ones, `initialize` settles it for the process. This server speaks both.
namespace sandboxd::client::mcp {

struct ToolRequest {
    Json id;
    const Tool* tool = nullptr;
    Json arguments;
    /// Null if the client wants no progress.
    Json progressToken;
    /// It named its own revision.
    bool stateless = false;
};

struct Answer {
    Json message;
};

struct Cancellation {
    Json id;
};

/// What to do about a message; for most notifications, nothing.
using Reaction = std::variant<std::monostate, Answer, ToolRequest, Cancellation>;

class Protocol {
public:
    explicit Protocol(std::string instructions) : instructions_(std::move(instructions)) {}

    Reaction take(const Json& message);
    /// Only one revision has batches.
    [[nodiscard]] bool allowsBatches() const { return negotiated_ == "2025-03-26"; }

private:
    Reaction serve(const Json& id, const std::string& method, const Json& params);
    Json initialize(const Json& params);

    std::string instructions_;
    std::string negotiated_;
};

Json toolAnswer(const ToolRequest& request, const ToolResult& result);
Json progressNotification(const Json& token, double seconds, const std::string& message);
/// A null `id` is for a message whose own could not be read.
Json errorAnswer(const Json& id, rpc::ErrorCode code, const std::string& message);

} // namespace sandboxd::client::mcp
