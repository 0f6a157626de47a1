#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::files {

/// Lines for the user about a hostile tree: printable, and bounded in number and length.
class Notices {
public:
    /// "SUBJECT: REMARK"
    void add(std::string_view subject, std::string_view remark);
    [[nodiscard]] std::vector<std::string> lines() const;

private:
    std::vector<std::string> lines_;
    std::size_t excess_ = 0;
};

} // namespace sandboxd::files
