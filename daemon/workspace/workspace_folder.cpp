#include "daemon/workspace/workspace_folder.hpp"

#include "common/evidence/sha256.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/tree/directory_cursor.hpp"
#include "daemon/tree/whole_tree.hpp"
#include "daemon/workspace/json_lines.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <fcntl.h>
#include <fmt/format.h>
#include <fstream>
#include <sys/file.h>
#include <thread>
#include <unistd.h>

namespace sandboxd::files {

const std::string& currentBoot() {
    static const std::string boot = [] {
        std::string id;
        std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
        return id;
    }();
    return boot;
}

bool WorkspaceFolder::isUnused() const {
    const auto exists = [](const HostPath& path) { return ::access(path.c_str(), F_OK) == 0 || errno != ENOENT; };
    return std::ranges::none_of(std::array{path_ / "workspace", path_ / "index", scratch(), overlay(0) / "files"},
                                exists);
}

WorkspaceManifest WorkspaceFolder::readManifest() const {
    try {
        auto manifest = fromJson<WorkspaceManifest>(LineReader(path_ / "workspace").next());
        if (manifest.version != WorkspaceManifest().version) {
            throw Error("another version of sandboxd made it");
        }
        return manifest;
    } catch (const Error& error) {
        throw Error(fmt::format("cannot read the workspace in {}: {}", path_.native(), error.what()));
    }
}

void WorkspaceFolder::writeManifest(const WorkspaceManifest& manifest) const {
    LineWriter lines(path_ / "workspace");
    lines.add(toJson(manifest));
    lines.commit();
}

Fd WorkspaceFolder::lock(const Progress& progress) const {
    using namespace std::chrono_literals;
    Fd file = openFile(path_ / "lock", O_RDONLY | O_CREAT, 0600);
    const auto deadline = std::chrono::steady_clock::now() + 30s;
    while (::flock(file.get(), LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK) {
            throwErrno("lock", path_.native());
        }
        if (std::chrono::steady_clock::now() > deadline) {
            throw Error(fmt::format("the files of {} are still mounted", path_.filename().native()),
                        "a process of its last start has not ended; try again once it has");
        }
        progress.check();
        std::this_thread::sleep_for(2ms);
    }
    return file;
}

bool WorkspaceFolder::holdsCopy(std::size_t number) const {
    return std::filesystem::exists(overlay(number) / "baseline");
}

HostPath WorkspaceFolder::layer(std::optional<std::size_t> number, const SandboxPath& inside, mode_t mode) const {
    HostPath path = number ? overlay(*number) : scratch() / sha256Hex(inside.string()).substr(0, 16);
    makeLayer(path, mode);
    return path;
}

void WorkspaceFolder::makeLayer(const HostPath& layer, mode_t mode) {
    ensureOwnDirectory(layer);
    ensureOwnDirectory(layer / "work");
    const HostPath files = layer / "files";
    if (::mkdir(files.c_str(), 0700) == 0) {
        checked(::chmod(files.c_str(), mode), "set the mode of", files.native());
    } else if (errno != EEXIST) {
        throwErrno("create", files.native());
    }
}

Fd WorkspaceFolder::openFiles(std::size_t number) const {
    const HostPath layer = overlay(number);
    if (!std::filesystem::exists(layer / "files") ||
        (std::filesystem::exists(layer / "copying") && !holdsCopy(number))) {
        return {};
    }
    return openFile(layer / "files", O_PATH | O_DIRECTORY | O_NOFOLLOW);
}

OverlayLayer WorkspaceFolder::openLayer(std::size_t number, std::int64_t since) const {
    return {.files = openFiles(number),
            .baseline = holdsCopy(number) ? readBaseline(overlay(number) / "baseline") : nullptr,
            .listing = std::make_shared<HostListing>(HostListing::read(overlay(number) / "listing", since)),
            .git = std::make_shared<GitBaseline>(GitBaseline::load(gitBaseline(number))),
            .shown = ShownVersions::read(overlay(number) / "shown")};
}

void WorkspaceFolder::noteCopiesMoved(const WorkspaceFolder& original) const {
    for (std::size_t number = 0, count = readManifest().overlays.size(); number < count; ++number) {
        if (!holdsCopy(number)) {
            continue;
        }
        CopyBaseline baseline = *readBaseline(overlay(number) / "baseline");
        DirectoryCursor before(original.openFiles(number), Owner::Workload, S_IXUSR);
        DirectoryCursor after(openFiles(number), Owner::Workload, S_IXUSR);
        for (auto& [path, pair] : baseline.copied) {
            pair.copy = pair.copy && isUntouched(pair.copy, before.nodeAt(path)) ? after.nodeAt(path) : std::nullopt;
        }
        writeBaseline(overlay(number) / "baseline", baseline);
    }
}

void WorkspaceFolder::clearLayer(std::size_t number) const {
    // In one step, since a copy that is half removed would read as deletions.
    const Fd folder = openFile(path_, O_PATH | O_DIRECTORY);
    removeTree(folder.get(), "cleared");
    if (::rename(overlay(number).c_str(), (path_ / "cleared").c_str()) < 0 && errno != ENOENT) {
        throwErrno("remove", overlay(number).native());
    }
    removeTree(folder.get(), "cleared");
}

} // namespace sandboxd::files
