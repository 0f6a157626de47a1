#include "client/mcp/server.hpp"

#include "client/mcp/tool_call.hpp"
#include "client/output/blocking_write.hpp"
#include "client/output/console.hpp"
#include "client/streams/signals.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fmt/format.h>
#include <list>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace sandboxd::client::mcp {
namespace {

constexpr std::size_t maxLineBytes = 16 << 20;
constexpr std::size_t maxOpenCalls = 64;
/// For the calls that are open when stdin ends. Clients wait about two seconds before they send a signal.
constexpr std::chrono::seconds closingGrace{1};

/// Only its thread writes to stdout, so nothing is sent about a call once its cancellation has been read.
class Server {
public:
    explicit Server(const ServedSandbox& sandbox) : sandbox_(sandbox), protocol_(instructionsFor(sandbox)) {}

    void run() {
        while (!leaving_ && (!closeBy_ || (!calls_.empty() && std::chrono::steady_clock::now() < *closeBy_))) {
            std::array<pollfd, 3> watched{{{.fd = closeBy_ ? -1 : STDIN_FILENO, .events = POLLIN},
                                           {.fd = signals_.fd(), .events = POLLIN},
                                           {.fd = ended_.get(), .events = POLLIN}}};
            const int timeout = calls_.empty() ? -1 : static_cast<int>(progressInterval.count());
            checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), timeout)), "wait for a message");
            if (watched[0].revents != 0) {
                readInput();
            }
            if (watched[1].revents != 0) {
                takeSignal(signals_.take());
            }
            eventfd_t count = 0;
            ::eventfd_read(ended_.get(), &count);
            attendToCalls();
        }
    }

private:
    /// The answers to a batch, which are sent together once no call holds it.
    using Batch = std::shared_ptr<Json>;

    struct OpenCall {
        std::unique_ptr<ToolCall> call;
        Batch batch;
    };

    void takeSignal(int signal) {
        if (signal == SIGTSTP) {
            takeDefaultAction(signal);
        } else if (signal != SIGCONT && signal != SIGWINCH) {
            leaving_ = true;
        }
    }

    void readInput() {
        std::array<char, 65536> block{};
        const ssize_t count = TEMP_FAILURE_RETRY(::read(STDIN_FILENO, block.data(), block.size()));
        if (count < 0 && errno == EAGAIN) {
            return;
        }
        if (count <= 0) {
            endLine();
            closeBy_ = std::chrono::steady_clock::now() + closingGrace;
            return;
        }
        for (std::string_view rest(block.data(), static_cast<std::size_t>(count)); !rest.empty();) {
            const std::size_t length = std::min(rest.find('\n'), rest.size());
            if (line_.size() <= maxLineBytes) {
                line_ += rest.substr(0, length);
            }
            if (length < rest.size()) {
                endLine();
            }
            rest.remove_prefix(std::min(length + 1, rest.size()));
        }
    }

    void endLine() {
        const std::string line = std::exchange(line_, {});
        if (line.find_first_not_of(" \t\r") == std::string::npos) {
            return;
        }
        Json message;
        try {
            if (line.size() > maxLineBytes) {
                throw Error(fmt::format("the message is larger than the limit of {} bytes", maxLineBytes));
            }
            message = parseJson(line);
        } catch (const Error& failure) {
            send(errorAnswer({}, rpc::ErrorCode::Parse, failure.what()));
            return;
        }
        if (!message.is_array() || message.empty() || !protocol_.allowsBatches()) {
            take(message, nullptr);
            return;
        }
        const auto batch = std::make_shared<Json>();
        for (const Json& entry : message) {
            take(entry, batch);
        }
        release(batch);
    }

    void take(const Json& message, const Batch& batch) {
        Reaction reaction = protocol_.take(message);
        if (auto* ready = std::get_if<Answer>(&reaction)) {
            deliver(std::move(ready->message), batch);
        } else if (auto* request = std::get_if<ToolRequest>(&reaction)) {
            begin(std::move(*request), batch);
        } else if (const auto* cancellation = std::get_if<Cancellation>(&reaction)) {
            if (ToolCall* call = find(cancellation->id)) {
                call->cancel();
            }
        }
    }

    void begin(ToolRequest request, const Batch& batch) {
        if (find(request.id) != nullptr) {
            deliver(errorAnswer(request.id, rpc::ErrorCode::InvalidRequest, "a call with this id is still open"),
                    batch);
        } else if (calls_.size() >= maxOpenCalls) {
            const std::string refusal = fmt::format("{} calls are open already; wait for one to end", maxOpenCalls);
            deliver(toolAnswer(request, {refusal, true}), batch);
        } else {
            calls_.push_back({std::make_unique<ToolCall>(sandbox_, std::move(request), ended_.get()), batch});
        }
    }

    ToolCall* find(const Json& id) {
        const auto found = std::ranges::find_if(
            calls_, [&](const OpenCall& open) { return open.call->id() == id && !open.call->isCancelled(); });
        return found == calls_.end() ? nullptr : found->call.get();
    }

    void attendToCalls() {
        for (auto open = calls_.begin(); open != calls_.end();) {
            if (std::optional<Json> answer = open->call->answer()) {
                if (!open->call->isCancelled()) {
                    deliver(std::move(*answer), open->batch);
                }
                release(open->batch);
                open = calls_.erase(open);
                continue;
            }
            if (const std::optional<Json> progress = open->call->takeProgress()) {
                send(*progress);
            }
            ++open;
        }
    }

    void deliver(Json answer, const Batch& batch) {
        if (batch) {
            batch->push_back(std::move(answer));
        } else {
            send(answer);
        }
    }

    void release(const Batch& batch) {
        if (batch.use_count() == 1 && !batch->empty()) {
            send(*batch);
        }
    }

    void send(const Json& message) {
        leaving_ = leaving_ || writeBlocking(STDOUT_FILENO, dumpJson(message) + '\n') != 0;
    }

    const ServedSandbox& sandbox_;
    Protocol protocol_;
    SignalQueue signals_;
    Fd ended_{checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd")};
    std::list<OpenCall> calls_;
    std::string line_;
    std::optional<std::chrono::steady_clock::time_point> closeBy_;
    bool leaving_ = false;
};

} // namespace

void serve(ServerOptions options) {
    // A client that has gone must not keep the sandbox from being stopped.
    (void)std::signal(SIGPIPE, SIG_IGN);
    const ServedSandbox sandbox(std::move(options));
    say(fmt::format("serving the sandbox {} under {}. {}", sandbox.name(), sandbox.policy(), describeProject(sandbox)));
    Server(sandbox).run();
}

} // namespace sandboxd::client::mcp
