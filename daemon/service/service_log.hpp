#pragma once

#include "common/sys/path.hpp"
#include "daemon/loop/async_mutex.hpp"
#include "daemon/loop/task_group.hpp"

#include <cstdint>
#include <optional>
#include <set>

namespace sandboxd {

class Workers;

/// A service's newest output, in two files of half the cap each. Neither the disk nor a reader slows the service:
/// what they cannot keep up with loses its oldest bytes.
class ServiceLog {
public:
    class Reader {
    public:
        explicit Reader(ServiceLog& log);
        Reader(const Reader&) = delete;
        Reader& operator=(const Reader&) = delete;
        ~Reader();

        /// The end of what is there now.
        Task<std::string> start();
        /// What has come since. Empty once the service is down.
        Task<std::string> next();

    private:
        friend class ServiceLog;
        std::string takeUnread();

        ServiceLog& log_;
        std::string unread_;
        AsyncEvent arrived_;
    };

    ServiceLog(Loop& loop, Workers& workers, HostPath file);

    /// Without a cap, the default one holds.
    void open(std::optional<std::uint64_t> cap);
    void append(std::string_view text);
    /// Writes the rest, and ends every reader. Await it before destruction.
    Task<> close();

private:
    Task<> keepWriting();
    Task<> writePending();
    void writeToDisk(std::string_view text) const;
    [[nodiscard]] std::string readEnd() const;

    Loop& loop_;
    Workers& workers_;
    HostPath file_;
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
