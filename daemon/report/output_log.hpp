#pragma once

#include "common/sys/path.hpp"
#include "daemon/loop/async_mutex.hpp"
#include "daemon/loop/task_group.hpp"

#include <cstdint>
#include <functional>
#include <optional>
#include <set>

namespace sandboxd {

class Workers;

/// The newest output of a service, or of a sandbox's background processes, in two files of half the cap each. Neither
/// the disk nor a reader slows the writer: what they cannot keep up with loses its oldest bytes.
class OutputLog {
public:
    class Reader {
    public:
        explicit Reader(OutputLog& log);
        Reader(const Reader&) = delete;
        Reader& operator=(const Reader&) = delete;
        ~Reader();

        /// The end of what is there now.
        Task<std::string> start();
        /// What has come since. Empty once the log is closed.
        Task<std::string> next();

    private:
        friend class OutputLog;
        std::string takeUnread();

        OutputLog& log_;
        std::string unread_;
        AsyncEvent arrived_;
    };

    /// Is told once whenever writes begin to fail.
    using FailureReport = std::function<void(const std::string& problem)>;

    OutputLog(Loop& loop, Workers& workers, HostPath file, FailureReport onFailure);

    /// Without a cap, the default one holds.
    void open(std::optional<std::uint64_t> cap);
    void append(std::string_view text);
    /// Writes the rest, and ends every reader. Await it before destruction.
    Task<> close();
    /// Removes its files. Blocks.
    void erase() const;

private:
    struct Loss {
        std::uint64_t bytes = 0;
        std::string cause;
    };

    [[nodiscard]] std::string gapNote() const;
    Task<> keepWriting();
    Task<> writePending();
    void writeToDisk(std::string_view text) const;
    [[nodiscard]] std::string readEnd() const;

    Loop& loop_;
    Workers& workers_;
    HostPath file_;
    FailureReport onFailure_;
    /// Since the last write that succeeded.
    std::optional<Loss> loss_;
    std::uint64_t cap_ = 0;
    bool open_ = false;
    bool writing_ = false;
    std::string pending_;
    std::set<Reader*> readers_;
    AsyncMutex disk_;
    TaskGroup writer_;
};

/// Appends `text`, and keeps no more than the last `limit` bytes.
void keepNewest(std::string& kept, std::string_view text, std::size_t limit);

} // namespace sandboxd
