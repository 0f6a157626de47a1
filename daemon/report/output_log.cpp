#include "daemon/report/output_log.hpp"

#include "common/policy/policy.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/prefix.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/workers.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd {
namespace {

/// What waits for the disk or for one reader, and what `logs` shows.
constexpr std::size_t maxBytesInMemory = 1 << 20;

HostPath olderHalf(const HostPath& file) {
    return file.native() + ".1";
}

} // namespace

void keepNewest(std::string& kept, std::string_view text, std::size_t limit) {
    kept += text;
    kept.erase(0, kept.size() - std::min(kept.size(), limit));
}

OutputLog::Reader::Reader(OutputLog& log) : log_(log), arrived_(log.loop_) {}

OutputLog::Reader::~Reader() {
    log_.readers_.erase(this);
}

Task<std::string> OutputLog::Reader::start() {
    const AsyncMutex::Lock lock = co_await log_.disk_.lock();
    co_await log_.writePending();
    auto read = [this] { return log_.readEnd(); };
    unread_ = co_await log_.workers_.run(read);
    unread_ += log_.gapNote();
    log_.readers_.insert(this);
    co_return takeUnread();
}

Task<std::string> OutputLog::Reader::next() {
    while (wholeCharacters(unread_) == 0 && log_.open_) {
        arrived_.reset();
        co_await arrived_.wait();
    }
    co_return takeUnread();
}

// With half a character in it, a piece could not travel as a JSON string.
std::string OutputLog::Reader::takeUnread() {
    std::string text = std::exchange(unread_, {});
    const std::size_t whole = log_.open_ ? wholeCharacters(text) : text.size();
    unread_ = text.substr(whole);
    text.resize(whole);
    return text;
}

OutputLog::OutputLog(Loop& loop, Workers& workers, HostPath file, FailureReport onFailure)
    : loop_(loop),
      workers_(workers),
      file_(std::move(file)),
      onFailure_(std::move(onFailure)),
      disk_(loop),
      writer_(loop) {}

void OutputLog::open(std::optional<std::uint64_t> cap) {
    cap_ = cap.value_or(ResourcePolicy().outputBytes.value_or(0));
    open_ = true;
}

void OutputLog::append(std::string_view text) {
    keepNewest(pending_, text, maxBytesInMemory);
    if (!std::exchange(writing_, true)) {
        writer_.spawn(keepWriting());
    }
}

Task<> OutputLog::keepWriting() {
    while (!pending_.empty()) {
        {
            const AsyncMutex::Lock lock = co_await disk_.lock();
            co_await writePending();
        }
        co_await yieldToLoop(); // a waiting reader's turn
    }
    writing_ = false;
}

Task<> OutputLog::writePending() {
    const std::string text = std::exchange(pending_, {});
    try {
        auto write = [&, gap = gapNote()] { writeToDisk(gap + text); };
        co_await workers_.run(write);
        loss_.reset();
    } catch (const Error& error) {
        if (!loss_) {
            log::warn("output is being lost: {}", error.what());
            loss_ = {0, error.what()};
            onFailure_(fmt::format("output is missing from the log: {}", error.what()));
        }
        loss_->bytes += text.size();
    }
    for (Reader* reader : readers_) {
        keepNewest(reader->unread_, text, maxBytesInMemory);
        reader->arrived_.set();
    }
}

std::string OutputLog::gapNote() const {
    return loss_ ? fmt::format("\n[sandboxd: up to {} bytes of output are missing here: {}]\n", loss_->bytes,
                               loss_->cause)
                 : "";
}

void OutputLog::erase() const {
    for (std::error_code ignored; const HostPath& path : {olderHalf(file_), file_}) {
        std::filesystem::remove(path, ignored);
    }
}

void OutputLog::writeToDisk(std::string_view text) const {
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

std::string OutputLog::readEnd() const {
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

Task<> OutputLog::close() {
    co_await writer_.join();
    open_ = false;
    for (Reader* reader : readers_) {
        reader->arrived_.set();
    }
}

} // namespace sandboxd
