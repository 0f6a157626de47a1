#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <boost/describe/enum.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Single entries of a tree. Paths are relative to the descriptor `root`, and no link is ever followed.
namespace sandboxd::files {

BOOST_DEFINE_ENUM_CLASS(FileKind, File, Directory, Link, Special)

struct Node {
    FileKind kind = FileKind::File;
    /// Never holds a setuid, setgid or sticky bit.
    std::uint32_t mode = 0;
    std::uint64_t bytes = 0;
    std::uint64_t allocatedBytes = 0;
    std::uint64_t inode = 0;
    std::uint64_t links = 0;
    /// mtime and ctime, in nanoseconds since the epoch.
    std::int64_t modified = 0;
    std::int64_t touched = 0;
    std::string target;
};

inline bool isA(const std::optional<Node>& node, FileKind kind) {
    return node && node->kind == kind;
}

/// Whether `now` is `then`, with nothing done to it since. A directory's entries don't count.
bool isUntouched(const std::optional<Node>& then, const std::optional<Node>& now);

/// A dead workload's tree is unlocked for a moment where its modes are in the way. The host's modes are respected, and
/// so are those of a tree that is still mounted.
enum class Owner { Host, Workload };

/// An open entry, which may be O_PATH, on which its owner has `bits` for as long as this lives.
class Unlocked {
public:
    Unlocked(Fd entry, std::uint32_t bits);
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;
    ~Unlocked();
    [[nodiscard]] int get() const { return entry_.get(); }

private:
    Fd entry_;
    std::uint32_t bits_;
    std::uint32_t mode_;
};

/// Opens for reading, or as O_PATH.
Fd openUnlocking(int root, std::string_view path, int flags, Owner owner);

/// The entry `name` of `directory`, if there is one.
std::optional<Node> nodeIn(int directory, const std::string& name);
/// Nothing, too, when a link or a file stands where `path` needs a directory.
std::optional<Node> nodeAt(int root, std::string_view path, Owner owner = Owner::Host);
/// When it was created, if its file system knows.
std::optional<std::int64_t> birthOf(int fd);
/// The clock that file times are held against.
std::int64_t nanosecondsNow();

/// The directory that holds `path`, as O_PATH.
Fd openParent(int root, std::string_view path);
/// Opens for reading. Throws if it is no longer a regular file.
Fd openRegular(int root, std::string_view path, Owner owner);
/// Gives the owner `bits` on what `fd` names, which may be O_PATH. Returns the mode that it had.
std::uint32_t grantOwner(int fd, std::uint32_t bits);
void setMode(int fd, std::uint32_t mode);
void setModified(int directory, const std::string& name, std::int64_t nanoseconds);

std::string_view parentOf(std::string_view path);
std::string leafOf(std::string_view path);
std::string joined(std::string_view directory, std::string_view name);
bool isAtOrBelow(std::string_view path, std::string_view directory);
bool isAtOrBelowAny(std::string_view path, const std::vector<std::string>& directories);

/// Part of a file name that no workload can have guessed.
std::string unguessableWord();

} // namespace sandboxd::files
