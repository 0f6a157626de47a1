#pragma once

#include "common/sys/fd.hpp"
#include "common/sys/path.hpp"

#include <map>
#include <sys/types.h>
#include <vector>

namespace sandboxd::files {

/// Makes files and directories durable: a few of them one by one, and many by syncing their file systems.
class Syncer {
public:
    /// `fd` may be O_PATH.
    void add(int fd);
    void addFileSystemOf(int fd);
    void finish();

private:
    std::vector<Fd> few_;
    std::map<dev_t, Fd> fileSystems_;
    bool many_ = false;
};

void syncDirectory(const HostPath& directory);

} // namespace sandboxd::files
