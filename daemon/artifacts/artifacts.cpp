#include "daemon/artifacts/artifacts.hpp"

#include "common/evidence/sha256.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"
#include "daemon/tree/contents.hpp"
#include "daemon/tree/notices.hpp"
#include "daemon/tree/tree.hpp"

#include <cerrno>
#include <fcntl.h>
#include <fmt/format.h>
#include <set>
#include <unistd.h>

namespace sandboxd::files {
namespace {

constexpr std::size_t maxListedArtifacts = 1000;
constexpr std::size_t maxHashedEntries = 100'000;
constexpr std::uint64_t maxHashedBytes = 1 << 30;

Fd makeDirectories(int root, const HostPath& path) {
    Fd directory = duplicate(root);
    for (const auto& name : path) {
        if (::mkdirat(directory.get(), name.c_str(), 0755) < 0 && errno != EEXIST) {
            throwErrno("create", name.native());
        }
        directory = openBeneath(directory.get(), name, O_PATH | O_DIRECTORY);
    }
    return directory;
}

/// Renames over what has the name, so neither a symbolic nor a hard link there is written through.
void deliverArtifact(int file, const Node& node, int destination, const std::string& path, const std::string& draft) {
    const Fd parent = makeDirectories(destination, parentOf(path));
    const Fd copy =
        openBeneath(parent.get(), draft, O_WRONLY | O_CREAT | O_EXCL, (node.mode & 0111) != 0 ? 0755 : 0644);
    try {
        copyContents(file, copy.get(), node.bytes, "the copy");
        checked(::renameat(parent.get(), draft.c_str(), parent.get(), leafOf(path).c_str()), "put the copy in place");
    } catch (const Error&) {
        ::unlinkat(parent.get(), draft.c_str(), 0);
        throw;
    }
}

/// Pays for the bytes that the workload did not have to store: holes, and further names of one file.
class UnstoredAllowance {
public:
    explicit UnstoredAllowance(std::uint64_t bytes) : left_(bytes) {}

    void charge(const Node& file) {
        const bool again = file.links > 1 && seen_.contains(file.inode);
        const std::uint64_t unstored = again ? file.bytes : file.bytes - std::min(file.bytes, file.allocatedBytes);
        if (unstored > left_) {
            throw Error(fmt::format("a {} of {} is more than filesystem.maxWorkspaceMb leaves room for",
                                    again ? "further hard link" : "sparse file", humanBytes(file.bytes)));
        }
        left_ -= unstored;
        if (file.links > 1) {
            seen_.insert(file.inode);
        }
    }

private:
    std::uint64_t left_;
    std::set<std::uint64_t> seen_;
};

std::string digestOfEntry(int root, const std::string& path, const Node& node) {
    try {
        return node.kind == FileKind::File ? hashContents(openRegular(root, path, Owner::Host).get(), node.bytes)
                                           : node.target;
    } catch (const SystemError& error) {
        if (error.code() != EACCES) {
            throw;
        }
        return "unreadable"; // to the workload too
    }
}

} // namespace

Artifacts collectArtifacts(int source, int destination, std::uint64_t budgetBytes) {
    const Tree tree = listTree(source, {.owner = Owner::Workload});
    Artifacts artifacts{.incomplete = tree.cut || !tree.tooDeep.empty() || !tree.closed.empty()};
    Notices notices;
    if (tree.cut) {
        notices.add("the output", fmt::format("entries past the limit of {}, or {} of names, were skipped",
                                              maxTreeEntries, humanBytes(maxTreeNameBytes)));
    }
    for (const auto& path : tree.tooDeep) {
        notices.add(path, tooDeepRemark() + ", which were skipped");
    }
    for (const auto& path : tree.closed) {
        notices.add(path, "skipped: it cannot be read");
    }
    const std::string draft = ".sandboxd-" + unguessableWord();
    UnstoredAllowance allowance(budgetBytes);
    for (const auto& [path, node] : tree.nodes) {
        if (node.kind != FileKind::File) {
            continue;
        }
        try {
            allowance.charge(node);
            const Fd file = openRegular(source, path, Owner::Workload);
            if (destination >= 0) {
                deliverArtifact(file.get(), node, destination, path, draft);
            }
            if (artifacts.listed.size() < maxListedArtifacts) {
                artifacts.listed.push_back({path, node.bytes, hashContents(file.get(), node.bytes)});
            } else {
                ++artifacts.omitted;
            }
        } catch (const Error& error) {
            artifacts.incomplete = true;
            notices.add(path, fmt::format("skipped: {}", error.what()));
        }
    }
    // Last, so that they crowd out no lost file.
    for (const auto& [path, node] : tree.nodes) {
        if (node.kind == FileKind::Link || node.kind == FileKind::Special) {
            notices.add(path, node.kind == FileKind::Link ? "skipped: it is a link" : "skipped: it is no regular file");
        }
    }
    artifacts.notices = notices.lines();
    return artifacts;
}

std::string hashTree(const HostPath& directory) {
    const Fd root = openFile(directory, O_PATH | O_DIRECTORY);
    const Tree tree = listTree(root.get(), {.limit = maxHashedEntries});
    const std::string remedy = "move what the program does not need out of it, or mount that by the policy";
    if (!tree.tooDeep.empty()) {
        throw Error(directory.native() + " " + tooDeepRemark(), remedy);
    }
    std::uint64_t bytes = 0;
    for (const auto& [path, node] : tree.nodes) {
        bytes += node.kind == FileKind::File ? std::min(node.bytes, maxHashedBytes + 1) : 0;
    }
    if (tree.cut || bytes > maxHashedBytes) {
        throw Error(fmt::format("{} holds more than the limit of {} entries or {}", directory.native(),
                                maxHashedEntries, humanBytes(maxHashedBytes)),
                    remedy);
    }
    Sha256 hash;
    for (const auto& [path, node] : tree.nodes) {
        hash.add(fmt::format("{1}{0}{2}{0}{3}{0}", '\0', path, static_cast<int>(node.kind),
                             digestOfEntry(root.get(), path, node)));
    }
    return hash.hex();
}

} // namespace sandboxd::files
