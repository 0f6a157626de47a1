#include "client/review/review.hpp"

#include "client/output/console.hpp"
#include "client/output/pager.hpp"
#include "client/output/question.hpp"
#include "client/review/changes_calls.hpp"
#include "client/review/decisions.hpp"
#include "client/review/diff_view.hpp"
#include "client/review/listing_text.hpp"
#include "client/review/outcomes.hpp"
#include "common/json/codec.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <map>

namespace sandboxd::client {
namespace {

void sayStillPending(const std::string& id) {
    printLine(fmt::format("The changes are still pending; go on with: sandboxctl changes review {}", id));
}

/// One pass over a listing. Nothing is applied or discarded before `carryOut`, so Ctrl-C loses only the answers.
class Review {
public:
    Review(Connection& daemon, const std::string& id)
        : daemon_(daemon),
          diff_(fetchDiff(daemon, {.id = id, .details = true})),
          listing_(diff_.changes, diff_.repositories, {}),
          decisions_(listing_.entries().size(), Decision::Skip) {}

    [[nodiscard]] const Listing& listing() const { return listing_; }

    int walk() {
        print(fmt::format("{}: {}", paint(diff_.runId, Tone::Strong), summaryText(listing_)));
        std::ranges::for_each(diff_.notices, say);
        for (std::size_t place = 0; place < decisions_.size();) {
            place = askAbout(place);
        }
        return carryOut();
    }

    /// As `changes apply` does: what is flagged or in conflict stays pending.
    int applyAll() {
        requireUnchanged();
        return apply({.id = diff_.runId});
    }

    void discardAll() {
        requireUnchanged();
        showOutcome(discardChanges(daemon_, {.id = diff_.runId}));
    }

private:
    [[nodiscard]] std::vector<Answer> answersAt(std::size_t place) const {
        const ListingEntry& entry = listing_.entries()[place];
        std::vector<Answer> answers{{"view", "show the contents"}};
        if (entry.hasConflict() && entry.repository == nullptr) {
            answers.push_back({"overwrite", "write it to the host, overwriting what changed there"});
        }
        if (!entry.hasConflict() || entry.isIgnored()) {
            answers.push_back({"apply", "write it to the host"});
        }
        answers.insert(answers.end(),
                       {{"skip", "leave it pending"},
                        {"discard", "forget it for good"},
                        {"rest", "apply this and the rest, except files that are flagged or in conflict"}});
        if (place > 0) {
            answers.push_back({"back", "ask about the previous one again"});
        }
        answers.push_back(
            {"quit", "carry out the answers so far, and leave the rest pending; Ctrl-C carries out none"});
        return answers;
    }

    /// Returns the place to ask about next.
    std::size_t askAbout(std::size_t place) {
        const ListingEntry& entry = listing_.entries()[place];
        print(fmt::format("\n{} {}\n{}", paint(fmt::format("{}/{}", place + 1, decisions_.size()), Tone::Strong),
                          paint("in " + entry.directory, Tone::Faint), entryText(entry)));
        decisions_[place] = Decision::Skip;
        switch (ask(answersAt(place)).value_or('q')) {
        case 'v':
            view(entry);
            return place;
        case 'b':
            return place - 1;
        case 'r':
            for (; place < decisions_.size(); ++place) {
                const ListingEntry& next = listing_.entries()[place];
                const bool needsAnswer = next.isFlagged() || (next.hasConflict() && !next.isIgnored());
                decisions_[place] = needsAnswer ? Decision::Skip : Decision::Apply;
            }
            return place;
        case 'q':
            return decisions_.size();
        case 'a':
            decisions_[place] = Decision::Apply;
            break;
        case 'o':
            decisions_[place] = Decision::Overwrite;
            break;
        case 'd':
            decisions_[place] = Decision::Discard;
            break;
        default:
            break;
        }
        return place + 1;
    }

    std::string patchOf(const ListingEntry& entry, std::vector<std::string>& notices) {
        const auto paths = listing_.pathsOf([&entry](const ListingEntry& other) { return &other == &entry; });
        return readablePatch(daemon_, diff_.runId, paths, notices);
    }

    /// A file's contents, or the files of what is folded.
    void view(const ListingEntry& entry) {
        std::vector<std::string> notices;
        std::string text;
        if (entry.kind == ListingEntry::Kind::File) {
            text = patchOf(entry, notices);
            if (!diff_.digest) {
                viewed_[&entry] = text;
            }
        } else {
            std::vector<rpc::ChangedPath> changes;
            changes.reserve(entry.changes.size());
            for (const rpc::ChangedPath* change : entry.changes) {
                changes.push_back(*change);
            }
            text = listingText(Listing(changes, {}, {.all = true}));
        }
        page(text.empty() ? "There are no contents to show.\n" : text);
        std::ranges::for_each(notices, say);
    }

    /// A named sandbox, or a run that was continued, can write while the user reads.
    void requireUnchanged() {
        const auto contentsOf = [](rpc::ChangesDiff diff) {
            for (rpc::ChangedPath& change : diff.changes) {
                change = {.directory = change.directory, .path = change.path, .after = change.after};
            }
            return toJson(diff.changes);
        };
        const rpc::ChangesDiff now = fetchDiff(daemon_, {.id = diff_.runId});
        const auto differs = [this](const auto& viewed) {
            std::vector<std::string> saidBefore;
            return patchOf(*viewed.first, saidBefore) != viewed.second;
        };
        if ((diff_.digest && now.digest != diff_.digest) || contentsOf(now) != contentsOf(diff_) ||
            std::ranges::any_of(viewed_, differs)) {
            throw Error(
                fmt::format("the changes of {} are no longer those that were shown, so nothing was done", diff_.runId),
                "review them again");
        }
    }

    [[nodiscard]] std::vector<std::vector<HostPath>> pathsFor(Decision decision) const {
        return inPortions(pathsDecided(listing_, decisions_, decision));
    }

    int apply(rpc::ChangesApplyRequest request) {
        const rpc::ChangesApplied result = applyChanges(daemon_, std::move(request));
        showOutcome(result);
        return result.refused.empty() ? 0 : 1;
    }

    int carryOut() {
        printLine();
        if (std::ranges::all_of(decisions_, [](Decision decision) { return decision == Decision::Skip; })) {
            sayStillPending(diff_.runId);
            return 0;
        }
        requireUnchanged();
        const std::vector<std::string> left = checkDecisions(daemon_, diff_.runId, listing_, decisions_);
        int exitCode = 0;
        for (const Decision decision : {Decision::Apply, Decision::Overwrite}) {
            bool flagged = false;
            for (std::size_t place = 0; place < decisions_.size(); ++place) {
                flagged = flagged || (decisions_[place] == decision && listing_.entries()[place].isFlagged());
            }
            for (auto& paths : pathsFor(decision)) {
                exitCode |= apply({.id = diff_.runId,
                                   .paths = std::move(paths),
                                   .includeFlagged = flagged,
                                   .overwrite = decision == Decision::Overwrite});
            }
        }
        for (auto& paths : pathsFor(Decision::Discard)) {
            showOutcome(discardChanges(daemon_, {.id = diff_.runId, .paths = std::move(paths)}));
        }
        for (const std::string& path : left) {
            say(fmt::format("the change to {} itself stays pending, since a change below it got another answer",
                            printable(path)));
        }
        return exitCode;
    }

    Connection& daemon_;
    rpc::ChangesDiff diff_;
    Listing listing_;
    Decisions decisions_;
    /// The patches that were shown, where no digest vouches for them.
    std::map<const ListingEntry*, std::string> viewed_;
};

} // namespace

int reviewChanges(Connection& daemon, const std::string& id) {
    if (!canAsk()) {
        throw Error("a review needs a terminal", "in a script, use: sandboxctl changes diff, apply and discard");
    }
    Review review(daemon, id);
    if (review.listing().entries().empty()) {
        printLine("No changes are pending.");
        return 0;
    }
    return review.walk();
}

int offerReview(Connection& daemon, const std::string& id) {
    if (std::ranges::count(fetchPending(daemon), id, &rpc::PendingChanges::runId) == 0) {
        return 0;
    }
    if (!canAsk()) {
        say("its changes are pending; see them with: sandboxctl changes diff " + id);
        return 0;
    }
    Review review(daemon, id);
    print(listingText(review.listing()) + summaryText(review.listing()));
    dropTypedAhead();
    switch (ask({{"review", "decide file by file"},
                 {"apply", "write them to the host, except files that are flagged or in conflict"},
                 {"keep", "leave them pending"},
                 {"discard", "forget them for good"}})
                .value_or('k')) {
    case 'r':
        return review.walk();
    case 'a':
        return review.applyAll();
    case 'd':
        review.discardAll();
        return 0;
    default:
        sayStillPending(id);
        return 0;
    }
}

std::vector<std::string> pendingHere(Connection& daemon) {
    const HostPath here = std::filesystem::current_path();
    // From the top of a work tree, a run in one of its subdirectories is of this project too.
    std::error_code ignored;
    const bool isTop = exists(here / ".git", ignored);
    const auto isHere = [&](const HostPath& directory) {
        return isWithin(here.native(), directory.native()) || (isTop && isWithin(directory.native(), here.native()));
    };
    std::vector<std::string> ids;
    for (const rpc::PendingChanges& pending : fetchPending(daemon)) {
        if (std::ranges::any_of(pending.directories, isHere)) {
            ids.insert(ids.begin(), pending.runId);
        }
    }
    return ids;
}

} // namespace sandboxd::client
