#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sandboxd::client::mcp {

/// The start and the end of a text of any length, since a model's context is small.
class ClippedText {
public:
    ClippedText(std::size_t headBytes, std::size_t tailBytes) : headBytes_(headBytes), tailBytes_(tailBytes) {}

    void add(std::string_view bytes);
    [[nodiscard]] bool empty() const { return total_ == 0; }
    /// In whole lines where it can be. In place of what is cut stands a note, which ends with `advice`.
    [[nodiscard]] std::string text(std::string_view advice) const;

private:
    std::size_t headBytes_;
    std::size_t tailBytes_;
    std::string head_;
    std::string tail_;
    std::uint64_t total_ = 0;
};

} // namespace sandboxd::client::mcp
