#pragma once

#include "common/sys/path.hpp"

#include <string_view>

namespace sandboxd::test {

/// The checkout, for policies, examples and fixtures. The build tree is `installation::prefix()`.
HostPath sourceRoot();

/// A new directory that goes when this does, whatever modes it holds.
class TempDir {
public:
    TempDir();
    TempDir(const TempDir&) = delete;
    TempDir& operator=(const TempDir&) = delete;
    ~TempDir();

    [[nodiscard]] const HostPath& path() const { return path_; }
    HostPath operator/(const HostPath& relative) const { return path_ / relative; }
    /// Writes a file, and the folders that lead to it.
    HostPath write(const HostPath& relative, std::string_view content) const;

private:
    HostPath path_;
};

} // namespace sandboxd::test
