#include "daemon/workspace/overlay_copy.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/tree/contents.hpp"
#include "daemon/tree/tree.hpp"
#include "daemon/workspace/json_lines.hpp"

#include <cerrno>
#include <fcntl.h>
#include <fmt/format.h>
#include <ranges>
#include <unistd.h>

namespace sandboxd::files {
namespace {

class OverlayCopy {
public:
    OverlayCopy(const HostPath& host, int destination, const std::vector<std::string>& hidden,
                const CopyBaseline& earlier, const KeptPaths& kept)
        : host_(openWithoutLinks(host, O_PATH | O_DIRECTORY)),
          destination_(destination),
          hidden_(hidden),
          earlier_(earlier),
          kept_(kept),
          wanted_(listTree(host_.get(), {.unentered = hidden})) {
        if (wanted_.cut || !wanted_.tooDeep.empty()) {
            throw Error(fmt::format("cannot copy {} in place of an overlay: it {}", host.native(),
                                    wanted_.cut ? fmt::format("holds more than the limit of {} entries", maxTreeEntries)
                                                : tooDeepRemark()),
                        "use a smaller directory, or leave parts out with filesystem.hide");
        }
    }

    CopyBaseline make(const Progress& progress) {
        removeOutdated();
        CopyBaseline baseline;
        for (const auto& [path, node] : wanted_.nodes) {
            progress.check();
            if (!kept_.contains(path) && copyEntry(path, node)) {
                baseline.copied[path].original = node;
            }
        }
        // Backwards, since a directory's mode may close it.
        for (auto& [path, pair] : std::views::reverse(baseline.copied)) {
            pair.copy = finishEntry(path, pair.original);
        }
        for (const auto& [path, original] : kept_) {
            if (original) {
                baseline.copied[path].original = *original;
            }
        }
        return baseline;
    }

private:
    [[nodiscard]] Unlocked openHolder(const std::string& path) const {
        return {openUnlocking(destination_, parentOf(path), O_PATH | O_DIRECTORY, Owner::Workload), S_IRWXU};
    }

    void removeOutdated() const {
        const Tree present = listTree(destination_, {.owner = Owner::Workload});
        for (const auto& [path, node] : std::views::reverse(present.nodes)) {
            const auto wanted = wanted_.nodes.find(path);
            const auto pair = earlier_.copied.find(path);
            const bool current = wanted != wanted_.nodes.end() &&
                                 (node.kind == FileKind::Directory
                                      ? wanted->second.kind == FileKind::Directory
                                      : pair != earlier_.copied.end() && isUntouched(pair->second.copy, node) &&
                                            isUntouched(pair->second.original, wanted->second));
            if (!current && !kept_.contains(path) &&
                ::unlinkat(openHolder(path).get(), leafOf(path).c_str(),
                           node.kind == FileKind::Directory ? AT_REMOVEDIR : 0) < 0 &&
                errno != ENOTEMPTY) {
                throwErrno("remove the copy of", path);
            }
        }
    }

    /// False for what the copy cannot hold: sockets, FIFOs, files that are unreadable or gone, and what lies where the
    /// workload has something else.
    [[nodiscard]] bool copyEntry(const std::string& path, const Node& node) const {
        if (!isA(nodeAt(destination_, parentOf(path), Owner::Workload), FileKind::Directory)) {
            return false;
        }
        const Unlocked parent = openHolder(path);
        const std::string name = leafOf(path);
        if (const auto present = nodeIn(parent.get(), name)) {
            return (present->kind == FileKind::Directory) == (node.kind == FileKind::Directory);
        }
        if (node.kind == FileKind::Directory) {
            checked(::mkdirat(parent.get(), name.c_str(), 0700), "copy", path);
        } else if (node.kind == FileKind::Link) {
            checked(::symlinkat(node.target.c_str(), parent.get(), name.c_str()), "copy", path);
        } else if (isAtOrBelowAny(path, hidden_)) {
            openBeneath(parent.get(), name, O_WRONLY | O_CREAT | O_EXCL, 0600);
        } else if (node.kind == FileKind::Special) {
            return false;
        } else {
            Fd original;
            try {
                original = openRegular(host_.get(), path, Owner::Host);
            } catch (const SystemError& error) {
                if (error.code() == EACCES || error.code() == ENOENT) {
                    return false;
                }
                throw;
            }
            const Fd copy = openBeneath(parent.get(), name, O_WRONLY | O_CREAT | O_EXCL, 0600);
            copyContents(original.get(), copy.get(), node.bytes, path);
        }
        return true;
    }

    /// Times are kept so that build tools don't take everything for new.
    [[nodiscard]] std::optional<Node> finishEntry(const std::string& path, const Node& node) const {
        const Unlocked parent = openHolder(path);
        const std::string name = leafOf(path);
        setModified(parent.get(), name, node.modified);
        if (node.kind != FileKind::Link) {
            checked(::fchmodat(parent.get(), name.c_str(), node.mode, 0), "set the mode of", path);
        }
        return nodeIn(parent.get(), name);
    }

    Fd host_;
    int destination_;
    const std::vector<std::string>& hidden_;
    const CopyBaseline& earlier_;
    const KeptPaths& kept_;
    Tree wanted_;
};

} // namespace

std::shared_ptr<const CopyBaseline> copyForOverlay(const HostPath& host, int destination,
                                                   const std::vector<std::string>& hidden, const Progress& progress,
                                                   const CopyBaseline& earlier, const KeptPaths& kept) {
    try {
        return std::make_shared<CopyBaseline>(OverlayCopy(host, destination, hidden, earlier, kept).make(progress));
    } catch (const SystemError& error) {
        if (error.code() != ENOSPC) {
            throw;
        }
        throw Error("a copy of " + host.native() + " has to stand in for an overlay, and does not fit in the workspace",
                    "raise filesystem.maxWorkspaceMb, or leave parts out with filesystem.hide");
    }
}

void writeBaseline(const HostPath& file, const CopyBaseline& baseline) {
    LineWriter lines(file);
    lines.add(baseline.copied.size());
    for (const auto& [path, pair] : baseline.copied) {
        lines.add(Json::array({toJson(path), encodeNode(pair.original), encodeNode(pair.copy)}));
    }
    lines.commit();
}

std::shared_ptr<const CopyBaseline> readBaseline(const HostPath& file) {
    auto baseline = std::make_shared<CopyBaseline>();
    LineReader lines(file);
    for (auto left = fromJson<std::size_t>(lines.next()); left > 0; --left) {
        const Json line = lines.next();
        baseline->copied[fromJson<std::string>(fieldOf(line, 0))] = {decodeNode(fieldOf(line, 1)).value_or(Node{}),
                                                                     decodeNode(fieldOf(line, 2))};
    }
    return baseline;
}

} // namespace sandboxd::files
