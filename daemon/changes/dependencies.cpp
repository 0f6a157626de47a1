#include "daemon/changes/dependencies.hpp"

#include <algorithm>
#include <map>

namespace sandboxd::files {

Dependencies::Dependencies(const ChangeSet& set, Purpose purpose) {
    const bool undo = purpose == Purpose::Undo;
    const ChangeState state = undo ? ChangeState::Applied : ChangeState::Pending;
    const auto find = [&](const Change& near, std::string_view path) {
        const auto position = path.empty() ? std::nullopt : set.positionOf(near.overlay, path);
        return position && set.changes[*position].state == state ? position : std::nullopt;
    };
    std::map<std::uint32_t, std::size_t> firstOfUnit;
    for (std::size_t position = 0; position < set.changes.size(); ++position) {
        const Change& change = set.changes[position];
        if (change.state != state) {
            continue;
        }
        if (change.unit) {
            const std::size_t first = firstOfUnit.try_emplace(*change.unit, position).first->second;
            add(position, first);
            add(first, position);
            continue;
        }
        if (const auto parent = find(change, parentOf(change.path))) {
            const auto& from = undo ? set.changes[*parent].after : set.changes[*parent].before;
            const auto& to = undo ? set.changes[*parent].before : set.changes[*parent].after;
            if (makesDirectory(from, to)) {
                add(position, *parent);
            } else if (removesDirectory(from, to)) {
                add(*parent, position);
            }
        }
        if (const auto target = find(change, change.movedTo)) {
            if (change.isRename() || purpose == Purpose::Apply) {
                add(position, *target);
            }
            if (change.isRename()) {
                add(*target, position);
            }
        }
    }
    std::ranges::sort(needs_);
    std::ranges::sort(neededBy_);
}

void Dependencies::add(std::size_t dependent, std::size_t needed) {
    needs_.emplace_back(dependent, needed);
    neededBy_.emplace_back(needed, dependent);
}

void Dependencies::spread(const Edges& edges, std::size_t start, const Visit& visit) {
    for (std::vector<std::size_t> waiting{start}; !waiting.empty();) {
        const std::size_t from = waiting.back();
        waiting.pop_back();
        for (const auto& edge : std::ranges::equal_range(edges, from, {}, &Edges::value_type::first)) {
            if (visit(edge.second, from)) {
                waiting.push_back(edge.second);
            }
        }
    }
}

} // namespace sandboxd::files
