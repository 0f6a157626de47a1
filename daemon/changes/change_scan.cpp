#include "daemon/changes/change_scan.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/changes/host_history.hpp"
#include "daemon/tree/contents.hpp"
#include "daemon/tree/directory_cursor.hpp"
#include "daemon/tree/tree.hpp"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <fmt/format.h>
#include <set>
#include <sys/xattr.h>

// An upper directory holds what the workload wrote, and says in three ways that something of the host's is gone: a
// whiteout (a device 0:0) in its place, another kind of entry in its place, or an opaque directory above it.
// A copy holds everything, and its baseline says what was touched and what is gone.
namespace sandboxd::files {
namespace {

/// The hidden paths, but for those where the workload had written before they became hidden, as when the user later
/// makes a .env of their own. That work stays pending.
std::vector<std::string> pathsToSkip(const OverlayScan& scan) {
    std::vector<std::string> skipped = scan.spec.hidden;
    for (const Change& change : scan.earlier.changes) {
        if (change.overlay == scan.number && change.isPending() && change.after) {
            std::erase_if(skipped, [&](const std::string& hidden) { return isAtOrBelow(change.path, hidden); });
        }
    }
    return skipped;
}

class ChangeScan {
public:
    explicit ChangeScan(const OverlayScan& scan)
        : scan_(scan),
          layer_(scan.layer),
          skipped_(pathsToSkip(scan)),
          host_(openWithoutLinks(scan.spec.host, O_PATH | O_DIRECTORY), Owner::Host),
          history_(host_.root(), layer_.listing.get(), scan.since),
          written_(listWhole(layer_.files.get(), {.owner = scan.owner})) {}

    ScannedOverlay run() {
        scan_.progress.begin("comparing", written_.nodes.size());
        result_.changes.reserve(layer_.baseline ? 0 : written_.nodes.size());
        for (const auto& [path, node] : written_.nodes) {
            scan_.progress.advance();
            consider(path, node);
        }
        if (layer_.baseline) {
            for (const auto& [path, pair] : layer_.baseline->copied) {
                if (!written_.nodes.contains(path) && !isUnlisted(path)) {
                    consider(path, std::nullopt);
                }
            }
        }
        std::ranges::sort(result_.changes, {}, &Change::path);
        return std::move(result_);
    }

private:
    Tree listWhole(int root, ListOptions options) {
        options.unentered = skipped_;
        options.progress = &scan_.progress;
        Tree tree = listTree(root, options);
        if (tree.cut || result_.changes.size() > maxTreeEntries) {
            throw Error(fmt::format("the changes to {} are past the limit of {} paths", scan_.spec.host.native(),
                                    maxTreeEntries),
                        "put large output in a writable mount or a scratch directory instead");
        }
        for (const auto& path : tree.tooDeep) {
            scan_.notices.add(path, tooDeepRemark() + ", whose changes are not kept");
        }
        for (const auto& path : tree.closed) {
            scan_.notices.add(path, "cannot be read, so changes below it are left out");
        }
        return tree;
    }

    [[nodiscard]] bool isUnlisted(std::string_view path) const { return isAtOrBelowAny(path, written_.closed); }

    void consider(const std::string& path, std::optional<Node> after) {
        const auto* pair = baselineOf(path);
        if (isAtOrBelowAny(path, skipped_) || (pair != nullptr && pair->copy && isUntouched(pair->copy, after))) {
            return;
        }
        try {
            if (isA(after, FileKind::Special)) {
                if (!S_ISCHR(statOf(openWritten(path, O_PATH).get()).st_mode)) {
                    scan_.notices.add(path, "not kept: it is a socket or a FIFO");
                }
                after.reset();
            }
            const auto before = host_.nodeAt(path);
            if (isA(after, FileKind::Directory) && (!before || before->mode != after->mode)) {
                after->mode |= S_IRUSR | S_IXUSR; // so that what it holds can be reviewed
            }
            const bool replaces = !isA(after, FileKind::Directory) ||
                                  (!layer_.baseline && before && overlayAttribute(path, "opaque") == "y");
            const bool inGit = noteForGit(path, after, replaces);
            const bool same = isSame(path, before, after);
            const bool retimed = same && isA(after, FileKind::File) && before->modified != after->modified;
            if (!same && isLeftUnchanged(path, after)) {
                return;
            }
            if (!same || retimed || (inGit && !isA(after, FileKind::Directory))) {
                record({.path = path, .before = before, .after = after, .same = same});
            }
            if (!layer_.baseline && replaces && isA(before, FileKind::Directory) && !isAnyAboveReplaced(path) &&
                !isUnlisted(path)) {
                deleteBelow(path);
            }
        } catch (const SystemError& error) {
            if (error.code() == EACCES) {
                scan_.notices.add(path, fmt::format("left out: {}", error.what()));
            } else if (error.code() != ENOENT || scan_.owner != Owner::Host) { // a live workload may remove anything
                throw;
            }
        }
    }

    /// Whether an earlier mount left this file equal to the host's, and only the host has changed it since.
    [[nodiscard]] bool isLeftUnchanged(const std::string& path, const std::optional<Node>& after) const {
        const Change* earlier = scan_.earlier.find(scan_.number, path);
        return earlier != nullptr && earlier->state == ChangeState::Unchanged && isUntouched(earlier->after, after);
    }

    bool noteForGit(const std::string& path, const std::optional<Node>& after, bool replaces) {
        if (!mayBeInGitDirectory(*layer_.git, path)) {
            return false;
        }
        if (isA(after, FileKind::File)) {
            result_.written.files.push_back(path);
        } else if (replaces) {
            result_.written.removed.push_back(path);
        }
        return true;
    }

    /// Everything of the host's below `directory` is gone, unless the workload made it again.
    void deleteBelow(const std::string& directory) {
        replaced_.insert(directory);
        for (const auto& [path, node] : listWhole(host_.root(), {.below = directory}).nodes) {
            if (!written_.nodes.contains(path) && !isAtOrBelowAny(path, scan_.spec.hidden)) {
                record({.path = path, .before = node});
            }
        }
    }

    [[nodiscard]] bool isAnyAboveReplaced(std::string_view path) const {
        while (!(path = parentOf(path)).empty()) {
            if (replaced_.contains(path)) {
                return true;
            }
        }
        return false;
    }

    void record(Change change) {
        const auto isHeld = [&](const auto& hidden) { return isAtOrBelow(hidden, change.path); };
        if (std::ranges::any_of(skipped_, isHeld) && !isA(change.after, FileKind::Directory)) {
            scan_.notices.add(change.path, "stays as it is, since it holds a hidden path");
            return;
        }
        change.overlay = scan_.number;
        host_.holderOf(change.path);
        change.holderInode = host_.holderInode();
        change.copiedUp = !layer_.baseline && isA(change.after, FileKind::File) && isReadable(*change.after) &&
                          (!change.before || change.before->touched >= scan_.since) &&
                          overlayAttribute(change.path, "origin");
        change.raced = hasRaced(change);
        result_.changes.push_back(std::move(change));
    }

    [[nodiscard]] bool isReadable(const Node& written) const {
        return scan_.owner == Owner::Workload || (written.mode & S_IRUSR) != 0;
    }

    [[nodiscard]] bool isSame(const std::string& path, const std::optional<Node>& before,
                              const std::optional<Node>& after) const {
        if (!before || !after) {
            return !before && !after;
        }
        if (before->kind != after->kind || before->mode != after->mode || before->target != after->target) {
            return false;
        }
        return after->kind != FileKind::File ||
               (before->bytes == after->bytes && (before->mode & S_IRUSR) != 0 &&
                sameContents(openRegular(host_.root(), path, Owner::Host).get(),
                             openRegular(layer_.files.get(), path, scan_.owner).get(), after->bytes));
    }

    bool hasRaced(const Change& change) {
        const auto& before = change.before;
        const bool shown = before && layer_.shown.underlies(change.path, before->touched, change.copiedUp);
        if (!shown && history_.isInOtherDirectory(change.path, before.has_value())) {
            return true;
        }
        if (const Change* earlier = scan_.earlier.findPending(scan_.number, change.path); earlier != nullptr) {
            return earlier->raced || !isUntouched(earlier->before, before) ||
                   (earlier->holderInode != 0 && earlier->holderInode != change.holderInode);
        }
        if (layer_.baseline) {
            const auto* pair = baselineOf(change.path);
            const bool mayBeLost = scan_.powerWasCut && before && (!change.after || change.after->bytes == 0);
            return mayBeLost || !isUntouched(pair != nullptr ? std::optional(pair->original) : std::nullopt, before);
        }
        if (!before) {
            // With no listing, a file that was copied up was renamed inside or else deleted outside.
            const auto existed = history_.existed(change.path);
            return existed ? *existed : change.copiedUp && history_.mayHaveLost(change.path);
        }
        if (scan_.earlier.isReplacedAbove(scan_.number, change.path)) {
            return true; // it came while a whiteout hid its directory
        }
        // A directory's ctime moves with its entries, which answer for themselves.
        return before->touched >= scan_.since && !removesDirectory(before, change.after) && !wasCopiedUpLater(change) &&
               !shown;
    }

    /// An edit in place shows through the overlay at once. A file that replaced another may never have been seen.
    [[nodiscard]] bool wasCopiedUpLater(const Change& change) const {
        if (!change.copiedUp || !isA(change.before, FileKind::File)) {
            return false;
        }
        const auto original = birthOf(openBeneath(host_.root(), change.path, O_PATH).get());
        const auto copy = birthOf(openWritten(change.path, O_PATH).get());
        // A rename moves the ctime alone.
        return original && copy && *original < scan_.since && change.before->touched == change.before->modified &&
               change.before->touched < *copy;
    }

    [[nodiscard]] Fd openWritten(const std::string& path, int flags) const {
        return openUnlocking(layer_.files.get(), path, flags, scan_.owner);
    }

    /// The first byte, if any, of one of the kernel's marks on an upper entry.
    [[nodiscard]] std::optional<std::string> overlayAttribute(const std::string& path, const std::string& name) const {
        const Unlocked entry(openWritten(path, O_PATH), scan_.owner == Owner::Workload ? S_IRUSR : 0);
        std::string value(256, '\0');
        const auto size =
            ::getxattr(procPath(entry.get()).c_str(), ("user.overlay." + name).c_str(), value.data(), value.size());
        return size < 0 ? std::nullopt : std::optional(value.substr(0, size > 0 ? 1 : 0));
    }

    [[nodiscard]] const CopyBaseline::Pair* baselineOf(const std::string& path) const {
        if (!layer_.baseline) {
            return nullptr;
        }
        const auto found = layer_.baseline->copied.find(path);
        return found == layer_.baseline->copied.end() ? nullptr : &found->second;
    }

    const OverlayScan& scan_;
    const OverlayLayer& layer_;
    std::vector<std::string> skipped_;
    ScannedOverlay result_;
    std::set<std::string, std::less<>> replaced_;
    DirectoryCursor host_;
    HostHistory history_;
    Tree written_;
};

} // namespace

ScannedOverlay scanOverlay(const OverlayScan& scan) {
    scan.progress.begin("reading");
    return ChangeScan(scan).run();
}

} // namespace sandboxd::files
