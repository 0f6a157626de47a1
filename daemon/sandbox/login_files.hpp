#pragma once

#include "common/policy/policy.hpp"
#include "common/sys/fd.hpp"

#include <set>
#include <string>
#include <vector>

namespace sandboxd {

/// Keeps the token files of one kept home equal to the common copy that `filesystem.login` names.
///
/// Programs replace these files by rename, so neither a mount nor a link would hold: they are copied. Both homes are
/// hostile, so only small regular files are read, and no link is followed. All calls block.
class LoginFiles {
public:
    /// `home` is the kept home's folder, which the caller holds.
    LoginFiles(SharedLogin login, HostPath home);

    /// Copies each file, or its absence, from the side that changed. Returns the notices that it has not given yet.
    std::vector<std::string> exchange();
    /// For when no sandbox uses the home: takes out of it the files that the common copy has too.
    void withdraw() const;

private:
    void exchangeFile(const std::string& file, std::vector<std::string>& notices) const;
    [[nodiscard]] HostPath noteOf(const std::string& file) const;

    SharedLogin login_;
    HostPath home_;
    HostPath common_;
    Fd held_;
    std::set<std::string> told_;
};

} // namespace sandboxd
