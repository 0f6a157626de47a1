#include "daemon/service/service_log.hpp"

#include "common/policy/policy.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/workers.hpp"

#include <bit>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd {
namespace {

/// What waits for the disk or for one reader, and what `logs` shows.
constexpr std::size_t maxBytesInMemory = 1 << 20;

HostPath olderHalf(const HostPath& file) {
    return file.native() + ".1";
}

/// The length of `text` without a last character whose remaining bytes have yet to come.
std::size_t wholeCharacters(std::string_view text) {
    for (std::size_t back = 1; back <= std::min<std::size_t>(3, text.size()); ++back) {
        const auto length =
            static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(text[text.size() - back])));
        if (length != 1) { // 1 marks a continuation
            return length > back && length <= 4 ? text.size() - back : text.size();
        }
    }
    return text.size();
}

} // namespace

void keepNewest(std::string& kept, std::string_view text, std::size_t limit) {
    kept += text;
    kept.erase(0, kept.size() - std::min(kept.size(), limit));
}

ServiceLog::Reader::Reader(ServiceLog& log) : log_(log), arrived_(log.loop_) {}

ServiceLog::Reader::~Reader() {
    log_.readers_.erase(this);
}

Task<std::string> ServiceLog::Reader::start() {
    const AsyncMutex::Lock lock = co_await log_.disk_.lock();
    co_await log_.writePending();
    auto read = [this] { return log_.readEnd(); };
    unread_ = co_await log_.workers_.run(read);
    log_.readers_.insert(this);
    co_return takeUnread();
}

Task<std::string> ServiceLog::Reader::next() {
    while (wholeCharacters(unread_) == 0 && log_.open_) {
        arrived_.reset();
        co_await arrived_.wait();
    }
    co_return takeUnread();
}

// With half a character in it, a piece could not travel as a JSON string.
std::string ServiceLog::Reader::takeUnread() {
    std::string text = std::exchange(unread_, {});
    const std::size_t whole = log_.open_ ? wholeCharacters(text) : text.size();
    unread_ = text.substr(whole);
    text.resize(whole);
    return text;
}

ServiceLog::ServiceLog(Loop& loop, Workers& workers, HostPath file)
    : loop_(loop), workers_(workers), file_(std::move(file)), disk_(loop), writer_(loop) {}

void ServiceLog::open(std::optional<std::uint64_t> cap) {
    cap_ = cap.value_or(ResourcePolicy().outputBytes.value_or(0));
    open_ = true;
}

void ServiceLog::append(std::string_view text) {
    keepNewest(pending_, text, maxBytesInMemory);
    if (!std::exchange(writing_, true)) {
        writer_.spawn(keepWriting());
    }
}

Task<> ServiceLog::keepWriting() {
    while (!pending_.empty()) {
        {
            const AsyncMutex::Lock lock = co_await disk_.lock();
            co_await writePending();
        }
        co_await yieldToLoop(); // a waiting reader's turn
    }
    writing_ = false;
}

Task<> ServiceLog::writePending() {
    const std::string text = std::exchange(pending_, {});
    try {
        auto write = [&] { writeToDisk(text); };
        co_await workers_.run(write);
    } catch (const Error& error) {
        log::debug("{}", error.what());
    }
    for (Reader* reader : readers_) {
        keepNewest(reader->unread_, text, maxBytesInMemory);
        reader->arrived_.set();
    }
}

void ServiceLog::writeToDisk(std::string_view text) const {
    const std::uint64_t half = cap_ / 2;
    text.remove_prefix(text.size() - std::min(text.size(), cap_));
    while (!text.empty()) {
        const Fd file = openFile(file_, O_WRONLY | O_CREAT | O_APPEND, 0600);
        const std::uint64_t room = half - std::min(half, static_cast<std::uint64_t>(statOf(file.get()).st_size));
        writeAll(file.get(), text.substr(0, room), file_.native());
        text.remove_prefix(std::min(text.size(), room));
        if (!text.empty()) {
            checked(::rename(file_.c_str(), olderHalf(file_).c_str()), "rotate", file_.native());
        }
    }
}

std::string ServiceLog::readEnd() const {
    std::string text;
    for (const HostPath& path : {olderHalf(file_), file_}) {
        if (::access(path.c_str(), F_OK) == 0) {
            const Fd file = openFile(path, O_RDONLY);
            ::lseek(file.get(), -std::min<off_t>(statOf(file.get()).st_size, maxBytesInMemory), SEEK_END);
            keepNewest(text, readAll(file.get(), path.native(), maxBytesInMemory), maxBytesInMemory);
        }
    }
    return text;
}

Task<> ServiceLog::close() {
    co_await writer_.join();
    open_ = false;
    for (Reader* reader : readers_) {
        reader->arrived_.set();
    }
}

} // namespace sandboxd
