#pragma once

#include "common/sys/error.hpp"

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

// A file or a tree on its way through a pipe, between the daemon and a sandbox. Neither side follows a link, and the
// receiver believes nothing of the sender. Calls block, and throw Error.
namespace sandboxd::jail {

enum class EntryType : std::uint32_t { File, Directory, Link, Other, End };

struct TreeEntry {
    EntryType type = EntryType::End;
    std::uint32_t mode = 0;
    /// Of a file's contents, which follow the entry.
    std::uint64_t bytes = 0;
    /// Relative to the top, and empty for the top itself.
    std::string path;
    std::string linkTarget;
};

struct TreeTotals {
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;
};

/// The other side has stopped, and knows why.
class CutOff : public Error {
public:
    CutOff() : Error("the copy was cut off") {}
};

/// Is told of an entry that is left out, and why.
using SkipReport = std::function<void(const std::string& path, const std::string& why)>;

/// Sends `name` of `directory`, and all below it.
TreeTotals sendTree(int directory, const std::string& name, int pipe, const SkipReport& skipped);
/// Sends what `directory` itself holds, with no contents.
void sendListing(int directory, int pipe);

/// None at the end. Its path stays below the top.
std::optional<TreeEntry> readEntry(int pipe);

struct ReceiveRules {
    /// The mode bits that are kept.
    std::uint32_t modeMask = 0777;
    /// How much may be stored. Holes are free.
    std::uint64_t maxBytes = UINT64_MAX;
    /// False leaves an entry out.
    std::function<bool(const TreeEntry&)> admits = [](const TreeEntry&) { return true; };
    SkipReport skipped;
};

/// Makes the top `name` of `directory`. Each file takes its name whole, by a rename.
TreeTotals receiveTree(int pipe, int directory, const std::string& name, const ReceiveRules& rules);

void sendBytes(int pipe, std::string_view bytes);
/// Passes on `bytes`, or all that there is if that is less. Returns how many went.
std::uint64_t passOn(int from, int to, std::uint64_t bytes);

} // namespace sandboxd::jail
