#include "daemon/git/git_baseline.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/git/git_files.hpp"
#include "daemon/git/git_kinds.hpp"
#include "daemon/tree/tree.hpp"

#include <cerrno>
#include <deque>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::files {
namespace {

/// Past this many, large files are read at once, so that many worktrees do not use up the daemon's descriptors.
constexpr std::size_t maxHeldGitFiles = 8;

/// Whether the directory at `path` of a git directory may hold what is merged.
bool leadsToMergedFiles(const std::string& path, GitLogs logs) {
    const std::string folder = path + "/";
    const auto own = std::string_view(folder).substr(worktreePrefixOf(folder).size());
    return own.empty() || folder == "worktrees/" || own.starts_with("refs/") || folder == "logs/" ||
           folder == "logs/refs/" || (logs == GitLogs::All && own.starts_with("logs/"));
}

/// Nothing for what the host's git removed a moment ago.
Fd openIfPresent(int directory, const std::string& path) {
    try {
        return openBeneath(directory, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    } catch (const SystemError& error) {
        if (error.code() != ENOENT) {
            throw;
        }
        return {};
    }
}

void takeGitFile(int directory, const std::string& path, GitBaseline::Directory& into) {
    Fd file = openIfPresent(directory, path);
    if (!file || !S_ISREG(statOf(file.get()).st_mode)) {
        return;
    }
    const GitFileKind kind = gitFileKind(path);
    if ((kind == GitFileKind::Index || kind == GitFileKind::PackedRefs) && into.held.size() < maxHeldGitFiles) {
        into.held[path] = std::make_shared<Fd>(std::move(file));
    } else {
        into.texts[path] = readAll(file.get(), path, maxGitSnapshotBytes);
    }
}

} // namespace

bool isMergedGitFile(std::string_view path) {
    using enum GitFileKind;
    const GitFileKind kind = gitFileKind(path);
    return kind == Ref || kind == PackedRefs || kind == Index || kind == Shallow || kind == Unfinished ||
           path == "logs/refs/stash";
}

GitBaseline::Directory readGitDirectory(int directory, GitLogs logs) {
    const auto objects = nodeIn(directory, "objects");
    if (nodeIn(directory, "reftable") || !objects || objects->kind != FileKind::Directory) {
        throw Error("its refs are in a reftable, or its objects are behind a link");
    }
    GitBaseline::Directory found;
    for (std::deque<std::string> waiting{""}; !waiting.empty(); waiting.pop_front()) {
        Fd folder = openIfPresent(directory, waiting.front().empty() ? "." : waiting.front());
        if (!folder || !S_ISDIR(statOf(folder.get()).st_mode)) {
            continue;
        }
        for (const auto& entry : readDirectory(std::move(folder))) {
            const std::string path = joined(waiting.front(), entry.name);
            if ((entry.mayBeDirectory || entry.mayBeLink) && leadsToMergedFiles(path, logs)) {
                waiting.push_back(path);
            }
            if (path != "packed-refs" &&
                (isMergedGitFile(path) || (logs == GitLogs::All && gitFileKind(path) == GitFileKind::Reflog))) {
                takeGitFile(directory, path, found);
            }
        }
    }
    // Last, as git does: a ref that is being packed leaves its own file only once it is in here.
    takeGitFile(directory, "packed-refs", found);
    if (!found.texts.contains("HEAD")) {
        throw Error("it has no HEAD");
    }
    return found;
}

GitSnapshot GitBaseline::Directory::read() const {
    GitSnapshot snapshot = texts;
    for (const auto& [path, file] : held) {
        // Opened anew, since several threads may read it.
        snapshot[path] = readAll(openFile(procPath(file->get()), O_RDONLY).get(), path, maxGitSnapshotBytes);
    }
    return snapshot;
}

GitBaseline GitBaseline::take(const HostPath& host) {
    GitBaseline baseline;
    std::deque<std::string> waiting{isGitDirectory(host) ? "" : ".git"};
    for (; !waiting.empty(); waiting.pop_front()) {
        const std::string& path = waiting.front();
        try {
            const Fd directory = openWithoutLinks(path.empty() ? host : host / path, O_PATH | O_DIRECTORY);
            std::string container = path; // a submodule's name may hold slashes
            if (isGitDirectory(host / path)) {
                baseline.directories[path] = readGitDirectory(directory.get());
                container = joined(path, "modules");
            }
            for (const auto& name : namesIn(host / container)) {
                waiting.push_back(joined(container, name));
            }
        } catch (const Error&) {
            continue;
        }
    }
    return baseline;
}

// The file `directories` has the texts. What is held gets a file of its own, so that loading reads none of it.
void GitBaseline::save(const HostPath& folder) const {
    const auto write = [&](const std::string& name, std::string_view bytes) {
        writeAll(openFile(folder / name, O_WRONLY | O_CREAT | O_EXCL, 0600).get(), bytes, folder.native());
    };
    ensureOwnDirectory(folder);
    for (const std::string& name : namesIn(folder)) {
        ::unlink((folder / name).c_str()); // other workspaces may have links to it
    }
    GitSnapshot encoded;
    std::size_t count = 0;
    for (const auto& [path, directory] : directories) {
        GitSnapshot storedAs;
        for (const auto& [name, file] : directory.held) {
            const std::string bytes = readFile(procPath(file->get()), maxGitSnapshotBytes);
            storedAs[name] = fmt::format("{}-{}", count++, bytes.size());
            write(storedAs[name], bytes);
        }
        encoded[path] = encodeSnapshots({&directory.texts, &storedAs});
    }
    write("directories", encodeSnapshots({&encoded}));
}

GitBaseline GitBaseline::load(const HostPath& folder) {
    GitBaseline baseline;
    try {
        const auto encoded = decodeSnapshots(readFile(folder / "directories", maxGitSnapshotBytes), 1);
        for (const auto& [path, bytes] : encoded.front()) {
            std::vector<GitSnapshot> parts = decodeSnapshots(bytes, 2);
            Directory& directory = baseline.directories[path];
            directory.texts = std::move(parts.front());
            for (const auto& [name, stored] : parts.back()) {
                Fd file = openFile(folder / stored, O_RDONLY);
                if (!stored.ends_with(fmt::format("-{}", statOf(file.get()).st_size))) {
                    return {}; // cut short by a power failure
                }
                directory.held[name] = std::make_shared<Fd>(std::move(file));
            }
        }
    } catch (const Error&) {
        return {};
    }
    return baseline;
}

} // namespace sandboxd::files
