#include "daemon/helpers/spawner/refresh.hpp"

#include "common/sys/file.hpp"
#include "daemon/helpers/mount_calls.hpp"
#include "daemon/helpers/spawner/open_files.hpp"

#include <fcntl.h>
#include <fstream>
#include <linux/openat2.h>
#include <set>
#include <sstream>
#include <unistd.h>

namespace sandboxd::jail {
namespace {

std::set<ino_t> watchedInodes(int processes) {
    std::set<ino_t> inodes;
    for (const HostPath path : openFilesOf(processes)) {
        if (std::error_code gone; std::filesystem::read_symlink(path, gone) != "anon_inode:inotify") {
            continue;
        }
        std::ifstream watches(path.parent_path().replace_filename("fdinfo") / path.filename());
        for (std::string word; watches >> word;) {
            if (word.starts_with("ino:") && word.size() > 4) {
                inodes.insert(std::stoull(word.substr(4), nullptr, 16));
            }
        }
    }
    return inodes;
}

} // namespace

void refreshOverlay(int mount, const std::string& directories, int processes) {
    reconfigure(mount);

    // Touching a directory copies it up, so it is done only for one that is watched. Touching a file would hide the
    // host's next save of it.
    const std::set<ino_t> watched = directories.empty() ? std::set<ino_t>() : watchedInodes(processes);
    std::istringstream list(directories);
    for (std::string path; !watched.empty() && std::getline(list, path, '\0');) {
        const Fd directory = tryOpenResolving(mount, ("./" + path).c_str(), O_RDONLY | O_DIRECTORY,
                                              RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
        if (directory && watched.contains(statOf(directory.get()).st_ino)) {
            ::futimens(directory.get(), nullptr);
        }
    }
}

} // namespace sandboxd::jail
