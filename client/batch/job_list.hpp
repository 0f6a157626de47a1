#pragma once

#include "client/batch/formats.hpp"
#include "client/batch/scratch_file.hpp"
#include "common/evidence/entry_reader.hpp"

#include <array>
#include <functional>

namespace sandboxd::client {

/// Stands for a text of any length: 192 bits of its SHA-256.
using Fingerprint = std::array<std::uint64_t, 3>;
Fingerprint fingerprintOf(std::string_view text);

/// A checked copy of a file of jobs, which are numbered from 1. Any thread may read it.
class JobList {
public:
    /// Throws Error, naming the line, for one that is no job or that repeats an id. `progress` is told each number.
    JobList(evidence::EntryReader& reader, const JobDefaults& defaults,
            const std::function<void(std::uint64_t)>& progress);

    [[nodiscard]] std::uint64_t count() const { return count_; }
    /// As `jobLine` writes it.
    [[nodiscard]] std::string line(std::uint64_t number) const;
    /// "FILE:LINE", where it was read.
    [[nodiscard]] std::string place(std::uint64_t number) const;
    /// Of the jobs from the first to this one: the SHA-256 of the digest before and this one's line.
    [[nodiscard]] std::string sha256Through(std::uint64_t number) const;
    [[nodiscard]] std::optional<std::uint64_t> find(std::string_view id) const;

private:
    struct Entry {
        Fingerprint id{};
        std::uint64_t offset = 0;
        std::uint64_t bytes = 0;
        std::uint64_t sourceLine = 0;
        std::array<char, 64> sha256Through{};
    };

    /// Of a hash table with open addressing. It is free while its number is 0.
    struct Slot {
        Fingerprint id{};
        std::uint64_t number = 0;
    };

    /// The slot that has `id`, or else the free one where it belongs, with its index.
    [[nodiscard]] std::pair<std::uint64_t, Slot> probe(const Fingerprint& id) const;
    void indexIds();

    std::string name_;
    std::uint64_t count_ = 0;
    ScratchFile lines_;
    ScratchArray<Entry> entries_;
    ScratchArray<Slot> slots_;
};

} // namespace sandboxd::client
