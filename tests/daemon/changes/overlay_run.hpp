#pragma once

#include "daemon/changes/change_store.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/shell.hpp"

#include <array>
#include <fcntl.h>
#include <random>

namespace sandboxd::test {

inline const std::string printTree =
    "find . -mindepth 1 -printf '%P %y %m %l\\n' | sort; find . -type f -exec cksum {} + | sort";

inline bool overlaysMount() {
    static const bool works = succeeds(TempDir().path(),
                                       "mkdir host upper work merged; mount -t overlay none -o "
                                       "userxattr,lowerdir=host,upperdir=upper,workdir=work merged; touch merged/f",
                                       {"unshare", "-Urm"});
    return works;
}

enum class Storage { Memory, Disk, Named };

struct RunKind {
    /// Otherwise a copy.
    bool real = false;
    Storage storage = Storage::Disk;
};

#define FOR_STORAGE(...)                                                                                               \
    const bool real = GENERATE(true, false);                                                                           \
    const RunKind kind{real, GENERATE(__VA_ARGS__)};                                                                   \
    CAPTURE(real, kind.storage);                                                                                       \
    SKIP_UNLESS(!real || overlaysMount(), "no overlay can be mounted in a user namespace here")
#define ON_OVERLAY_AND_COPY FOR_STORAGE(Storage::Memory, Storage::Disk)

/// A host directory and a store, and a workspace that is used as a sandbox would use it.
class OverlayRun {
public:
    OverlayRun(RunKind kind, const std::string& setUp, std::vector<std::string> hidden = {},
               std::vector<std::string> sensitive = {})
        : kind_(kind), spec_{SandboxPath("/project"), host(), std::move(hidden), std::move(sensitive)} {
        shell(base_.path(), "mkdir host merged state; cd host; " + setUp);
        restart();
        begin("run");
    }

    [[nodiscard]] HostPath host() const { return base_ / "host"; }
    [[nodiscard]] HostPath state() const { return base_ / "state"; }
    [[nodiscard]] HostPath upper() const { return layer_ / "files"; }

    void begin(const std::string& id) {
        awaitFileClock();
        mount(kind_.storage == Storage::Memory ? store->createInMemory(id)
                                               : store->createOnDisk(id, kind_.storage == Storage::Named));
    }
    void reopen(const std::string& name = "run") {
        awaitFileClock();
        mount(store->reopen(name));
    }
    void mount(std::shared_ptr<files::Workspace> workspace) {
        workspace_ = std::move(workspace);
        lock_ = workspace_->beginMount({spec_});
        if (workspace_->folder()) {
            layer_ = workspace_->layer(spec_.inside, 0755);
        } else {
            layer_ = base_ / workspace_->id();
            files::WorkspaceFolder::makeLayer(layer_, 0755);
        }
        workspace_->adopt(spec_.inside, openFile(upper(), O_PATH));
        if (!kind_.real) {
            workspace_->fillWithCopy(spec_.inside);
        }
        awaitFileClock();
    }

    std::string onHost(const std::string& script) const { return shell(host(), script); }
    std::string inside(const std::string& script) const {
        const std::string mounting = fmt::format(
            "mount -t overlay none -o userxattr,lowerdir=host,upperdir={0}/files,workdir={0}/work merged; cd merged\n",
            layer_.native());
        return kind_.real ? shell(base_.path(), mounting + script, {"unshare", "-Urm"}) : shell(upper(), script);
    }
    std::uint64_t save() {
        released = store->release(*std::exchange(workspace_, nullptr));
        lock_.reset();
        return released.files;
    }
    /// Without `save`, as after a crash.
    void restart(files::StoreAmounts bounds = files::defaultStoreBounds) {
        workspace_.reset();
        lock_.reset();
        store.emplace(state(), bounds);
        store->drain();
    }

    files::EditResult apply(const std::string& id = "run") { return store->apply({.id = id}); }
    std::vector<files::ReviewedChange> changes(const std::string& id = "run") {
        std::vector<files::ReviewedChange> list;
        store->diff({.id = id, .onChange = [&](files::ReviewedChange one) { list.push_back(std::move(one)); }});
        return list;
    }
    std::string patch(files::PatchStyle style = files::PatchStyle::Exact) {
        std::string text;
        notices = store->diff({.id = "run", .patch = style, .onPatch = [&](auto piece) { text += piece; }}).notices;
        return text;
    }
    void gitApply() {
        base_.write("patch", patch());
        // Git knows no empty directories, and cannot put a file in place of one that holds some.
        onHost("find . -mindepth 1 -type d -empty -delete; git apply --whitespace=nowarn --allow-empty ../patch");
    }

private:
    RunKind kind_;
    TempDir base_;
    files::OverlaySpec spec_;
    HostPath layer_;
    Fd lock_;
    std::shared_ptr<files::Workspace> workspace_;

public:
    std::optional<files::ChangeStore> store;
    files::ChangeStore::Released released;
    /// Of the last patch.
    std::vector<std::string> notices;
};

inline std::string pathsOf(const std::vector<files::ReviewedChange>& changes) {
    std::string text;
    for (const auto& one : changes) {
        text += (text.empty() ? "" : " ") + one.change.path;
    }
    return text;
}

/// Few names, so that edits meet. Many edits fail, which does no harm. Links lead nowhere outside.
inline std::string randomEdits(std::mt19937& random, int count) {
    const auto pick = [&](const std::vector<std::string>& choices) { return choices[random() % choices.size()]; };
    const auto path = [&] {
        std::string text = ".";
        for (auto depth = 1 + (random() % 3); depth > 0; --depth) {
            text += "/" + pick({"a", "a", "b", "b c", "\xff\"\t"});
        }
        return "'" + text + "'";
    };
    const std::vector<std::string> edits{"mkdir -p {0}",
                                         "mkdir -p \"$(dirname {0})\"; seq {2} > {0}",
                                         "mkdir -p \"$(dirname {0})\"; seq {2} > {0}",
                                         "printf {2} >> {0}",
                                         "printf '\\0\\033{2}' > {0}",
                                         "true > {0}",
                                         "sed -i 2d {0}",
                                         "rm -rf {0}",
                                         "rm -rf {0}; mkdir {0}",
                                         "rm -rf {0}; echo {2} > {0}",
                                         "rm -rf {0}; ln -s {1} {0}",
                                         "mv -f {0} {1}",
                                         "ln {0} {1}",
                                         "chmod {3} {0}",
                                         "touch {0}",
                                         "truncate -s {2}K {0}"};
    std::string script = "(set +e\n";
    while (count-- > 0) {
        const auto words = std::to_array(
            {pick(edits), path(), path(), std::to_string(random() % 30), pick({"700", "755", "750", "777"})});
        script += fmt::format(fmt::runtime(words[0]), words[1], words[2], words[3], words[4]) + "\n";
    }
    return script + "true) 2>/dev/null\n";
}

} // namespace sandboxd::test
