#pragma once

#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/task_group.hpp"
#include "daemon/loop/waiting.hpp"
#include "daemon/rpc/caller.hpp"
#include "daemon/rpc/dispatcher.hpp"
#include "daemon/rpc/outbox.hpp"

#include <cstddef>
#include <memory>
#include <string>

namespace sandboxd {

inline constexpr std::size_t maxCallsPerConnection = 128;
inline constexpr std::size_t maxBatchRequests = 1024;

/// One client. A call keeps its place until its answer is queued, and no request is read without a free place, so a
/// client that does not read holds up only itself.
class RpcConnection final : public Caller {
public:
    RpcConnection(Loop& loop, Fd socket, const Dispatcher& dispatcher);

    /// Ends when the client sends no more, and every call has ended and was answered.
    Task<> serve();
    /// Starts no more calls, and tells those in flight that the caller is gone. Their answers still go out.
    void windDown();
    /// Cancels the calls in flight, and drops what was not sent.
    void abort();

    Task<> gone() override { return gone_.wait(); }
    [[nodiscard]] bool isGone() const override { return gone_.isSet(); }

private:
    struct Batch;

    Task<bool> sendNotification(std::string text, std::vector<Fd> descriptors) override;
    Task<> sendResponse(std::string text);
    Task<> refuse(rpc::ErrorCode code, const std::string& message);
    Task<> readRequests();
    Task<> startCalls(std::string line);
    Task<> startCall(Json request, std::shared_ptr<Batch> batch);
    Task<> call(Json request, std::shared_ptr<Batch> batch);
    Task<> watchForHangUp();

    const Dispatcher& dispatcher_;
    AsyncFd socket_;
    Outbox outbox_;
    AsyncEvent gone_;
    AsyncEvent callEnded_;
    std::size_t openCalls_ = 0;
    std::size_t notifications_ = 0;
    bool windingDown_ = false;
    TaskGroup calls_;
    TaskGroup watcher_;
};

} // namespace sandboxd
