#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sandboxd::client {

/// What mends the things in a table. One cause often breaks several, and its remedy is shown once.
class Remedies {
public:
    void add(const std::string& subject, const std::optional<std::string>& remedy);
    /// Starts with a blank line, unless there is nothing to mend.
    [[nodiscard]] std::string text() const;

private:
    std::vector<std::pair<std::string, std::vector<std::string>>> subjectsByRemedy_;
};

} // namespace sandboxd::client
