#pragma once

#include "common/sys/path.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxd::git {

/// Where new objects go, and those of the run once they are checked.
inline constexpr const char* checkedObjects = "/work/objects";
inline constexpr const char* scratchTree = "/tmp/tree";

/// Which objects a command sees. Only `Checked` ones are known to be what their names say.
enum class Objects { Checked, AlsoUnchecked, OnlyUnchecked };

struct Call {
    std::vector<std::string> arguments;
    std::string input;
    Objects objects = Objects::Checked;
    /// A folder that holds an `index`.
    std::optional<HostPath> index;
    std::vector<std::string> environment;
};

/// Runs git on a repository of our own making, which has no refs, hooks or settings of the user's or the workload's.
class Git {
public:
    Git(std::string program, bool sha256);

    /// Returns its output. Throws what it said if it fails.
    std::string run(const Call& call) const;
    /// The same, but exit status 1, which means "no" or "none", is no failure.
    std::optional<std::string> ask(const Call& call) const;

    /// Makes a folder for `Call::index`.
    [[nodiscard]] HostPath newDirectory(std::string_view name) const;
    /// Writes a file such as `shallow`, for the calls that have no `index`.
    void setFile(const char* name, std::string_view bytes) const;

    [[nodiscard]] bool isId(std::string_view text) const;
    [[nodiscard]] std::string nullId() const { return std::string(sha256_ ? 64 : 40, '0'); }

private:
    [[nodiscard]] std::vector<std::string> environmentFor(const Call& call) const;

    std::string program_;
    bool sha256_;
    HostPath directory_;
    std::string hostObjects_;
};

/// The parts of `text` that `end` ends, and the rest if there is one.
std::vector<std::string_view> records(std::string_view text, char end = '\n');

/// Each of `parts` after `prefix`, and followed by `end`.
template <typename Parts>
std::string listed(const Parts& parts, char end = '\n', std::string_view prefix = {}) {
    std::string text;
    for (const auto& part : parts) {
        text.append(prefix).append(part) += end;
    }
    return text;
}

/// Creates the folders that lead to it too.
void putFile(const HostPath& path, std::string_view bytes, mode_t mode = 0600);

} // namespace sandboxd::git
