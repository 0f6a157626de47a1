#pragma once

#include "daemon/plan/host.hpp"

#include <cerrno>
#include <map>

namespace sandboxd::test {

/// A host's files, without links, that exist only in memory.
class MadeUpHost final : public HostFiles {
public:
    /// Also adds the directories above it.
    void add(const HostPath& path, FileKind kind = FileKind::Directory, std::string content = {}) {
        for (HostPath parent = path; parent != "/";) {
            parent = parent.parent_path();
            nodes_.try_emplace(parent, Node{FileKind::Directory, {}, nodes_.size()});
        }
        nodes_.try_emplace(path, Node{kind, std::move(content), nodes_.size()});
    }

    HostFile inspect(const HostPath& path) override {
        const auto found = nodes_.find(path);
        return found == nodes_.end() ? HostFile{.path = path, .error = ENOENT}
                                     : HostFile{path, found->second.kind, 0, {1, found->second.inode}, true};
    }

    std::vector<DirectoryEntry> list(const HostPath& directory, std::size_t limit) override {
        std::vector<DirectoryEntry> entries;
        for (const auto& [path, node] : nodes_) {
            if (path != directory && path.parent_path() == directory && entries.size() < limit) {
                entries.push_back({path.filename(), node.kind});
            }
        }
        return entries;
    }

    std::string contents(const HostPath& file) override { return nodes_.contains(file) ? nodes_.at(file).content : ""; }
    PatternMatches search(const HostPath& /*top*/, const std::vector<std::string>& /*patterns*/) override { return {}; }
    std::string linkTarget(const HostPath& /*link*/) override { return {}; }
    int accessError(const HostPath& /*directory*/, Access /*access*/) override { return 0; }
    int listenError(std::uint16_t /*loopbackPort*/) override { return 0; }
    std::vector<MountEntry> mounts() override { return {{"/", "ext4"}}; }
    Repository repository(const HostPath& /*project*/) override { return {}; }
    std::optional<GitDirectory> gitDirectory(const HostPath& /*workTree*/) override { return {}; }
    std::optional<GitSettings> gitSettings(const std::string& /*config*/, const HostPath& /*home*/,
                                           const HostPath& /*directory*/) override {
        return {};
    }
    std::map<std::string, StandIn> tracked(const GitDirectory& /*directory*/, const std::vector<std::string>& /*paths*/,
                                           const HostPath& /*stateDirectory*/) override {
        return {};
    }

private:
    struct Node {
        FileKind kind;
        std::string content;
        std::uint64_t inode;
    };

    std::map<HostPath, Node> nodes_;
};

inline Finding working(const char* name) {
    return {.name = name, .works = true, .mechanism = std::string("by ") + name};
}

inline Finding broken(const char* name) {
    return {.name = name, .reason = std::string("no ") + name, .remedy = std::string("mend ") + name};
}

inline HostAbilities ableHost() {
    return {.native = working("native"),
            .bwrap = working("bwrap"),
            .unshare = working("unshare"),
            .bubblewrap = "/usr/bin/bwrap",
            .memory = working("memory"),
            .processes = working("pids"),
            .cpu = working("cpu"),
            .seccomp = working("seccomp"),
            .landlock = working("landlock"),
            .maxOpenFiles = 4096};
}

} // namespace sandboxd::test
