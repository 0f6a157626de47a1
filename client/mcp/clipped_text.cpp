#include "client/mcp/clipped_text.hpp"

#include "common/text/prefix.hpp"

#include <fmt/format.h>

namespace sandboxd::client::mcp {

void ClippedText::add(std::string_view bytes) {
    total_ += bytes.size();
    const std::size_t forHead = std::min(bytes.size(), headBytes_ - head_.size());
    head_ += bytes.substr(0, forHead);
    tail_ += bytes.substr(forHead);
    tail_.erase(0, tail_.size() - std::min(tail_.size(), tailBytes_));
}

std::string ClippedText::text(std::string_view advice) const {
    if (total_ == head_.size() + tail_.size()) {
        return head_ + tail_;
    }
    std::string_view head = head_;
    const std::size_t headEnd = head.rfind('\n');
    const bool headHasLines = headEnd != std::string_view::npos && headEnd >= head.size() / 2;
    head = head.substr(0, headHasLines ? headEnd + 1 : wholeCharacters(head));

    std::string_view tail = tail_;
    if (const std::size_t lineEnd = tail.find('\n'); lineEnd < tail.size() / 2) {
        tail.remove_prefix(lineEnd + 1);
    }
    for (int skipped = 0; skipped < 3 && !tail.empty() && !startsCharacter(tail.front()); ++skipped) {
        tail.remove_prefix(1);
    }
    return fmt::format("{}{}[cut: {} of {} bytes are left out here; {}]\n{}", head, headHasLines ? "" : "\n",
                       total_ - head.size() - tail.size(), total_, advice, tail);
}

} // namespace sandboxd::client::mcp
