#pragma once

#include <compare>
#include <filesystem>
#include <string>
#include <string_view>

namespace sandboxd {

using HostPath = std::filesystem::path;

/// Whether `path` is `directory` or lies below it, by whole components. Both are absolute and normal.
bool isWithin(std::string_view path, std::string_view directory);

/// What is left of `path` below `directory`; empty for the directory itself. Needs `isWithin`.
std::string_view pathBelow(std::string_view path, std::string_view directory);

/// An absolute, normal path as a workload sees it. A parent sorts before what it holds.
class SandboxPath {
public:
    SandboxPath() = default;
    /// Throws unless `text` is absolute and free of ".." and NUL.
    explicit SandboxPath(std::string_view text);

    [[nodiscard]] const std::string& string() const { return text_; }
    [[nodiscard]] bool isWithin(const SandboxPath& directory) const;
    SandboxPath operator/(std::string_view relative) const;
    std::strong_ordering operator<=>(const SandboxPath&) const = default;

private:
    std::string text_ = "/";
};

} // namespace sandboxd
