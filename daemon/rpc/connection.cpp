#include "daemon/rpc/connection.hpp"

#include "common/sys/error.hpp"
#include "common/text/text.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/rpc/request_line.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/socket.h>
#include <vector>

namespace sandboxd {

struct RpcConnection::Batch {
    /// Takes one member's response. After the last one it gives the whole batch's, if there is anything to say.
    std::optional<std::string> finishMember(std::optional<std::string> response) {
        if (response) {
            responses.push_back(std::move(*response));
        }
        if (--unfinished > 0 || responses.empty()) {
            return std::nullopt;
        }
        return fmt::format("[{}]", fmt::join(responses, ","));
    }

    std::size_t unfinished = 0;
    std::vector<std::string> responses;
};

RpcConnection::RpcConnection(Loop& loop, Fd socket, const Dispatcher& dispatcher)
    : dispatcher_(dispatcher),
      socket_(loop, std::move(socket)),
      outbox_(loop, socket_),
      gone_(loop),
      callEnded_(loop),
      calls_(loop),
      watcher_(loop) {}

Task<> RpcConnection::serve() {
    watcher_.spawn(watchForHangUp());
    try {
        co_await readRequests();
    } catch (const std::exception& failure) { // the calls in flight still need this object
        log::warn("cannot read a client's requests: {}", failure.what());
    }
    co_await calls_.join();
    co_await outbox_.flushed();
    co_await watcher_.stop();
}

void RpcConnection::windDown() {
    windingDown_ = true;
    gone_.set();
    callEnded_.set();
    outbox_.wakeSenders();
    ::shutdown(socket_.get(), SHUT_RD);
}

void RpcConnection::abort() {
    windDown();
    outbox_.close();
    calls_.cancel();
}

Task<> RpcConnection::watchForHangUp() {
    co_await socket_.hungUp();
    gone_.set();
    outbox_.close();
}

Task<> RpcConnection::readRequests() {
    std::vector<char> block(16 << 10);
    std::string line;
    bool skipping = false;
    while (!windingDown_) {
        std::string_view rest(block.data(), co_await socket_.read(block));
        if (rest.empty()) {
            break;
        }
        while (!rest.empty()) {
            const std::string_view part = rest.substr(0, rest.find('\n'));
            const bool endsLine = part.size() < rest.size();
            rest.remove_prefix(part.size() + (endsLine ? 1 : 0));
            if (!skipping && line.size() + part.size() > rpc::maxRequestBytes) {
                skipping = true;
                std::string().swap(line);
                const std::string message =
                    "the request is larger than the limit of " + humanBytes(rpc::maxRequestBytes);
                co_await refuse(rpc::ErrorCode::InvalidRequest, message);
            }
            if (!skipping) {
                line += part;
            }
            if (endsLine) {
                skipping = false;
                co_await startCalls(std::exchange(line, std::string()));
            }
        }
    }
    if (!windingDown_) { // the last line needs no line feed
        co_await startCalls(std::move(line));
    }
}

Task<> RpcConnection::startCalls(std::string line) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) {
        co_return;
    }
    Json message;
    std::string problem;
    try {
        message = parseRequestLine(std::move(line));
    } catch (const Error& failure) {
        problem = failure.what();
    }
    if (!problem.empty()) {
        co_await refuse(rpc::ErrorCode::Parse, problem);
    } else if (!message.is_array()) {
        co_await startCall(std::move(message), nullptr);
    } else if (message.empty() || message.size() > maxBatchRequests) {
        problem = fmt::format("a batch must hold from 1 to {} requests", maxBatchRequests);
        co_await refuse(rpc::ErrorCode::InvalidRequest, problem);
    } else {
        const auto batch = std::make_shared<Batch>();
        batch->unfinished = message.size();
        for (Json& request : message) {
            co_await startCall(std::move(request), batch);
        }
    }
}

Task<> RpcConnection::startCall(Json request, std::shared_ptr<Batch> batch) {
    while (openCalls_ >= maxCallsPerConnection && !windingDown_) {
        callEnded_.reset();
        co_await callEnded_.wait();
    }
    if (!windingDown_) {
        ++openCalls_;
        calls_.spawn(call(std::move(request), std::move(batch)));
    } else if (batch) { // the members that did start still get their answers
        if (auto response = batch->finishMember(std::nullopt)) {
            outbox_.push(std::move(*response));
        }
    }
}

Task<> RpcConnection::call(Json request, std::shared_ptr<Batch> batch) {
    auto response = co_await dispatcher_.answer(std::move(request), *this);
    if (batch) {
        response = batch->finishMember(std::move(response));
    }
    if (response) {
        co_await sendResponse(std::move(*response));
    }
    --openCalls_;
    callEnded_.set();
}

Task<> RpcConnection::refuse(rpc::ErrorCode code, const std::string& message) {
    return sendResponse(errorResponse(nullptr, code, message));
}

Task<> RpcConnection::sendResponse(std::string text) {
    while (outbox_.isFull() && !windingDown_) {
        co_await outbox_.change();
    }
    outbox_.push(std::move(text));
}

Task<bool> RpcConnection::sendNotification(std::string text, std::vector<Fd> descriptors) {
    // A client that keeps up never makes a long stream wait, and that would starve the loop.
    constexpr std::size_t notificationsPerTurn = 64;
    if (++notifications_ % notificationsPerTurn == 0) {
        co_await yieldToLoop();
    }
    while (outbox_.isFull() && !isGone()) {
        co_await outbox_.change();
    }
    co_return !isGone() && outbox_.push(std::move(text), std::move(descriptors));
}

} // namespace sandboxd
