#pragma once

#include "daemon/changes/change_set.hpp"
#include "daemon/tree/directory_cursor.hpp"

namespace sandboxd::files {

/// Edits what a workspace on disk holds for one overlay. The caller has the workspace's lock.
class LayerEditor {
public:
    /// Makes the layer if there is none.
    LayerEditor(const WorkspaceFolder& folder, const ChangeSet& set, std::size_t overlay);

    /// The directory for `path`, until the next call. It is made if need be, and `path` is cleared.
    int makeRoomFor(const std::string& path);

    /// Makes the layer show the host as it is now with the pending changes on top, and nothing else: an unchanged copy
    /// would hide the host's next edit, and an opaque directory its next file. Only a pending file's contents must be
    /// there already. Repeating it after an interruption finishes the work.
    void conform(Progress& progress);
    /// Makes a copy of an upper directory that conforms.
    void turnIntoCopy(Progress& progress);

private:
    int makeHolder(std::string_view path);
    [[nodiscard]] bool stays(const Change& change) const;
    /// False if the entry is gone afterwards.
    bool removeUnlessWanted(const std::string& path, const Node& node);
    void place(const Change& change);
    void mergeDirectory(const std::string& path);
    [[nodiscard]] KeptPaths keptPaths() const;
    void refreshCopy(const Progress& progress);
    [[nodiscard]] std::optional<Node> onHost(std::string_view path) const;

    const ChangeSet& set_;
    std::size_t overlay_;
    const OverlaySpec& spec_;
    HostPath layer_;
    bool copy_;
    DirectoryCursor files_;
    Fd host_;
};

} // namespace sandboxd::files
