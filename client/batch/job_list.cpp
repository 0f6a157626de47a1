#include "client/batch/job_list.hpp"

#include "common/evidence/sha256.hpp"
#include "common/sys/error.hpp"

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <fmt/format.h>

namespace sandboxd::client {

Fingerprint fingerprintOf(std::string_view text) {
    const std::string hex = sha256Hex(text);
    Fingerprint fingerprint{};
    boost::algorithm::unhex(hex.data(), hex.data() + (2 * sizeof fingerprint), fingerprint.data());
    return fingerprint;
}

JobList::JobList(evidence::EntryReader& reader, const JobDefaults& defaults,
                 const std::function<void(std::uint64_t)>& progress)
    : name_(reader.name()) {
    std::string sha256;
    std::uint64_t offset = 0;
    while (const auto text = reader.next()) {
        Entry entry{.offset = offset, .sourceLine = reader.line()};
        std::string canonical;
        try {
            const BatchJob job = readJob(*text, defaults);
            canonical = jobLine(job);
            entry.id = fingerprintOf(job.id);
        } catch (const Error& failure) {
            throw Error(fmt::format("{}: {}", reader.place(), failure.what()));
        }
        entry.bytes = canonical.size();
        sha256 = sha256Hex(sha256.append(canonical));
        std::ranges::copy(sha256, entry.sha256Through.begin());
        lines_.write(offset, canonical);
        entries_.set(++count_, entry);
        offset += entry.bytes;
        progress(count_);
    }
    indexIds();
}

void JobList::indexIds() {
    for (std::uint64_t number = 1; number <= count_; ++number) {
        const Fingerprint id = entries_.get(number).id;
        const auto [index, slot] = probe(id);
        if (slot.number != 0) {
            throw Error(fmt::format("{}: {} is on line {} already", place(number), jobInWords(readJob(line(number)).id),
                                    entries_.get(slot.number).sourceLine),
                        "give each job an id of its own");
        }
        slots_.set(index, {id, number});
    }
}

std::pair<std::uint64_t, JobList::Slot> JobList::probe(const Fingerprint& id) const {
    // The array has no end, so a search needs no wrapping around.
    for (std::uint64_t index = id[0] % ((2 * count_) + 1);; ++index) {
        if (const Slot slot = slots_.get(index); slot.number == 0 || slot.id == id) {
            return {index, slot};
        }
    }
}

std::optional<std::uint64_t> JobList::find(std::string_view id) const {
    const std::uint64_t number = probe(fingerprintOf(id)).second.number;
    return number == 0 ? std::nullopt : std::optional(number);
}

std::string JobList::line(std::uint64_t number) const {
    const Entry entry = entries_.get(number);
    std::string text(entry.bytes, '\0');
    lines_.read(entry.offset, text);
    return text;
}

std::string JobList::place(std::uint64_t number) const {
    return fmt::format("{}:{}", name_, entries_.get(number).sourceLine);
}

std::string JobList::sha256Through(std::uint64_t number) const {
    const Entry entry = entries_.get(number);
    return {entry.sha256Through.begin(), entry.sha256Through.end()};
}

} // namespace sandboxd::client
