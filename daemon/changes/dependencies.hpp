#pragma once

#include "daemon/changes/change_set.hpp"

#include <functional>

namespace sandboxd::files {

/// Which changes of a set cannot do without which: a file needs its new directory, a directory's removal that of its
/// entries, and the halves of a rename or the parts of a git unit need each other.
class Dependencies {
public:
    /// `Undo` is about the applied changes, in reverse. The others are about the pending ones.
    enum class Purpose { Apply, Discard, Undo };
    Dependencies(const ChangeSet& set, Purpose purpose);

    /// Called with a position and the one that led to it. The search goes on from there if it returns true.
    using Visit = std::function<bool(std::size_t position, std::size_t from)>;
    void visitNeeded(std::size_t position, const Visit& visit) const { spread(needs_, position, visit); }
    void visitDependent(std::size_t position, const Visit& visit) const { spread(neededBy_, position, visit); }

private:
    using Edges = std::vector<std::pair<std::uint32_t, std::uint32_t>>;
    void add(std::size_t dependent, std::size_t needed);
    static void spread(const Edges& edges, std::size_t start, const Visit& visit);

    Edges needs_;
    Edges neededBy_;
};

} // namespace sandboxd::files
