#include "daemon/evidence/redactor.hpp"

#include "common/evidence/record_text.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace sandboxd::evidence {
namespace {

/// The length of the longest end of `text` that begins `secret` without completing it.
std::size_t unfinishedLength(std::string_view text, std::string_view secret) {
    std::size_t length = std::min(text.size(), secret.size() - 1);
    while (length > 0 && !text.ends_with(secret.substr(0, length))) {
        --length;
    }
    return length;
}

/// Where secrets begin and end in `text`, in order, for those that begin before `limit`.
std::vector<std::pair<std::size_t, std::size_t>> secretSpans(std::string_view text, std::size_t limit,
                                                             const std::vector<Secret>& secrets) {
    std::vector<std::pair<std::size_t, std::size_t>> spans;
    for (const Secret& secret : secrets) {
        const std::string& value = secret.reveal();
        for (std::size_t at = text.find(value); at < limit; at = text.find(value, at + 1)) {
            spans.emplace_back(at, at + value.size());
        }
    }
    std::ranges::sort(spans);
    return spans;
}

} // namespace

void Redactor::add(const std::vector<Secret>& secrets) {
    for (const Secret& secret : secrets) {
        if (!secret.reveal().empty() && std::ranges::count(*secrets_, secret.reveal(), &Secret::reveal) == 0) {
            secrets_->push_back(secret);
        }
    }
}

std::string Redactor::redact(std::string_view text) const {
    RedactingStream stream(*this);
    const std::string start = stream.feed(text);
    return start + stream.finish();
}

void Redactor::redact(Record& record) const {
    if (secrets_->empty()) {
        return;
    }
    auto ours = std::tie(record.schemaVersion, record.runId, record.parentRunId, record.sandbox, record.timestamp,
                         record.integrity, record.changes, record.receipt);
    const auto saved = std::apply([](const auto&... field) { return std::tuple(field...); }, ours);
    forEachText(record, [&](std::string& text) { text = redact(text); });
    ours = saved;
}

std::string RedactingStream::feed(std::string_view bytes) {
    if (redactor_.secrets().empty()) {
        return std::string(bytes);
    }
    held_ += bytes;
    std::size_t unfinished = 0;
    for (const Secret& secret : redactor_.secrets()) {
        unfinished = std::max(unfinished, unfinishedLength(held_, secret.reveal()));
    }
    return release(held_.size() - unfinished);
}

std::string RedactingStream::finish() {
    return release(held_.size());
}

std::string RedactingStream::release(std::size_t count) {
    std::string released;
    std::size_t done = blanked_;
    for (const auto& [begin, end] : secretSpans(held_, count, redactor_.secrets())) {
        if (begin >= done) {
            released.append(held_, done, begin - done).append(redactionMark);
        }
        done = std::max(done, end);
    }
    if (done < count) {
        released.append(held_, done, count - done);
    }
    blanked_ = done > count ? done - count : 0;
    held_.erase(0, count);
    held_.shrink_to_fit(); // a quiet service keeps no buffer
    return released;
}

} // namespace sandboxd::evidence
