#pragma once

#include "common/sys/path.hpp"
#include "daemon/git/git_messages.hpp"

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::files {

/// One call of sandboxd-git, in a sandbox that has no network and nothing of the user's but git objects, read-only.
/// Its folder in the state directory goes when this does.
class GitSandbox {
public:
    explicit GitSandbox(const HostPath& stateDirectory);
    GitSandbox(const GitSandbox&) = delete;
    GitSandbox& operator=(const GitSandbox&) = delete;
    ~GitSandbox();

    /// Shows the helper a directory of objects, and by default its alternates.
    void showHostObjects(const HostPath& objects, bool withAlternates = true);
    /// `path` is relative to a directory of objects.
    void addRunObject(const std::string& path, int file);
    void write(const char* name, std::string_view bytes) const;

    /// Blocks. Throws what the helper said if it fails, and for a stop.
    void run(const char* job, const std::stop_token& stop) const;

    /// What the helper left. It may have been subverted, so no link in it is followed.
    [[nodiscard]] HostPath workFolder() const { return folder_ / "work"; }
    [[nodiscard]] std::string read(const char* name) const;

    /// The helper and git tell it only in words, which are not translated.
    void throwIfDiskIsFull(std::string_view said) const;

    /// Removes what a crash left.
    static void sweep(const HostPath& stateDirectory);

private:
    [[nodiscard]] std::vector<GitMount> mounts(const HostPath& git) const;

    HostPath folder_;
    std::vector<HostPath> hostObjects_;
};

} // namespace sandboxd::files
