#include "daemon/git/helper/ref_merge.hpp"

#include "common/sys/error.hpp"
#include "common/text/text.hpp"
#include "daemon/git/git_kinds.hpp"
#include "daemon/git/helper/objects.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::git {
namespace {

std::vector<Stash> mergeStashes(const Sides<Refs>& sides) {
    const auto& [base, run, host] = sides;
    if (host.stashes == base.stashes) {
        return run.stashes;
    }
    auto stashes = host.stashes;
    std::erase_if(stashes, [&](const Stash& stash) { return base.hasStash(stash.id) && !run.hasStash(stash.id); });
    std::ranges::copy_if(run.stashes, std::back_inserter(stashes),
                         [&](const Stash& stash) { return !base.hasStash(stash.id) && !host.hasStash(stash.id); });
    return stashes;
}

class RefMerge {
public:
    RefMerge(const Git& git, const Sides<Refs>& sides, const std::string& owner)
        : git_(git), base_(sides.base), run_(sides.run), host_(sides.host), owner_(owner) {}

    /// The `held` names stay as the host has them.
    MergedRefs merge(const std::set<std::string>& held) {
        merged_ = {.refs = host_};
        const auto changed = differences(base_, run_);
        for (const bool deletions : {true, false}) { // first, since they may make room
            for (const auto& name : changed) {
                if (run_[name] != host_[name] && run_[name].has_value() != deletions) {
                    mergeOne(name, held.contains(name));
                }
            }
        }
        return std::move(merged_);
    }

private:
    void mergeOne(const std::string& name, bool held) {
        const bool blocked = held || (run_[name] && collides(merged_.refs.values, name));
        if (!blocked && (host_[name] == base_[name] || runBuiltOnHost(name))) {
            merged_.refs.set(name, run_[name]);
        } else if (!isObjectId(run_[name])) {
            merged_.notices.push_back(
                fmt::format("{} stays as it is, since the host has changed it or works on it; the run {}", name,
                            run_[name] ? "had set it to " + *targetOf(run_[name]) : "had deleted it"));
        } else if (!leadsTo(name, run_[name], host_.resolve(name))) {
            keep(name);
        } else if (!leadsTo(name, base_.resolve(name), run_[name])) {
            merged_.notices.push_back(
                fmt::format("{} stays as it is, since the host has changed it; the run had set it back", name));
        }
    }

    /// A run sees the host's commits as they are made.
    [[nodiscard]] bool runBuiltOnHost(const std::string& name) const {
        return leadsTo(name, host_[name], run_[name]) && leadsTo(name, base_[name], host_[name]) && host_[name];
    }

    /// Whether going from one to the other only adds commits. A tag is never meant to move.
    [[nodiscard]] bool leadsTo(const std::string& name, const RefValue& from, const RefValue& to) const {
        return !name.starts_with("refs/tags/") && isObjectId(to) &&
               (!from || (isObjectId(from) && isAncestor(git_, *from, *to)));
    }

    void keep(const std::string& name) {
        const std::string kept = merged_.keepAside(owner_, name, *run_[name]);
        if (host_[kept]) {
            return;
        }
        std::string notice = fmt::format("both sides changed {}, so the run's is kept as {}", name, kept);
        const std::string merge = shellWords(std::vector<std::string>{"git", "merge", kept});
        const auto heads = headsOf(host_);
        if (std::ranges::any_of(heads,
                                [&](const auto& head) { return head == name || targetOf(host_[head]) == name; })) {
            // Its files are in the work tree by then, where a plain merge would refuse to replace them.
            notice += fmt::format("; to merge it: git add -A && {} --autostash", merge);
        } else if (name.starts_with("refs/heads/")) {
            notice += "; to merge it: " + merge;
        }
        merged_.notices.push_back(std::move(notice));
    }

    const Git& git_;
    const Refs& base_;
    const Refs& run_;
    const Refs& host_;
    const std::string& owner_;
    MergedRefs merged_;
};

/// A worktree must end at the host's commit or, on the run's branch, at the run's: no index fits any other.
bool fitsNoIndex(const Sides<Refs>& sides, const Refs& merged, const std::string& head) {
    const auto endsAs = [&](const Refs& side) {
        return merged[head] == side[head] && merged.resolve(head) == side.resolve(head);
    };
    return !endsAs(sides.host) && !endsAs(sides.run);
}

} // namespace

std::string MergedRefs::keepAside(const std::string& owner, const std::string& name, const std::string& id) {
    for (int number = 1;; ++number) {
        const std::string folder =
            fmt::format("refs/sandboxd/{}{}", owner, number > 1 ? fmt::format("-{}", number) : "");
        std::string aside = fmt::format("{}/{}", folder, name.starts_with("refs/") ? name.substr(5) : name);
        if (!files::isValidRefName(aside) || refs["refs/sandboxd"]) {
            throw Error(fmt::format("both sides changed {}, and the run's cannot be kept as {}", name, aside));
        }
        if (refs[aside] == id) {
            return aside;
        }
        if (!refs[aside] && !collides(refs.values, aside)) {
            refs.set(aside, id);
            kept.push_back({.name = name, .before = refs[name], .after = id, .keptAs = aside});
            return aside;
        }
    }
}

MergedRefs mergeRefs(const Git& git, const Sides<Refs>& sides, const std::set<std::string>& busy,
                     const std::string& owner) {
    std::set<std::string> held;
    const auto holdBranch = [&](const std::string& head) {
        return held.insert(targetOf(sides.host[head]).value_or(head)).second;
    };
    for (const auto& head : busy) {
        held.insert(head);
        holdBranch(head);
    }
    for (;;) {
        MergedRefs merged = RefMerge(git, sides, owner).merge(held);
        bool again = false;
        for (const auto& head : headsOf(sides.host)) {
            if (fitsNoIndex(sides, merged.refs, head)) {
                again = held.insert(head).second || holdBranch(head) || again;
            }
        }
        if (!again) {
            merged.refs.stashes = mergeStashes(sides);
            return merged;
        }
    }
}

MergedRefs restoreRefs(const Sides<Refs>& sides) {
    const auto& [applied, wanted, host] = sides;
    const auto refuse = [](const std::string& name) {
        throw Error(name + " was moved since the apply", "move it back, or keep what was applied");
    };
    MergedRefs merged{.refs = host};
    const auto changed = differences(applied, wanted);
    for (const auto& name : changed) {
        if (host[name] != applied[name] && host[name] != wanted[name]) {
            refuse(name);
        }
        merged.refs.set(name, wanted[name]);
    }
    for (const auto& name : changed) {
        if (wanted[name] && collides(merged.refs.values, name)) {
            throw Error(name + " cannot come back, since a ref above or below it was made since the apply");
        }
    }
    if (applied.stashes != wanted.stashes) {
        if (host.stashes != applied.stashes && host.stashes != wanted.stashes) {
            refuse(stashRef);
        }
        merged.refs.stashes = wanted.stashes;
    }
    for (const auto& head : headsOf(host)) {
        if (fitsNoIndex(sides, merged.refs, head)) {
            refuse(head);
        }
    }
    return merged;
}

std::set<std::string> differences(const Refs& one, const Refs& other) {
    std::set<std::string> names;
    for (const Refs* refs : {&one, &other}) {
        for (const auto& [name, value] : refs->values) {
            if (one[name] != other[name]) {
                names.insert(name);
            }
        }
    }
    return names;
}

std::vector<std::string> headsOf(const Refs& refs) {
    std::vector<std::string> heads;
    for (const auto& [name, value] : refs.values) {
        if (name.substr(files::worktreePrefixOf(name).size()) == "HEAD") {
            heads.push_back(name);
        }
    }
    return heads;
}

} // namespace sandboxd::git
