#pragma once

#include "daemon/changes/change.hpp"
#include "daemon/tree/notices.hpp"

namespace sandboxd::files {

/// A patch in git's format, from the host as it is now to the workload's versions. In neither form does it hold a byte
/// that could drive a terminal: where a file's lines do, the exact form uses git's binary encoding.
class Patch {
public:
    /// `blobs` is the folder of the stored changes.
    Patch(rpc::PatchForm form, int blobs) : exact_(form == rpc::PatchForm::Exact), blobs_(blobs) {}

    /// `host` is the directory that the change's path is relative to, and `name` what the patch calls it.
    void add(const std::string& name, const Change& change, int host, bool conflicting);

    [[nodiscard]] const std::string& text() const { return text_; }
    /// What was left out, and what is flagged.
    [[nodiscard]] std::vector<std::string> notices() const;

private:
    struct Side {
        std::string mode;
        std::string contents;
    };
    void addSection(const std::string& name, const std::optional<Side>& from, const std::optional<Side>& to);

    bool exact_;
    int blobs_;
    std::string text_;
    Notices notices_;
    std::size_t gitFiles_ = 0;
};

} // namespace sandboxd::files
