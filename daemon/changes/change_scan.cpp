#include "daemon/changes/change_scan.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/tree/contents.hpp"
#include "daemon/tree/tree.hpp"
#include "daemon/workspace/copy_baseline.hpp"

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

class ChangeScan {
public:
    ChangeScan(const OverlayOutcome& overlay, std::int64_t started, Notices& notices)
        : overlay_(overlay),
          started_(started),
          notices_(notices),
          host_(openWithoutLinks(overlay.host, O_PATH | O_DIRECTORY)),
          written_(listWhole(overlay.directory, {.owner = Owner::Workload, .unentered = overlay.hidden})) {}

    std::vector<Change> run() {
        for (const auto& [path, node] : written_.nodes) {
            consider(path, node);
        }
        if (overlay_.baseline) {
            for (const auto& [path, pair] : overlay_.baseline->copied) {
                if (!written_.nodes.contains(path)) {
                    consider(path, std::nullopt);
                }
            }
        }
        std::vector<Change> sorted;
        sorted.reserve(changes_.size());
        for (auto& [path, change] : changes_) {
            sorted.push_back(std::move(change));
        }
        return sorted;
    }

private:
    Tree listWhole(int root, const ListOptions& options) {
        Tree tree = listTree(root, options);
        if (tree.cut || changes_.size() > maxTreeEntries) {
            throw Error(
                fmt::format("the changes to {} are past the limit of {} paths", overlay_.host.native(), maxTreeEntries),
                "give what is that large a writable mount or scratch");
        }
        for (const auto& path : tree.tooDeep) {
            notices_.add(path, tooDeepRemark() + ", whose changes are not kept");
        }
        for (const auto& path : tree.closed) {
            notices_.add(path, "cannot be read, so changes below it are not kept");
        }
        return tree;
    }

    void consider(const std::string& path, std::optional<Node> after) {
        const auto* pair = baselineOf(path);
        if (isAtOrBelowAny(path, overlay_.hidden) || (pair != nullptr && isUntouched(pair->copy, after))) {
            return;
        }
        try {
            if (isA(after, FileKind::Special)) {
                if (!S_ISCHR(statOf(openBeneath(overlay_.directory, path, O_PATH).get()).st_mode)) {
                    notices_.add(path, "not kept: it is a socket or a FIFO");
                }
                after.reset();
            }
            const auto before = nodeAt(host_.get(), path);
            if (after && after->kind == FileKind::Directory && (!before || before->mode != after->mode)) {
                after->mode |= S_IRUSR | S_IXUSR; // so that what it holds can be reviewed
            }
            if (!isSame(path, before, after)) {
                record({.path = path, .before = before, .after = after, .raced = hasRaced(path, before, after)});
            }
            if (!overlay_.baseline && isA(before, FileKind::Directory) && !isAnyAboveReplaced(path) &&
                (!isA(after, FileKind::Directory) || overlayAttribute(path, "opaque") == "y")) {
                deleteBelow(path);
            }
        } catch (const SystemError& error) {
            if (error.code() != EACCES) {
                throw;
            }
            notices_.add(path, fmt::format("not kept: {}", error.what()));
        }
    }

    /// Everything of the host's below `directory` is gone, unless the workload made it again.
    void deleteBelow(const std::string& directory) {
        replaced_.insert(directory);
        const Tree tree = listWhole(host_.get(), {.below = directory, .unentered = overlay_.hidden});
        std::vector<std::string> movedIn; // moving a directory leaves the ctime of what it holds as it was
        for (const auto& [path, node] : tree.nodes) {
            if (node.kind == FileKind::Directory && node.touched >= started_ && node.touched != node.modified &&
                !isAtOrBelowAny(path, movedIn)) {
                movedIn.push_back(path);
            }
            if (!written_.nodes.contains(path) && !isAtOrBelowAny(path, overlay_.hidden)) {
                const bool raced = hasRaced(path, node, std::nullopt) || isAtOrBelowAny(path, movedIn);
                record({.path = path, .before = node, .raced = raced});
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

    void record(const Change& change) {
        const bool holdsHidden =
            std::ranges::any_of(overlay_.hidden, [&](const auto& hidden) { return isAtOrBelow(hidden, change.path); });
        if (holdsHidden && !isA(change.after, FileKind::Directory)) {
            notices_.add(change.path, "stays as it is, since it holds a hidden path");
        } else {
            changes_.emplace(change.path, change);
        }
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
                sameContents(openRegular(host_.get(), path, Owner::Host).get(),
                             openRegular(overlay_.directory, path, Owner::Workload).get(), after->bytes));
    }

    [[nodiscard]] bool hasRaced(const std::string& path, const std::optional<Node>& before,
                                const std::optional<Node>& after) const {
        if (overlay_.baseline) {
            const auto* pair = baselineOf(path);
            return !isUntouched(pair != nullptr ? std::optional(pair->original) : std::nullopt, before);
        }
        if (before) {
            // A directory's ctime moves with its entries, which answer for themselves.
            const bool removesDirectory = before->kind == FileKind::Directory && !isA(after, FileKind::Directory);
            return !removesDirectory && before->touched >= started_;
        }
        // A file that was copied up, and that the host lacks, was renamed inside or else deleted outside.
        if (!isA(after, FileKind::File) || !overlayAttribute(path, "origin")) {
            return false;
        }
        std::string_view above = path;
        std::optional<Node> directory;
        while (!isA(directory, FileKind::Directory) && !above.empty()) {
            above = parentOf(above);
            directory = nodeAt(host_.get(), above.empty() ? "." : above);
        }
        return directory && directory->touched >= started_;
    }

    /// The first byte, if any, of one of the kernel's marks on an upper entry.
    [[nodiscard]] std::optional<std::string> overlayAttribute(const std::string& path, const std::string& name) const {
        const Fd entry = openBeneath(overlay_.directory, path, O_PATH);
        grantOwner(entry.get(), S_IRUSR);
        std::string value(256, '\0');
        const auto size =
            ::getxattr(procPath(entry.get()).c_str(), ("user.overlay." + name).c_str(), value.data(), value.size());
        return size < 0 ? std::nullopt : std::optional(value.substr(0, size > 0 ? 1 : 0));
    }

    [[nodiscard]] const CopyBaseline::Pair* baselineOf(const std::string& path) const {
        if (!overlay_.baseline) {
            return nullptr;
        }
        const auto found = overlay_.baseline->copied.find(path);
        return found == overlay_.baseline->copied.end() ? nullptr : &found->second;
    }

    const OverlayOutcome& overlay_;
    std::int64_t started_;
    Notices& notices_;
    std::map<std::string, Change> changes_;
    std::set<std::string, std::less<>> replaced_;
    Fd host_;
    Tree written_;
};

} // namespace

std::vector<Change> scanChanges(const OverlayOutcome& overlay, std::chrono::system_clock::time_point started,
                                Notices& notices) {
    return ChangeScan(overlay, std::chrono::nanoseconds(started.time_since_epoch()).count(), notices).run();
}

} // namespace sandboxd::files
