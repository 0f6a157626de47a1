#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxd::evidence {

/// Splits a file of JSON Lines into JSON texts: a line each, or all from a line "{" to a line "}", as `jq .` writes
/// them. A byte order mark, CRLF or CR and blank lines make no difference.
class EntryReader {
public:
    /// `name` is for messages. It reads from the descriptor's position, and no more than `bytes`.
    EntryReader(int fd, std::string name, std::size_t maxEntryBytes, std::uint64_t bytes = UINT64_MAX);
    EntryReader(const EntryReader&) = delete;
    EntryReader& operator=(const EntryReader&) = delete;
    ~EntryReader() = default;

    /// Throws Error for an entry that is too large, and for a file in UTF-16.
    std::optional<std::string> next();

    [[nodiscard]] const std::string& name() const { return name_; }
    /// Where the last entry began.
    [[nodiscard]] std::uint64_t line() const { return entryLine_; }
    /// The same, as "NAME:LINE".
    [[nodiscard]] std::string place() const;

private:
    bool appendLine(std::string& entry);
    bool refill();

    int fd_;
    std::string name_;
    std::size_t maxEntryBytes_;
    std::uint64_t bytesLeft_;
    std::string block_ = std::string(std::size_t{64} << 10, '\0');
    std::string_view unread_;
    /// So that CRLF ends one line, even when a block ends between the two.
    bool afterReturn_ = false;
    std::uint64_t lines_ = 0;
    std::uint64_t entryLine_ = 0;
};

} // namespace sandboxd::evidence
