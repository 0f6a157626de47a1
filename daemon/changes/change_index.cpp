#include "common/evidence/sha256.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/changes/change_set.hpp"
#include "daemon/tree/tree.hpp"
#include "daemon/workspace/json_lines.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::files {

// Renaming one of these members changes the format.
BOOST_DESCRIBE_STRUCT(StoredUnit, (), (overlay, directory, sha256))
BOOST_DESCRIBE_STRUCT(ChangeHeader, (),
                      (version, workspace, timestamp, digest, recorded, merged, notices, units, entries, pendingFiles,
                       pendingBytes, pendingDirectories, owner, keptBytes))

namespace {

constexpr std::size_t maxUnitBytes = std::size_t{2} << 30;

Json encodeChange(const Change& change) {
    Json::array_t fields;
    fields.reserve(12);
    fields.emplace_back(change.overlay);
    fields.push_back(toJson(change.path));
    fields.push_back(encodeNode(change.before));
    fields.push_back(encodeNode(change.after));
    fields.emplace_back(change.fingerprint);
    fields.emplace_back(change.holderInode);
    fields.push_back(toJson(change.flagged));
    fields.push_back(change.movedTo.empty() ? Json() : toJson(change.movedTo));
    fields.push_back(toJson(change.unit));
    fields.emplace_back(change.appliedBy);
    fields.emplace_back(static_cast<int>(change.state));
    fields.emplace_back(change.raced);
    return fields;
}

Change decodeChange(const Json& line, const ChangeHeader& header) {
    using Text = std::optional<std::string>;
    Change change{.overlay = fromJson<std::size_t>(fieldOf(line, 0)),
                  .path = fromJson<std::string>(fieldOf(line, 1)),
                  .before = decodeNode(fieldOf(line, 2)),
                  .after = decodeNode(fieldOf(line, 3)),
                  .fingerprint = fromJson<std::string>(fieldOf(line, 4)),
                  .holderInode = fromJson<std::uint64_t>(fieldOf(line, 5)),
                  .flagged = fromJson<Text>(fieldOf(line, 6)),
                  .movedTo = fromJson<Text>(fieldOf(line, 7)).value_or(""),
                  .unit = fromJson<std::optional<std::uint32_t>>(fieldOf(line, 8)),
                  .appliedBy = fromJson<std::uint64_t>(fieldOf(line, 9)),
                  .state = static_cast<ChangeState>(fromJson<unsigned>(fieldOf(line, 10))),
                  .raced = fromJson<bool>(fieldOf(line, 11))};
    if (change.overlay >= header.workspace.overlays.size() || change.unit >= header.units.size()) {
        throw Error("the file is damaged");
    }
    return change;
}

ChangeSet parseIndex(const HostPath& folder, bool withChanges) {
    try {
        LineReader lines(folder / "index");
        ChangeSet set{.header = fromJson<ChangeHeader>(lines.next())};
        if (set.header.version != ChangeHeader().version) {
            throw Error("another version of sandboxd stored them");
        }
        if (!withChanges) {
            return set;
        }
        set.changes.reserve(std::min<std::uint64_t>(set.header.entries, maxTreeEntries));
        while (set.changes.size() < set.header.entries) {
            set.changes.push_back(decodeChange(lines.next(), set.header));
        }
        for (StoredUnit& unit : set.header.units) {
            unit.state = readFile(folder / "units" / unit.sha256, maxUnitBytes);
            if (sha256Hex(unit.state) != unit.sha256) {
                throw Error("what is stored of " + unit.directory + " is damaged");
            }
        }
        return set;
    } catch (const Error& error) {
        throw Error(fmt::format("cannot read the changes in {}: {}", folder.native(), error.what()));
    }
}

} // namespace

void writeIndex(const HostPath& folder, ChangeSet& set) {
    set.tally();
    writeIndex(folder, set.header, [&](std::size_t position) { return set.changes[position]; });
}

void writeIndex(const HostPath& folder, const ChangeHeader& header,
                const std::function<Change(std::size_t)>& changeAt) {
    const HostPath units = folder / "units";
    for (const StoredUnit& unit : header.units) {
        ensureOwnDirectory(units);
        replaceFile(units / unit.sha256, unit.state);
    }
    LineWriter lines(folder / "index");
    lines.add(toJson(header));
    for (std::size_t position = 0; position < header.entries; ++position) {
        lines.add(encodeChange(changeAt(position)));
    }
    lines.commit();
    std::error_code ignored; // what stays is tried again the next time
    for (const auto& entry : std::filesystem::directory_iterator(units, ignored)) {
        if (std::ranges::count(header.units, entry.path().filename().native(), &StoredUnit::sha256) == 0) {
            std::filesystem::remove(entry.path(), ignored);
        }
    }
}

ChangeHeader readIndexHeader(const HostPath& folder) {
    return parseIndex(folder, false).header;
}

ChangeSet readIndex(const HostPath& folder) {
    return parseIndex(folder, true);
}

} // namespace sandboxd::files
