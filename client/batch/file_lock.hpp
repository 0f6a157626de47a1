#pragma once

#include <cstdint>
#include <string_view>

// Locks of fcntl(2), which NFS passes on to its server. They belong to the open file, and so end with its process.
namespace sandboxd::client {

struct ByteRange {
    std::uint64_t start = 0;
    /// 0 means no end.
    std::uint64_t length = 0;
};

/// Keeps the lock until the file is closed. False if another has it. `name` is for messages.
bool tryLock(int fd, ByteRange range, std::string_view name);

bool isLockedByAnother(int fd, ByteRange range, std::string_view name);

/// Waits for a lock, and has it while it lives.
class FileLock {
public:
    FileLock(int fd, ByteRange range, std::string_view name);
    FileLock(const FileLock&) = delete;
    FileLock& operator=(const FileLock&) = delete;
    ~FileLock();

private:
    int fd_;
    ByteRange range_;
};

} // namespace sandboxd::client
