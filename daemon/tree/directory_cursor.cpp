#include "daemon/tree/directory_cursor.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <cerrno>
#include <fcntl.h>

namespace sandboxd::files {

int DirectoryCursor::holderOf(std::string_view path) {
    if (const std::string_view parent = parentOf(path); path_ != parent) {
        close();
        try {
            directory_.emplace(openUnlocking(root(), parent, O_PATH | O_DIRECTORY, owner_), bits_);
            inode_ = statOf(directory_->get()).st_ino;
        } catch (const SystemError& error) {
            if (error.code() != ENOENT && error.code() != ENOTDIR && error.code() != ELOOP) {
                throw;
            }
        }
        path_ = parent;
    }
    return directory_ ? directory_->get() : -1;
}

std::optional<Node> DirectoryCursor::nodeAt(std::string_view path) {
    const int holder = holderOf(path);
    return holder < 0 ? std::nullopt : nodeIn(holder, leafOf(path));
}

void DirectoryCursor::close() {
    path_.reset();
    directory_.reset();
    inode_ = 0;
}

} // namespace sandboxd::files
