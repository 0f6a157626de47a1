#include "client/review/decisions.hpp"

#include "client/review/changes_calls.hpp"
#include "common/sys/error.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <set>

namespace sandboxd::client {
namespace {

[[noreturn]] void throwInseparable(std::string_view verb, std::string_view chosen, std::string_view other) {
    throw Error(
        fmt::format("to {0} {1} would also {0} {2}, so nothing was done", verb, printable(chosen), printable(other)),
        "review again, and give both the same answer");
}

class DecisionCheck {
public:
    DecisionCheck(Connection& daemon, const std::string& id, const Listing& listing, const Decisions& decisions)
        : daemon_(daemon), id_(id) {
        for (std::size_t place = 0; place < decisions.size(); ++place) {
            for (const rpc::ChangedPath* change : listing.entries()[place].changes) {
                decided_.emplace(absolutePath(*change), Decided{change, decisions[place]});
            }
        }
    }

    /// Only the daemon knows all that a change needs, such as the new name of the file that it replaces.
    void checkApply(const std::vector<HostPath>& paths, Decision decision) {
        for (const rpc::ChangedPath& change : selectedBy(paths)) {
            const auto found = decided_.find(absolutePath(change));
            if (found == decided_.end()) {
                continue;
            }
            Decided& other = found->second;
            const bool overwritten = decision == Decision::Overwrite && other.change->conflict;
            if (other.decision != Decision::Overwrite && (other.decision != Decision::Apply || overwritten)) {
                throwInseparable(overwritten ? "overwrite" : "apply", causeOf(found->first, paths).native(),
                                 found->first);
            }
            other.reached = true;
        }
    }

    /// A directory cannot go while it keeps an entry, so discarding the entry's deletion discards the directory's, and
    /// with it the file that took the directory's place.
    void checkDiscard(const std::vector<HostPath>& paths) {
        const std::set<std::string, std::less<>> named(paths.begin(), paths.end());
        for (auto& [path, own] : decided_) {
            std::string_view top = path;
            while (!top.empty() && !named.contains(top)) {
                top = parentOf(top);
            }
            if (top.empty()) {
                continue;
            }
            own.reached = true;
            if (const auto& target = own.change->renamedTo) { // the daemon discards both halves
                if (const auto half = decided_.find((own.change->directory / *target).native());
                    half != decided_.end()) {
                    half->second.reached = true;
                }
            }
            for (std::string_view step = parentOf(top); !step.empty(); step = parentOf(step)) {
                const auto above = decided_.find(step);
                if (above == decided_.end() || !removesDirectory(*above->second.change)) {
                    continue;
                }
                if (above->second.decision != Decision::Discard) {
                    throwInseparable("discard", path, step);
                }
                above->second.reached = true;
            }
        }
    }

    /// Any part of a repository reaches all of it.
    [[nodiscard]] std::vector<std::string> unreached() const {
        std::vector<std::string> paths;
        for (const auto& [path, one] : decided_) {
            if (one.decision != Decision::Skip && !one.reached && !one.change->inRepository.value_or(false)) {
                paths.push_back(path);
            }
        }
        return paths;
    }

private:
    struct Decided {
        const rpc::ChangedPath* change;
        Decision decision;
        bool reached = false;
    };

    static bool removesDirectory(const rpc::ChangedPath& change) {
        const auto isDirectory = [](const auto& version) {
            return version && version->kind == rpc::FileKind::Directory;
        };
        return isDirectory(change.before) && !isDirectory(change.after);
    }

    std::vector<rpc::ChangedPath> selectedBy(const std::vector<HostPath>& paths) {
        return fetchDiff(daemon_, {.id = id_, .paths = paths}).changes;
    }

    /// The one of `paths` that brings `needed` in, found by halving.
    HostPath causeOf(const std::string& needed, std::vector<HostPath> paths) {
        while (paths.size() > 1) {
            const auto middle = paths.begin() + (std::ssize(paths) / 2);
            if (std::ranges::count(selectedBy(std::vector(paths.begin(), middle)), needed, absolutePath) != 0) {
                paths.erase(middle, paths.end());
            } else {
                paths.erase(paths.begin(), middle);
            }
        }
        return paths.front();
    }

    Connection& daemon_;
    const std::string& id_;
    std::map<std::string, Decided, std::less<>> decided_;
};

} // namespace

std::vector<HostPath> pathsDecided(const Listing& listing, const Decisions& decisions, Decision decision) {
    return listing.pathsOf([&](const ListingEntry& entry) {
        return decisions[static_cast<std::size_t>(&entry - listing.entries().data())] == decision;
    });
}

std::vector<std::string> checkDecisions(Connection& daemon, const std::string& id, const Listing& listing,
                                        const Decisions& decisions) {
    if (std::ranges::adjacent_find(decisions, std::not_equal_to()) == decisions.end()) {
        return {};
    }
    DecisionCheck check(daemon, id, listing, decisions);
    for (const Decision decision : {Decision::Apply, Decision::Overwrite}) {
        for (const auto& portion : inPortions(pathsDecided(listing, decisions, decision))) {
            check.checkApply(portion, decision);
        }
    }
    check.checkDiscard(pathsDecided(listing, decisions, Decision::Discard));
    return check.unreached();
}

} // namespace sandboxd::client
