#include "common/evidence/entry_reader.hpp"

#include "common/sys/error.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <unistd.h>
#include <utility>

namespace sandboxd::evidence {

EntryReader::EntryReader(int fd, std::string name, std::size_t maxEntryBytes, std::uint64_t bytes)
    : fd_(fd), name_(std::move(name)), maxEntryBytes_(maxEntryBytes), bytesLeft_(bytes) {}

std::optional<std::string> EntryReader::next() {
    std::string entry;
    while (entry.empty()) {
        if (!appendLine(entry)) {
            return std::nullopt;
        }
        if (entry.starts_with("\xef\xbb\xbf")) {
            entry.erase(0, 3);
        }
    }
    if (lines_ == 1 && (entry.starts_with("\xff\xfe") || entry.starts_with("\xfe\xff"))) {
        throw Error(fmt::format("{} is UTF-16", name_), "convert it with: iconv -f utf-16 -t utf-8");
    }
    entryLine_ = lines_;
    if (entry == "{") {
        while (!entry.ends_with("\n}") && appendLine(entry += '\n')) {
        }
    }
    return entry;
}

std::string EntryReader::place() const {
    return fmt::format("{}:{}", name_, entryLine_);
}

/// Leaves out the white space at the line's end. False at the end of the file.
bool EntryReader::appendLine(std::string& entry) {
    if (unread_.empty() && !refill()) {
        return false;
    }
    if (std::exchange(afterReturn_, false) && unread_.starts_with('\n')) {
        unread_.remove_prefix(1);
        return appendLine(entry);
    }
    ++lines_;
    for (bool ended = false; !ended;) {
        std::string_view part = unread_.substr(0, unread_.find('\n'));
        part = part.substr(0, part.find('\r'));
        entry += part;
        if (entry.size() > maxEntryBytes_) {
            throw Error(fmt::format("{}:{}: an entry is larger than the limit of {}", name_, lines_,
                                    humanBytes(maxEntryBytes_)));
        }
        if (part.size() == unread_.size()) {
            ended = !refill();
        } else {
            ended = true;
            afterReturn_ = unread_[part.size()] == '\r';
            unread_.remove_prefix(part.size() + 1);
        }
    }
    entry.erase(entry.find_last_not_of(" \t\r\n") + 1);
    return true;
}

bool EntryReader::refill() {
    const std::size_t wanted = std::min<std::uint64_t>(block_.size(), bytesLeft_);
    const auto count =
        static_cast<std::size_t>(checked(TEMP_FAILURE_RETRY(::read(fd_, block_.data(), wanted)), "read", name_));
    bytesLeft_ -= count;
    unread_ = std::string_view(block_).substr(0, count);
    return count > 0;
}

} // namespace sandboxd::evidence
