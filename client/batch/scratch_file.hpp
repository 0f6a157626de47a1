#pragma once

#include "common/sys/fd.hpp"

#include <cstdint>
#include <span>
#include <type_traits>

// What a batch knows of each job is kept on disk, so that its memory does not grow with their number.
namespace sandboxd::client {

/// A file with no name, in $TMPDIR or else /var/tmp. Several threads may use parts of it that do not overlap.
class ScratchFile {
public:
    ScratchFile();

    /// Leaves alone what lies past the file's end.
    void read(std::uint64_t offset, std::span<char> bytes) const;
    void write(std::uint64_t offset, std::span<const char> bytes);

private:
    Fd file_;
};

/// An endless array whose entries begin as zeros.
template <typename Entry>
    requires std::is_trivially_copyable_v<Entry>
class ScratchArray {
public:
    [[nodiscard]] Entry get(std::uint64_t index) const {
        Entry entry{};
        file_.read(index * sizeof entry, {reinterpret_cast<char*>(&entry), sizeof entry});
        return entry;
    }

    void set(std::uint64_t index, const Entry& entry) {
        file_.write(index * sizeof entry, {reinterpret_cast<const char*>(&entry), sizeof entry});
    }

private:
    ScratchFile file_;
};

} // namespace sandboxd::client
